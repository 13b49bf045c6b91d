#!/usr/bin/env bash
# Stage 5: a speaker model for every side and for every line of an enrolment list.
#
# Reads:  background/SYSTEM, protocol/SET
# Writes: speakers/SYSTEM/SET
#
# Usage: steps/enrol.sh [options] [settings of conf/default.conf] <exp-dir>
#  e.g.: steps/enrol.sh --nj 8 exp/mine
set -euo pipefail
. "$(dirname "$0")/../path.sh"

# Options
nj=          # parallel jobs; empty: one for each core
cmd=         # the job runner; empty: the one in cmd.sh
data=        # where the data is now, if it has moved

. "$UNITVOX_ROOT/utils/parse_options.sh"
[ -n "$cmd" ] || . "$UNITVOX_ROOT/cmd.sh"
[ $# -eq 1 ] || bad_usage

exec_python unitvox.cli.step 5 "$data" "$1" "$nj" "$cmd" ${settings[@]+"${settings[@]}"}
