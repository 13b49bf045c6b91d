#!/usr/bin/env bash
# Runs jobs on this machine, as many at once as it has cores.
#
# Usage: utils/run_local.sh [--mem 4G] [--num-threads N] [--max-jobs-run N] \
#          [JOB=1:N] LOG COMMAND...
#  e.g.: utils/run_local.sh JOB=1:4 exp/log/hello.JOB.log echo this is job JOB
set -euo pipefail
. "$(dirname "$0")/../path.sh"
help_if_asked "${1:---help}"
exec_python unitvox.jobs.runners.local "$@"
