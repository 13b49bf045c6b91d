#!/usr/bin/env bash
# Runs a command beside a one-node Grid Engine. Its daemons listen on every address, so everything
# runs in a network namespace that has only loopback. It needs root, iproute2, and Debian's
# gridengine-master, gridengine-exec and gridengine-client.
#
# Usage: tests/with_grid_engine.sh tests/run.sh tests/jobs
set -euo pipefail
if [ -z "${UNITVOX_SCHEDULER:-}" ]; then
  UNITVOX_SCHEDULER=grid-engine exec unshare --net --uts --mount "$0" "$@"
fi
ip link set lo up
hostname localhost

# The installed cell stays as it is: the test's own lies over it.
export SGE_ROOT=/var/lib/gridengine SGE_CELL=default
common=$SGE_ROOT/$SGE_CELL/common spool=/var/spool/gridengine
mount -t tmpfs tmpfs "$common"
mount -t tmpfs tmpfs "$spool"
mkdir "$spool"/{spooldb,qmaster,execd}
echo localhost >"$common/act_qmaster"
sed 's/^admin_user.*/admin_user none/' /usr/share/gridengine/default-bootstrap >"$common/bootstrap"
sed -E 's/^(min_[ug]id).*/\1 0/' /usr/share/gridengine/default-configuration >"$spool/global"
/usr/lib/gridengine/spoolinit berkeleydb libspoolb "$spool/spooldb" init
/usr/lib/gridengine/spooldefaults configuration "$spool/global"
/usr/lib/gridengine/spooldefaults complexes /usr/share/gridengine/util/resources/centry
/usr/lib/gridengine/spooldefaults usersets /usr/share/gridengine/util/resources/usersets
/usr/lib/gridengine/spooldefaults managers root

await() {
  for _ in {1..300}; do
    "$@" &>/dev/null && return
    sleep 0.2
  done
  "$@"
}
daemons=()
trap 'kill "${daemons[@]}" 2>/dev/null; wait' EXIT
SGE_ND=1 /usr/lib/gridengine/sge_qmaster &>"$spool/log" &
daemons+=($!)
await qconf -sh
qconf -as localhost
qconf -ssconf | sed -E 's/^(schedule_interval).*/\1 0:0:1/' >"$spool/scheduler"
qconf -Msconf "$spool/scheduler"
qconf -sq | sed -E 's/^(qname).*/\1 all.q/; s/^(hostlist).*/\1 localhost/; s/^(slots).*/\1 2/
  s/^(load_thresholds|pe_list).*/\1 NONE/' >"$spool/queue"
qconf -Aq "$spool/queue"
SGE_ND=1 /usr/lib/gridengine/sge_execd &>>"$spool/log" &
daemons+=($!)
await qsub -sync y -b y -o /dev/null -j y true

"$@"
