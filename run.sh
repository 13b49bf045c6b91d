#!/usr/bin/env bash
# Speaker verification, from audio to calibrated likelihood ratios and a report.
#
# Usage: ./run.sh [options] [--config FILE] [settings of conf/default.conf]
#  e.g.: ./run.sh                                      # a synthetic demo
#        ./run.sh --data data/mine --exp exp/mine --systems "gmm units"
#        ./run.sh --data data/mine --exp exp/mine --ali-dir exp/tri3_ali --stage 2
#
# Stages: 0 data, 1 front end, 2 phones, 3 units and n-grams, 4 background models,
#         5 speaker models, 6 scoring, 7 calibration and fusion, 8 results and report.
# A step redoes only what is missing or stale.
# shellcheck disable=SC2154
set -euo pipefail
. "$(dirname "$0")/path.sh"

# Options
data=          # holds train, dev and eval; empty: what --exp last ran on, or else the demo
exp=           # where everything is written; empty: exp/ and the data's name
stage=0
stop_stage=8
nj=            # parallel jobs; empty: one for each core
cmd=           # the job runner; empty: the one in cmd.sh

given=("$@")
. "$UNITVOX_ROOT/utils/parse_options.sh"
[ -n "$cmd" ] || . "$UNITVOX_ROOT/cmd.sh"
[ $# -eq 0 ] || die "unexpected argument '$1'; quote a value that has spaces"

# `step X.sh` starts steps/X.sh in the background; wait_for_steps and at_stage wait for it.
# open_experiment turns the settings into these arrays:
#   sets              train, dev and eval; without train if --background stands in for it
#   backends          what gives raw scores: gmm, traj, ...; unit_backends give one for each unit
#   kinds, samples    the kinds of sample that those read, and each back end's directory of them
#   packed, unpacked  the directories that go into the pack; the back ends that --background gives
#   systems, fusions  what is calibrated, with its scores, combine and parts; reported has both
. "$UNITVOX_ROOT/utils/run_functions.sh"
open_experiment

needs_tokens=false
for kind in phones trajectories 1best embeddings; do
  ! among $kind "${kinds[@]}" || needs_tokens=true
done
needs_phones=$needs_tokens needs_lattices=false
! among lattice "${kinds[@]}" || needs_phones=true needs_lattices=true

if at_stage 0 "data"; then
  for set in "${sets[@]}"; do
    step prepare_data.sh "$data/$set" "$exp/data/$set"
  done
  wait_for_steps
  step check_sets.sh --of data "${sets[@]/#/"$exp"/data/}" "$exp/checks/data"
  wait_for_steps
  step prepare_trials.sh --labelled true "$data/dev" "$exp/data/dev" "$exp/protocol/dev"
  step prepare_trials.sh "$data/eval" "$exp/data/eval" "$exp/protocol/eval"
fi

if at_stage 1 "front end"; then
  for set in "${sets[@]}"; do
    cuts=()
    [ "$set" != train ] || cuts=(--test-cuts "")
    step make_mfcc.sh "${cuts[@]}" "$exp/data/$set" "$exp/feats/$set"
  done
  wait_for_steps
  step check_sets.sh --of feats "${sets[@]/#/"$exp"/feats/}" "$exp/checks/feats"
fi

if at_stage 2 "phones" && $needs_phones; then
  [ -z "$left_out" ] || echo "  Without --lat-dir there are no lattices. Left out: $left_out"
  for set in "${sets[@]}"; do
    if [ -z "${ali_dir[$set]}${lat_dir[$set]}" ]; then
      step decode_phones.sh --lattices $needs_lattices "$exp/feats/$set" "$exp/phones/$set"
      ali_dir["$set"]=$exp/phones/$set lat_dir["$set"]=$exp/phones/$set
    fi
  done
  wait_for_steps
  for set in "${sets[@]}"; do
    if [ -n "${ali_dir[$set]}" ]; then
      step import_phones.sh "$exp/feats/$set" "${ali_dir[$set]}" "$exp/tokens/$set"
    else
      step import_phones.sh --lattices true "$exp/feats/$set" "${lat_dir[$set]}" "$exp/tokens/$set"
    fi
  done
fi

inventory=$exp/units/inventory
if at_stage 3 "units and n-grams" && $needs_phones; then
  if [ -n "$background" ]; then
    step unpack_inventory.sh "$background" "$inventory"
  else
    step make_inventory.sh "$exp/tokens/train" "$inventory"
  fi
  if among embeddings "${kinds[@]}"; then
    step split_network.sh --pack "$background" "$exp/units/network"
  fi
  wait_for_steps
  for set in "${sets[@]}"; do
    if $needs_tokens; then
      step make_tokens.sh "$exp/feats/$set" "$exp/tokens/$set" "$inventory" "$exp/units/tokens/$set"
    fi
    if $needs_lattices; then
      step count_lattice_ngrams.sh "$exp/feats/$set" "${lat_dir[$set]}" "$inventory" \
        "$exp/ngrams/lattice/$set"
    fi
  done
  wait_for_steps
  for set in "${sets[@]}"; do
    if among trajectories "${kinds[@]}"; then
      step make_trajectories.sh "$exp/units/tokens/$set" "$exp/units/trajectories/$set"
    fi
    if among 1best "${kinds[@]}"; then
      step count_ngrams.sh "$exp/units/tokens/$set" "$exp/ngrams/1best/$set"
    fi
    if among embeddings "${kinds[@]}"; then
      step run_network.sh "$exp/units/network" "$exp/units/tokens/$set" "$exp/units/embeddings/$set"
    fi
  done
fi

if at_stage 4 "background models"; then
  for backend in "${backends[@]}"; do
    if among "$backend" "${unpacked[@]}"; then
      step unpack_background.sh "$backend" "$background" "$inventory" "$exp/background/$backend"
    elif [ "$backend" = gmm ]; then
      step train_ubm.sh "$exp/feats/train" "$exp/background/gmm"
    else
      step train_background.sh "$backend" "${samples[$backend]}/train" "$exp/background/$backend"
    fi
  done
fi

if at_stage 5 "speaker models"; then
  for backend in "${backends[@]}"; do
    for set in dev eval; do
      step enrol.sh "$exp/background/$backend" "${samples[$backend]}/$set" "$exp/protocol/$set" \
        "$exp/speakers/$backend/$set"
    done
  done
fi

if at_stage 6 "scoring"; then
  for backend in "${backends[@]}"; do
    for set in dev eval; do
      step score.sh "$exp/speakers/$backend/$set" "${samples[$backend]}/$set" \
        "$exp/protocol/$set" "$exp/raw_scores/$backend/$set"
    done
  done
fi

if at_stage 7 "calibration and fusion"; then
  if [ ${#packed[@]} -gt 0 ]; then
    step make_pack.sh --pack-dir "$exp/model" "$exp/units/tokens/dev" "${packed[@]}" "$exp/pack"
    leave_running
  fi

  for name in "${!outside[@]}"; do
    cohort=()
    if [ -d "${outside[$name]}/train" ] && among train "${sets[@]}"; then
      cohort=(--cohort "${outside[$name]}/train" --cohort-feats "$exp/feats/train")
    fi
    for set in dev eval; do
      step import_scores.sh "${cohort[@]}" "${outside[$name]}/$set" "$exp/feats/$set" \
        "$exp/protocol/$set" "$exp/raw_scores/$name/$set"
    done
  done

  # Each unit's own log LR.
  for backend in "${unit_backends[@]}"; do
    step calibrate_units.sh "$exp/raw_scores/$backend/dev" "$exp/unit_calibration/$backend"
  done
  wait_for_steps
  for backend in "${unit_backends[@]}"; do
    for set in dev eval; do
      step score_units.sh "$exp/unit_calibration/$backend" "$exp/raw_scores/$backend/$set" \
        "$exp/unit_scores/$backend/$set"
    done
  done
  wait_for_steps

  # Each system, fitted on dev alone.
  for system in "${systems[@]}"; do
    step calibrate.sh --combine "${combine[$system]}" "${scores[$system]}/dev" \
      "$exp/calibration/$system"
  done
  wait_for_steps
  for system in "${systems[@]}"; do
    for set in dev eval; do
      step apply_calibration.sh --scores-dir "$exp/scores/$system/$set" \
        "$exp/calibration/$system" "${scores[$system]}/$set" "$exp/llrs/$system/$set"
    done
  done

  # Fusions of those systems.
  for system in "${fusions[@]}"; do
    read -ra own <<<"${parts[$system]}"
    step calibrate.sh --combine fusion "${own[@]/#/"$exp"/calibration/}" "$exp/calibration/$system"
  done
  wait_for_steps
  for system in "${fusions[@]}"; do
    read -ra own <<<"${parts[$system]}"
    own=("${own[@]/#/"$exp"/llrs/}")
    for set in dev eval; do
      step apply_calibration.sh --scores-dir "$exp/scores/$system/$set" \
        "$exp/calibration/$system" "${own[@]/%//$set}" "$exp/llrs/$system/$set"
    done
  done
fi

if at_stage 8 "results and report"; then
  measured=()
  for set in dev eval; do
    for system in "${reported[@]}"; do measured+=("$exp/llrs/$system/$set"); done
    for backend in "${unit_backends[@]}"; do measured+=("$exp/unit_scores/$backend/$set"); done
  done
  note=
  [ ! -f "$data/note" ] || note=$data/note
  step make_report.sh --results "$exp/results.tsv" --note "$note" --left-out "$left_out" \
    "${measured[@]}" "$exp/report"
  end_stage
  cat "$exp/report/summary.txt"
  echo "Report: $exp/report/index.html"
fi
end_stage
