#!/usr/bin/env bash
# Splits one Kaldi data directory by speaker into train, dev and eval, with trials; or takes three
# as those sets. Utterance ids stay, so existing alignments fit. In Kaldi's own LibriSpeech
# directories it recovers the readers.
#
# Usage: local/prepare_kaldi_dir.sh [options] <kaldi-dir> <data-dir>
#        local/prepare_kaldi_dir.sh <train-dir> <dev-dir> <eval-dir> <data-dir>
#  e.g.: local/prepare_kaldi_dir.sh ../s5/data/all data/mine
set -euo pipefail
. "$(dirname "$0")/../path.sh"

# Options
share=0.2   # of the speakers, for dev and again for eval

. "$UNITVOX_ROOT/utils/parse_options.sh"
[ $# -eq 2 ] || [ $# -eq 4 ] || bad_usage

run_tool corpora.kaldi:prepare "${!#}" "$share" "${@:1:$#-1}"
