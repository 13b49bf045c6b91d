#!/usr/bin/env bash
# Synthesises the demo corpus with espeak-ng, unless it is there already.
#
# Usage: local/make_demo.sh <data-dir>
#  e.g.: local/make_demo.sh data/demo
set -euo pipefail
. "$(dirname "$0")/../path.sh"
. "$UNITVOX_ROOT/utils/parse_options.sh"
[ $# -eq 1 ] || bad_usage

[ -f "$1/note" ] || run_tool corpora.demo:make_demo "$1"
