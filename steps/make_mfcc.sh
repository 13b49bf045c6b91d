#!/usr/bin/env bash
# Stage 1: MFCCs and voice activity for every set, or imported features.
#
# Reads:  data/SET
# Writes: feats/SET (feats.scp, vad.scp, utt2num_frames)
#
# Usage: steps/make_mfcc.sh [options] [settings of conf/default.conf] <exp-dir>
#  e.g.: steps/make_mfcc.sh --nj 8 --config conf/wideband.conf exp/mine
set -euo pipefail
. "$(dirname "$0")/../path.sh"

# Options
nj=          # parallel jobs; empty: one for each core
cmd=         # the job runner; empty: the one in cmd.sh
data=        # where the data is now, if it has moved

. "$UNITVOX_ROOT/utils/parse_options.sh"
[ -n "$cmd" ] || . "$UNITVOX_ROOT/cmd.sh"
[ $# -eq 1 ] || bad_usage

exec_python unitvox.cli.step 1 "$data" "$1" "$nj" "$cmd" ${settings[@]+"${settings[@]}"}
