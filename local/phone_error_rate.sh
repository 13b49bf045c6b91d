#!/usr/bin/env bash
# Measures alignments against reference phones, both in any form that --ali-dir takes. Silence is
# left out.
#
# Usage: local/phone_error_rate.sh <reference> <alignments>
#  e.g.: local/phone_error_rate.sh dev_phones.ctm exp/mine/phones/dev
set -euo pipefail
. "$(dirname "$0")/../path.sh"
. "$UNITVOX_ROOT/utils/parse_options.sh"
[ $# -eq 2 ] || bad_usage

run_tool training.error_rate:report "$1" "$2"
