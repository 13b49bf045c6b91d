#!/usr/bin/env bash
# Stage 5: a speaker model for every side and for every line of an enrolment list.
#
# Reads:  background/SYSTEM, protocol/SET
# Writes: speakers/SYSTEM/SET
#
# Usage: steps/enrol.sh [options] [settings of conf/default.conf] <exp-dir>
#  e.g.: steps/enrol.sh --nj 8 exp/mine
stage=5
. "$(dirname "$0")/../utils/step.sh"
