#!/usr/bin/env bash
# Stage 3: the unit inventory, each token's trajectory, and phone n-gram counts.
#
# Reads:  feats/SET, tokens/SET, the lattices
# Writes: units/, ngrams/
#
# Usage: steps/make_units.sh [options] [settings of conf/default.conf] <exp-dir>
#  e.g.: steps/make_units.sh --dct-order 7 exp/mine
set -euo pipefail
. "$(dirname "$0")/../path.sh"

# Options
nj=          # parallel jobs; empty: one for each core
cmd=         # the job runner; empty: the one in cmd.sh
data=        # where the data is now, if it has moved

. "$UNITVOX_ROOT/utils/parse_options.sh"
[ -n "$cmd" ] || . "$UNITVOX_ROOT/cmd.sh"
[ $# -eq 1 ] || bad_usage

exec_python unitvox.cli.step 3 "$data" "$1" "$nj" "$cmd" ${settings[@]+"${settings[@]}"}
