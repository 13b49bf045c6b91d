#!/usr/bin/env bash
# Stage 2: phones from the built-in recogniser, or from --ali-dir and --lat-dir.
#
# Reads:  data/SET, feats/SET
# Writes: phones/SET (ali.N.gz, lat.N.gz, phones.txt, final.mdl), tokens/SET
#
# Usage: steps/make_phones.sh [options] [settings of conf/default.conf] <exp-dir>
#  e.g.: steps/make_phones.sh --ali-dir exp/tri3_ali exp/mine
set -euo pipefail
. "$(dirname "$0")/../path.sh"

# Options
nj=          # parallel jobs; empty: one for each core
cmd=         # the job runner; empty: the one in cmd.sh
data=        # where the data is now, if it has moved

. "$UNITVOX_ROOT/utils/parse_options.sh"
[ -n "$cmd" ] || . "$UNITVOX_ROOT/cmd.sh"
[ $# -eq 1 ] || bad_usage

exec_python unitvox.cli.step 2 "$data" "$1" "$nj" "$cmd" ${settings[@]+"${settings[@]}"}
