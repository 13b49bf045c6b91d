#!/usr/bin/env bash
# Joins data directories and their trials. An id must mean the same wherever it stands.
#
# Usage: utils/combine_data_dirs.sh <data-dir>... <new-dir>
#  e.g.: utils/combine_data_dirs.sh data/a/train data/b/train data/both/train
set -euo pipefail
. "$(dirname "$0")/../path.sh"
. "$UNITVOX_ROOT/utils/parse_options.sh"
[ $# -ge 2 ] || bad_usage

run_tool corpora.editing:combine "${!#}" "${@:1:$#-1}"
