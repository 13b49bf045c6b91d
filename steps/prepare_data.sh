#!/usr/bin/env bash
# Stage 0: check the data directories and trial lists, and copy them in a regular form.
#
# Reads:  train, dev and eval under <data-dir>, which is never written to
# Writes: data/SET, protocol/SET
#
# Usage: steps/prepare_data.sh [settings of conf/default.conf] <data-dir> <exp-dir>
#  e.g.: steps/prepare_data.sh --channel A data/mine exp/mine
set -euo pipefail
. "$(dirname "$0")/../path.sh"
. "$UNITVOX_ROOT/utils/parse_options.sh"
[ $# -eq 2 ] || bad_usage

exec_python unitvox.cli.step 0 "$1" "$2" 1 "" ${settings[@]+"${settings[@]}"}
