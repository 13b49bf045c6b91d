#!/usr/bin/env bash
# Stage 7: calibration, unit selection and fusion, all decided on dev; the model pack.
#
# Reads:  raw_scores/
# Writes: calibration/, llrs/, scores/SYSTEM/SET/TRIALS, model/
#
# Usage: steps/calibrate.sh [options] [settings of conf/default.conf] <exp-dir>
#  e.g.: steps/calibrate.sh --outside xvector=exp/xvectors exp/mine
set -euo pipefail
. "$(dirname "$0")/../path.sh"

# Options
nj=          # parallel jobs; empty: one for each core
cmd=         # the job runner; empty: the one in cmd.sh
data=        # where the data is now, if it has moved

. "$UNITVOX_ROOT/utils/parse_options.sh"
[ -n "$cmd" ] || . "$UNITVOX_ROOT/cmd.sh"
[ $# -eq 1 ] || bad_usage

exec_python unitvox.cli.step 7 "$data" "$1" "$nj" "$cmd" ${settings[@]+"${settings[@]}"}
