#!/usr/bin/env bash
# Stage 8: the table of results and the HTML report.
#
# Reads:  calibration/, llrs/
# Writes: results.tsv, report/index.html
#
# Usage: steps/make_report.sh [options] [settings of conf/default.conf] <exp-dir>
#  e.g.: steps/make_report.sh --systems "gmm units" exp/mine
stage=8
. "$(dirname "$0")/../utils/step.sh"
