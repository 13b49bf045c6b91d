#!/usr/bin/env bash
# Stage 8: the table of results and the HTML report.
#
# Reads:  calibration/, llrs/
# Writes: results.tsv, report/index.html
#
# Usage: steps/make_report.sh [options] [settings of conf/default.conf] <exp-dir>
#  e.g.: steps/make_report.sh --systems "gmm units" exp/mine
set -euo pipefail
. "$(dirname "$0")/../path.sh"

# Options
nj=          # parallel jobs; empty: one for each core
cmd=         # the job runner; empty: the one in cmd.sh
data=        # where the data is now, if it has moved

. "$UNITVOX_ROOT/utils/parse_options.sh"
[ -n "$cmd" ] || . "$UNITVOX_ROOT/cmd.sh"
[ $# -eq 1 ] || bad_usage

exec_python unitvox.cli.step 8 "$data" "$1" "$nj" "$cmd" ${settings[@]+"${settings[@]}"}
