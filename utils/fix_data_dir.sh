#!/usr/bin/env bash
# Copies a data directory without the utterances that cannot be used: those with missing, malformed or
# conflicting lines, or with damaged audio. The file `dropped` in the copy says why each went.
#
# Usage: utils/fix_data_dir.sh [options] <data-dir> <new-dir>
#  e.g.: utils/fix_data_dir.sh data/mine/train data/fixed/train
set -euo pipefail
. "$(dirname "$0")/../path.sh"

# Options
channel=   # of audio that has several: 0, 1, ... or A, B

. "$UNITVOX_ROOT/utils/parse_options.sh"
[ $# -eq 2 ] || bad_usage

run_tool corpora.fixing:fix "$1" "$2" "$channel"
