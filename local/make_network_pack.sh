#!/usr/bin/env bash
# Builds a model pack of `units` and a network from LibriSpeech, for users who have no reference
# speakers. It downloads the parts that <corpus-folder> lacks. The pack is <out-dir>/exp/model.
#
# Usage: local/make_network_pack.sh [options] <network> <corpus-folder> <out-dir>
#  e.g.: local/make_network_pack.sh campplus corpora exp/network_pack
set -euo pipefail
. "$(dirname "$0")/../path.sh"

# Options
nj=             # parallel jobs; empty: one for each core
cmd=            # the job runner; empty: the one in cmd.sh
config=         # a file of settings
pack_copies=1   # how much altered audio the pack learns from

. "$UNITVOX_ROOT/utils/parse_options.sh"
[ $# -eq 3 ] || bad_usage
refuse_settings
network=$1 corpus=$2 data=$3/data exp=$3/exp
jobs=(--nj "$nj" --cmd "$cmd" ${config:+--config "$config"})
extra=network need_python

[ -d "$data" ] || "$UNITVOX_ROOT/local/prepare_librispeech.sh" --download true "$corpus" "$data"
"$UNITVOX_ROOT/run.sh" "${jobs[@]}" --data "$data" --exp "$exp" --systems units --stop-stage 4
"$UNITVOX_ROOT/steps/split_network.sh" "${jobs[@]}" --network "$network" "$exp/units/network"
"$UNITVOX_ROOT/steps/make_pack.sh" "${jobs[@]}" --pack-dir "$exp/model" --pack-copies "$pack_copies" \
  --population "readers of English audiobooks (LibriSpeech dev-clean)" \
  "$exp/units/tokens/dev" "$exp/background/units" "$exp/units/network" "$exp/pack"
echo "The pack is $exp/model"
