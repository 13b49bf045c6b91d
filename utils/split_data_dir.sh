#!/usr/bin/env bash
# Splits a data directory into <new-dir>/1 to <new-dir>/N, with no speaker in two parts.
#
# Usage: utils/split_data_dir.sh <data-dir> <N> <new-dir>
#  e.g.: utils/split_data_dir.sh data/mine/train 4 data/parts
set -euo pipefail
. "$(dirname "$0")/../path.sh"
. "$UNITVOX_ROOT/utils/parse_options.sh"
[ $# -eq 3 ] || bad_usage

run_tool corpora.editing:split "$@"
