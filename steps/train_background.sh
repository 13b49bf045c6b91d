#!/usr/bin/env bash
# Stage 4: UBMs and the other background models, from train.
#
# Reads:  feats/train, units/, ngrams/
# Writes: background/SYSTEM
#
# Usage: steps/train_background.sh [options] [settings of conf/default.conf] <exp-dir>
#  e.g.: steps/train_background.sh --systems gmm --ubm-gaussians 512 exp/mine
set -euo pipefail
. "$(dirname "$0")/../path.sh"

# Options
nj=          # parallel jobs; empty: one for each core
cmd=         # the job runner; empty: the one in cmd.sh
data=        # where the data is now, if it has moved

. "$UNITVOX_ROOT/utils/parse_options.sh"
[ -n "$cmd" ] || . "$UNITVOX_ROOT/cmd.sh"
[ $# -eq 1 ] || bad_usage

exec_python unitvox.cli.step 4 "$data" "$1" "$nj" "$cmd" ${settings[@]+"${settings[@]}"}
