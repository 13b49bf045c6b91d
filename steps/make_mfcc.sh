#!/usr/bin/env bash
# Stage 1: MFCCs and voice activity for every set, or imported features.
#
# Reads:  data/SET
# Writes: feats/SET (feats.scp, vad.scp, utt2num_frames)
#
# Usage: steps/make_mfcc.sh [options] [settings of conf/default.conf] <exp-dir>
#  e.g.: steps/make_mfcc.sh --nj 8 --config conf/wideband.conf exp/mine
stage=1
. "$(dirname "$0")/../utils/step.sh"
