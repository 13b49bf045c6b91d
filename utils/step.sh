# shellcheck shell=bash disable=SC2154
# The body of the steps from 1 to 8, which set `stage` and source this. The step plans its outputs,
# and sends the tasks that are missing or stale through `$cmd JOB=1:N EXP/log/NAME.JOB.log`.
set -euo pipefail
. "$(dirname "${BASH_SOURCE[0]}")/../path.sh"
options_file=${BASH_SOURCE[0]}

# Options
nj=     # parallel jobs; empty: one for each core
cmd=    # the job runner; empty: the one in cmd.sh
data=   # where the data is now, if it has moved

. "$UNITVOX_ROOT/utils/parse_options.sh"
[ -n "$cmd" ] || . "$UNITVOX_ROOT/cmd.sh"
[ $# -eq 1 ] || bad_usage

exec_python unitvox.cli.step "$stage" "$data" "$1" "$nj" "$cmd" ${settings[@]+"${settings[@]}"}
