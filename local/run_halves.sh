#!/usr/bin/env bash
# Runs the two experiments that local/prepare_switchboard.sh sets up, and pools their eval scores
# in <exp-dir>/pooled. Options go to run.sh.
#
# Usage: local/run_halves.sh [options of run.sh] <data-dir> <exp-dir>
#  e.g.: local/run_halves.sh --systems gmm+ngram --nj 40 data/swb exp/swb
set -euo pipefail
. "$(dirname "$0")/../path.sh"
. "$UNITVOX_ROOT/utils/parse_options.sh"
[ $# -eq 2 ] || bad_usage
need_python

for half in half1 half2; do
  "$UNITVOX_ROOT/run.sh" ${settings[@]+"${settings[@]}"} --data "$1/$half" --exp "$2/$half"
done

rm -rf "$2/pooled"
for first in "$2"/half1/scores/*/eval/*; do
  tail=${first#"$2"/half1/scores/}
  system=${tail%%/*} trials=${tail##*/}
  [ -f "$2/half2/scores/$tail" ] || die "only half1 has scores for $tail"
  mkdir -p "$2/pooled/$system"
  cat "$first" "$2/half2/scores/$tail" >"$2/pooled/$system/$trials"
  cat "$1"/half[12]/eval/"$trials" >"$2/pooled/$trials"
  echo "== $system, $trials, both halves"
  run_python unitvox.cli.main evaluate "$2/pooled/$system/$trials" "$2/pooled/$trials"
done
