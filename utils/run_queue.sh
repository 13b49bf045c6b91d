#!/usr/bin/env bash
# Runs jobs as a Grid Engine job array. conf/queue.conf sets it up.
#
# Usage: utils/run_queue.sh [--mem 4G] [--num-threads N] [--max-jobs-run N] [--config FILE] \
#          [JOB=1:N] LOG COMMAND...
#  e.g.: utils/run_queue.sh JOB=1:4 exp/log/hello.JOB.log echo this is job JOB
set -euo pipefail
. "$(dirname "$0")/../path.sh"
help_if_asked "${1:---help}"
exec_python unitvox.jobs.runners.cluster grid-engine "$@"
