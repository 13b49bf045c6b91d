#!/usr/bin/env bash
# The trajectory paper's protocol: NIST SRE 2004 and 2005 train, 2005 calibrates, 2006 tests.
# Models are NIST's .trn lists; trials are plain tables of `model file side target|nontarget`.
# Run the result with --allow-train-dev-overlap true.
#
# Usage: local/prepare_sre.sh [options] <speaker-list> <dev.trn> <dev-trials> <eval.trn> \
#          <eval-trials> <audio-folder>... <data-dir>
#  e.g.: local/prepare_sre.sh speaker_list 05/1conv4w.trn 05.txt 06/1conv4w.trn 06.txt ldc data/sre
set -euo pipefail
. "$(dirname "$0")/../path.sh"

# Options
sex=m        # of train; empty: both
sre04_key=   # sre04_key-v2.txt: labels more sides, and gives their language
language=    # as that key spells it; train keeps only such sides of the key
keep=        # a file of the recordings that train may use, such as the English ones

. "$UNITVOX_ROOT/utils/parse_options.sh"
[ $# -ge 7 ] || bad_usage

run_tool corpora.sre:prepare "${!#}" "${@:1:5}" "$sex" "$sre04_key" "$language" "$keep" "${@:6:$#-6}"
