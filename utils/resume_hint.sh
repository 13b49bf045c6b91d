# shellcheck shell=bash disable=SC2154
# Sourced by run.sh: runs a step so that a signal reaches it, and says how to resume after a failure.
# It reads run.sh's `given` (the arguments) and `current` (the stage).

run_step() {
  local status=0 word words=() skip=false
  "$@" &
  trap 'kill $! 2>/dev/null; wait $! || true' INT TERM
  wait $! || status=$?
  trap - INT TERM
  [ "$status" -ne 0 ] || return 0
  # A step that finds an earlier stage stale exits with 100 plus that stage's number.
  if [ "$status" -ge 100 ] && [ "$status" -le 108 ]; then
    current=$((status - 100)) status=1
  fi
  for word in ${given[@]+"${given[@]}"}; do
    if $skip; then
      skip=false
    elif [ "$word" = --stage ]; then
      skip=true
    elif [[ $word != --stage=* ]]; then
      words+=("$(printf %q "$word")")
    fi
  done
  echo "To resume: ${UNITVOX_COMMAND:-$(printf %q "$0")} ${words[*]-} --stage $current" >&2
  exit "$status"
}
