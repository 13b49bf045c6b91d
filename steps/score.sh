#!/usr/bin/env bash
# Stage 6: raw scores for every trial, for each system and unit.
#
# Reads:  speakers/SYSTEM/SET, protocol/SET
# Writes: raw_scores/SYSTEM/SET/TRIALS
#
# Usage: steps/score.sh [options] [settings of conf/default.conf] <exp-dir>
#  e.g.: steps/score.sh --cmd run_slurm.sh --nj 50 exp/mine
set -euo pipefail
. "$(dirname "$0")/../path.sh"

# Options
nj=          # parallel jobs; empty: one for each core
cmd=         # the job runner; empty: the one in cmd.sh
data=        # where the data is now, if it has moved

. "$UNITVOX_ROOT/utils/parse_options.sh"
[ -n "$cmd" ] || . "$UNITVOX_ROOT/cmd.sh"
[ $# -eq 1 ] || bad_usage

exec_python unitvox.cli.step 6 "$data" "$1" "$nj" "$cmd" ${settings[@]+"${settings[@]}"}
