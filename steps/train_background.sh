#!/usr/bin/env bash
# Stage 4: UBMs and the other background models, from train.
#
# Reads:  feats/train, units/, ngrams/
# Writes: background/SYSTEM
#
# Usage: steps/train_background.sh [options] [settings of conf/default.conf] <exp-dir>
#  e.g.: steps/train_background.sh --systems gmm --ubm-gaussians 512 exp/mine
stage=4
. "$(dirname "$0")/../utils/step.sh"
