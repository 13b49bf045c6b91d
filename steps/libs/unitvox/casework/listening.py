"""Finding the speech in a recording, with the recogniser that was trained for that.

Digital silence, and any long gap without speech, is cut away: music, tones, noise or a pause.
What is left is decoded again, so that the rest has no say in how it is normalised.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from unitvox.arrays import FRAMES_PER_SECOND, Floats, Mask, ranges
from unitvox.casework.excerpts import Excerpt, runs
from unitvox.phones.alignment import Alignment
from unitvox.phones.inventory import is_speech
from unitvox.phones.network import FRONT_END, VOICES
from unitvox.phones.recogniser import Decoding, Recogniser, read_weights
from unitvox.settings import PHONE_MODEL

NO_PHONES = Alignment.from_intervals([])

_GAP, _MARGIN = 100, 20  # frames: a longer gap without speech goes, but for its edges
_SURE = 0.9  # the probability of speech at which a frame counts as such
_FEWEST_SURE = 12  # frames; an island with fewer is a false alarm
_OVERHANG = 2  # frames
_PASSES = 3
_SHORTEST_SECONDS = 0.05


class Recognised(NamedTuple):
    """What a recogniser made of one excerpt. The arrays have a row for each frame."""

    phones: Alignment
    speech: Floats  # its probability
    confidence: Floats  # the probability of the likeliest phone
    voices: Floats  # the probabilities of VOICES


class Heard(NamedTuple):
    excerpt: Excerpt
    cepstra: Floats  # from the recogniser's front end
    recognised: Recognised


@cache
def listener() -> Recogniser:
    return Recogniser(read_weights(PHONE_MODEL))


def _recognised(decoding: Decoding | None, frames: int) -> Recognised:
    if decoding is None:
        nothing = np.zeros(frames, np.float32)
        return Recognised(NO_PHONES, nothing, nothing, np.zeros((frames, len(VOICES)), np.float32))
    beliefs = decoding.beliefs
    return Recognised(decoding.alignment(), beliefs[:, 0], beliefs[:, 1], beliefs[:, 2:])


def recognise(recogniser: Recogniser, cepstra: list[Floats]) -> list[Recognised]:
    decodings = recogniser.decode(cepstra, beliefs=True) if cepstra else []
    return list(map(_recognised, decodings, map(len, cepstra), strict=True))


def _hear(excerpts: list[Excerpt]) -> tuple[list[Heard], Floats]:
    if not excerpts:
        return [], np.empty((0, FRONT_END.num_mel_bins), np.float32)
    parts = [FRONT_END(excerpt.at_rate(FRONT_END.sample_rate)) for excerpt in excerpts]
    cepstra = np.concatenate(parts)
    parts = np.split(cepstra, np.cumsum(list(map(len, parts)))[:-1])
    return list(map(Heard, excerpts, parts, recognise(listener(), parts), strict=True)), cepstra


def _islands(sure: Mask) -> Mask:
    """The frames that stay: speech, the short gaps in it, and its margins."""
    joined, gaps = sure.copy(), runs(~sure)
    short = gaps[gaps[:, 1] - gaps[:, 0] <= _GAP]
    joined[ranges(short[:, 0], short[:, 1] - short[:, 0])] = True
    kept = np.zeros(len(sure), bool)
    for first, last in runs(joined):
        kept[max(first - _MARGIN, 0) : last + _MARGIN] |= sure[first:last].sum() >= _FEWEST_SURE
    return kept


def _labelled_speech(phones: Alignment, frames: int) -> Mask:
    spoken = np.zeros(frames, bool)
    for label, start, end in zip(phones.labels, phones.starts, phones.ends, strict=True):
        spoken[start:end] = is_speech(label)
    return spoken


def _speech_parts(heard: Heard) -> list[Excerpt]:
    kept, excerpt = _islands(heard.recognised.speech > _SURE), heard.excerpt
    if excerpt.phones:  # what an expert or an aligner has labelled is speech in any case
        kept |= _labelled_speech(excerpt.phones, len(kept))
    if kept.all():
        return [excerpt]
    # A run of frames needs the audio of its last window too.
    times = (runs(kept) + np.array([0, _OVERHANG])) / FRAMES_PER_SECOND
    return [excerpt.part(*pair) for pair in np.minimum(times, excerpt.seconds).tolist()]


def find_speech(excerpts: list[Excerpt]) -> tuple[list[Heard], Floats]:
    """Also returns all their cepstra end to end. Each one's are a view of those, as a side may be
    hours long."""
    parts = [part for excerpt in excerpts for part in excerpt.without_digital_silence()]
    heard, cepstra = _hear([part for part in parts if part.seconds >= _SHORTEST_SECONDS])
    for _ in range(_PASSES - 1):
        parts = [part for one in heard for part in _speech_parts(one)]
        if sum(part.seconds for part in parts) == sum(one.excerpt.seconds for one in heard):
            break
        del heard, cepstra  # or they would be held twice
        heard, cepstra = _hear(parts)
    return heard, cepstra
