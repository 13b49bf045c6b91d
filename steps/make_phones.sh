#!/usr/bin/env bash
# Stage 2: phones from the built-in recogniser, or from --ali-dir and --lat-dir.
#
# Reads:  data/SET, feats/SET
# Writes: phones/SET (ali.N.gz, lat.N.gz, phones.txt, final.mdl), tokens/SET
#
# Usage: steps/make_phones.sh [options] [settings of conf/default.conf] <exp-dir>
#  e.g.: steps/make_phones.sh --ali-dir exp/tri3_ali exp/mine
stage=2
. "$(dirname "$0")/../utils/step.sh"
