#!/usr/bin/env bash
# Runs a command beside a one-node Slurm that listens on loopback only. It needs root, and
# Debian's slurmctld, slurmd, slurm-client and munge.
#
# Usage: tests/with_slurm.sh tests/run.sh
set -euo pipefail
dir=$(mktemp -d)
chmod 755 "$dir"
mkdir "$dir/state" "$dir/spool"
daemons=()
trap 'kill "${daemons[@]}" 2>/dev/null; wait; rm -rf "$dir"' EXIT

export SLURM_CONF=$dir/slurm.conf UNITVOX_SCHEDULER=slurm
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket=$dir/munge.sock
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
KillWait=2
NodeName=node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=test Nodes=ALL Default=YES
END

await() {
  for _ in {1..300}; do
    "$@" && return
    sleep 0.1
  done
  cat "$dir/log" >&2
  exit 1
}
is_idle() { [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]; }

mungekey --create --keyfile="$dir/munge.key"
munged --foreground --force --key-file="$dir/munge.key" --socket="$dir/munge.sock" \
  --pid-file="$dir/munge.pid" --seed-file="$dir/seed" &>>"$dir/log" &
daemons+=($!)
await test -S "$dir/munge.sock"
slurmctld -D &>>"$dir/log" &
daemons+=($!)
slurmd -D -N node &>>"$dir/log" &
daemons+=($!)
await is_idle

"$@"
