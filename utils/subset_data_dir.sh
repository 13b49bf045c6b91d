#!/usr/bin/env bash
# Copies a part of a data directory, with the trials that lie within it.
#
# Usage: utils/subset_data_dir.sh [options] <data-dir> <new-dir>
#  e.g.: utils/subset_data_dir.sh --sex f --first 20 data/mine/dev data/small/dev
set -euo pipefail
. "$(dirname "$0")/../path.sh"

# Options
speakers=   # a file of speakers to keep
sides=      # a file of sides to keep
sex=        # m or f
first=0     # keep this many speakers; 0: all

. "$UNITVOX_ROOT/utils/parse_options.sh"
[ $# -eq 2 ] || bad_usage

run_tool corpora.editing:subset "$1" "$2" "$speakers" "$sides" "$first" "$sex"
