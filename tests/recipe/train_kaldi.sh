#!/usr/bin/env bash
# Trains a monophone model with Kaldi's programs in the current directory, which holds feats.scp,
# utt2spk, spk2utt, phones.txt, topo, text.int (phones, for some utterances) and loop.txt (a phone
# loop). It leaves mono/ and mono/decode/ as Kaldi's scripts would.
set -euo pipefail
mkdir -p mono/decode
compute-cmvn-stats --spk2utt=ark:spk2utt scp:feats.scp ark:cmvn.ark
apply-cmvn --utt2spk=ark:utt2spk ark:cmvn.ark scp:feats.scp ark:- |
  add-deltas ark:- ark,scp:x.ark,x.scp
gmm-init-mono "--train-feats=ark:subset-feats --n=20 scp:x.scp ark:- |" topo 39 mono/final.mdl tree
awk '$2 > 0 { print 0, 0, $2, $2 } END { print 0 }' phones.txt | fstcompile |
  fstarcsort --sort_type=olabel >L.fst
compile-train-graphs tree mono/final.mdl L.fst ark:text.int ark:graphs.fsts
align-equal-compiled ark:graphs.fsts scp:x.scp ark:ali.ark
for size in 130 160 200 250 300; do
  gmm-acc-stats-ali mono/final.mdl scp:x.scp ark:ali.ark stats
  gmm-est --min-gaussian-occupancy=3 --mix-up=$size mono/final.mdl stats mono/final.mdl
  gmm-align-compiled --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=20 --retry-beam=200 \
    mono/final.mdl ark:graphs.fsts scp:x.scp ark:ali.ark
done
gzip <ali.ark >mono/ali.1.gz
cp phones.txt mono
echo 1 | tee mono/num_jobs >mono/decode/num_jobs

fstcompile loop.txt | fstcomposecontext --context-size=1 --central-position=0 ilabels >CLG.fst
make-h-transducer ilabels tree mono/final.mdl | fsttablecompose - CLG.fst |
  add-self-loops --self-loop-scale=0.1 --reorder=true mono/final.mdl >HCLG.fst
gmm-latgen-faster --acoustic-scale=0.1 --beam=9 --lattice-beam=3 --allow-partial=true \
  mono/final.mdl HCLG.fst scp:x.scp "ark:| gzip >mono/decode/lat.1.gz"
