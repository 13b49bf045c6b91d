#!/usr/bin/env bash
# The lattice paper's protocol. It writes half1 and half2: in each, Switchboard-1 is dev, five splits
# of Switchboard-2 are eval and the other five are train. <splits> has lines `speaker split`.
#
# Usage: local/prepare_switchboard.sh [options] <switchboard-1> <splits> <data-dir>
#  e.g.: local/prepare_switchboard.sh --phase2 LDC99S79 --phase3 LDC2002S06 LDC97S62 splits data/swb
set -euo pipefail
. "$(dirname "$0")/../path.sh"

# Options
phase1=     # the folders of Switchboard-2
phase2=
phase3=
protocol=   # a folder of trials* and enroll* over sides such as sw_20001-A; empty: make trials

. "$UNITVOX_ROOT/utils/parse_options.sh"
[ $# -eq 3 ] || bad_usage

run_tool corpora.switchboard:prepare "$1" "$2" "$3" "$protocol" "$phase1" "$phase2" "$phase3"
