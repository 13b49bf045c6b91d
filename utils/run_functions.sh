# shellcheck shell=bash disable=SC2154
# What run.sh needs besides its stages. It reads run.sh's options, and `given`, their words.

# Guards and locks $exp. It sets the arrays that run.sh loops over (cli/experiment.py has the list),
# and $conf, the file of this run's settings.
open_experiment() {
  local variables
  [[ $stage =~ ^[0-8]$ && $stop_stage =~ ^[0-9]+$ ]] || die "stages are numbered from 0 to 8"
  [ "$stage" -le "$stop_stage" ] || die "--stage $stage comes after --stop-stage $stop_stage"
  need_python
  [[ " ${settings[*]} " != *" --network="[!\ ]* ]] || need_extra network
  # Two corpora can have one name, so an experiment that was not asked for is guarded more closely.
  export UNITVOX_DEFAULT_EXP=
  [ -n "$exp" ] || exp=exp/$(basename "${data:-demo}") UNITVOX_DEFAULT_EXP=true
  if [ -z "$data" ] && [ ! -f "$exp/experiment.json" ]; then
    data=data/demo
    "$UNITVOX_ROOT/local/make_demo.sh" "$data"
  fi
  [ -z "$data" ] || [ -d "$data" ] || die "--data $data is not a directory"
  [ -e "$exp/.lock" ] || run_python unitvox.cli.experiment place "$data" "$exp" "${settings[@]}"
  mkdir -p "$exp"
  exec 9>>"$exp/.lock"
  variables=$(run_python unitvox.cli.experiment open "$data" "$exp" "$nj" "${settings[@]}")
  eval "$variables" # its values are quoted
  # The stages of an experiment of an earlier format that have yet to be made in today's.
  if [ -f "$exp/state/upgraded" ] && [ "$stage" -gt 0 ]; then
    echo "$exp is of an earlier release, so this run starts from stage 0. It keeps what it can."
    stage=0
  fi
  current='' running=() left_running=()
  start_forks
  trap end_run EXIT
  trap 'exit 130' INT
  trap 'exit 143' TERM
}

# Starts the Python that the steps' commands are forks of. Until it listens, they are new Pythons.
start_forks() {
  fork_server=
  ! has_forks || return 0
  UNITVOX_FORKS=$(mktemp -d) || return 0
  export UNITVOX_FORKS
  exec_python unitvox.cli.forks.server "$UNITVOX_FORKS" </dev/null >/dev/null 9>&- &
  fork_server=$!
}

# Ends the stage before, and says whether to go through this one. In a stage before --stage, the
# steps only check that they are up to date.
at_stage() {
  end_stage
  [ "$1" -le "$stop_stage" ] || return 1
  current=$1 started=${EPOCHREALTIME/,/.} mode=run
  if [ "$1" -ge "$stage" ]; then echo "Stage $1: $2"; else mode=check; fi
  export UNITVOX_RUN="$$ $current $started $nj $mode"
}

end_stage() {
  local record=$exp/state/stage.$current.json
  [ -n "$current" ] || return 0
  running+=("${left_running[@]}") left_running=()
  wait_for_steps
  if [ "$mode" = check ]; then
    :
  elif [ -f "$record" ] && [[ $(<"$record") == *'"done"'* ]]; then
    echo "  up to date"
  else
    run_python unitvox.cli.experiment close-stage "$exp" "$current" "$started" "done" || exit
  fi
  [ "$current" -lt 8 ] || rm -f "$exp/state/upgraded"
  current=''
}

# step SCRIPT ARGUMENT...: starts a script of steps/, with this run's settings, --nj and --cmd.
# Steps run side by side until wait_for_steps, and together have at most --nj jobs going.
step() {
  "$UNITVOX_ROOT/steps/$1" --config "$conf" --nj "$nj" --cmd "$cmd" "${@:2}" &
  running+=($!)
}

wait_for_steps() {
  while [ ${#running[@]} -gt 0 ]; do
    wait "${running[0]}" || exit
    running=("${running[@]:1}")
  done
}

# Only the end of the stage waits for the steps that have been started.
leave_running() {
  left_running+=("${running[@]}") running=()
}

# among WORD LIST...
among() {
  [[ " ${*:2} " == *" $1 "* ]]
}

end_run() {
  [ -z "$current" ] || abandon_stage
  [ -n "$fork_server" ] || return 0
  kill "$fork_server" 2>/dev/null || true
  [ -n "$current" ] || wait "$fork_server" || true # so that `time` counts the forks' work
  rm -rf "$UNITVOX_FORKS" # the server may have ended before it could
}

# After a failure or a signal: ends the other steps, and says how to resume.
abandon_stage() {
  local process word words=() skip=false
  trap '' INT TERM
  [ "$mode" = check ] || kill "${running[@]}" "${left_running[@]}" 2>/dev/null || true
  for process in "${running[@]}" "${left_running[@]}"; do wait "$process" 2>/dev/null || true; done
  local UNITVOX_FORKS='' # the same signal may be ending the server
  [ "$mode" = check ] ||
    run_python unitvox.cli.experiment close-stage "$exp" "$current" "$started" failed || true
  for word in "${given[@]}"; do
    if $skip; then
      skip=false
    elif [ "$word" = --stage ]; then
      skip=true
    elif [[ $word != --stage=* ]]; then
      words+=("$(printf %q "$word")")
    fi
  done
  echo "To resume: ${UNITVOX_COMMAND:-$(printf %q "$0")} ${words[*]} --stage $current" >&2
}
