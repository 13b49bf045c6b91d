"""A data directory with transcripts, as labelled speech and then as epochs of network input."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from unitvox.arrays import FRAMES_PER_SECOND, Floats, Ints
from unitvox.formats.audio import read_side
from unitvox.formats.datadir import DataDir, Utterance
from unitvox.training.augment import augment
from unitvox.training.labels import SAMPLE_RATE, ForcedAligner

_FRAME = SAMPLE_RATE // FRAMES_PER_SECOND


@dataclass(frozen=True)
class LabelledSide:
    """The utterances of one side that could be aligned, end to end."""

    samples: Ints  # 16-bit
    labels: Ints

    @classmethod
    def join(cls, pairs: Sequence[tuple[Floats, Ints]]) -> "LabelledSide":
        samples = np.concatenate([audio[: len(labels) * _FRAME] for audio, labels in pairs])
        labels = np.concatenate([labels for _, labels in pairs])
        return cls(np.clip(samples, -32768, 32767).astype(np.int16), labels.astype(np.int8))


def _label(
    sides: list[list[Utterance]], audio: Mapping[str, str], text: Mapping[str, str]
) -> tuple[list[LabelledSide], list[str]]:
    aligner, labelled, failed = ForcedAligner(), [], []
    for side in tqdm(sides, desc="aligning", mininterval=30):
        pairs = []
        for utt, samples in zip(side, read_side(side, audio, SAMPLE_RATE), strict=True):
            if (labels := aligner.align(samples, text[utt.id])) is None:
                failed.append(utt.id)
            else:
                pairs.append((samples, labels))
        if pairs:
            labelled.append(LabelledSide.join(pairs))
    return labelled, failed


def label_corpus(
    data: DataDir, text: Mapping[str, str], jobs: int
) -> tuple[list[LabelledSide], list[str]]:
    """Align the utterances that have words. Also returns the ids of those that did not align."""
    sides = [kept for side in data.sides.values() if (kept := [u for u in side if u.id in text])]
    parts = Parallel(jobs)(delayed(_label)(sides[k::jobs], data.audio, text) for k in range(jobs))
    return [side for part, _ in parts for side in part], [id_ for _, ids in parts for id_ in ids]


def _distort(side: LabelledSide, epoch: int) -> tuple[Floats, Ints]:
    rng = np.random.default_rng([epoch, zlib.crc32(side.labels.tobytes())])
    return augment(side.samples.astype(np.float32), side.labels, rng)


def make_epoch(sides: list[LabelledSide], epoch: int, jobs: int) -> tuple[Floats, Ints]:
    copies = Parallel(jobs, prefer="threads")(delayed(_distort)(side, epoch) for side in sides)
    return np.concatenate([x for x, _ in copies]), np.concatenate([y for _, y in copies])
