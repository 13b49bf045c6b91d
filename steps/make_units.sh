#!/usr/bin/env bash
# Stage 3: the unit inventory, each token's trajectory, and phone n-gram counts.
#
# Reads:  feats/SET, tokens/SET, the lattices
# Writes: units/, ngrams/
#
# Usage: steps/make_units.sh [options] [settings of conf/default.conf] <exp-dir>
#  e.g.: steps/make_units.sh --dct-order 7 exp/mine
stage=3
. "$(dirname "$0")/../utils/step.sh"
