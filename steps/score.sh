#!/usr/bin/env bash
# Stage 6: raw scores for every trial, for each system and unit.
#
# Reads:  speakers/SYSTEM/SET, protocol/SET
# Writes: raw_scores/SYSTEM/SET/TRIALS
#
# Usage: steps/score.sh [options] [settings of conf/default.conf] <exp-dir>
#  e.g.: steps/score.sh --cmd run_slurm.sh --nj 50 exp/mine
stage=6
. "$(dirname "$0")/../utils/step.sh"
