#!/usr/bin/env bash
# Stage 7: calibration, unit selection and fusion, all decided on dev; the model pack.
#
# Reads:  raw_scores/
# Writes: calibration/, llrs/, scores/SYSTEM/SET/TRIALS, model/
#
# Usage: steps/calibrate.sh [options] [settings of conf/default.conf] <exp-dir>
#  e.g.: steps/calibrate.sh --outside xvector=exp/xvectors exp/mine
stage=7
. "$(dirname "$0")/../utils/step.sh"
