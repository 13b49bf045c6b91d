"""The built-in phone recogniser: the network's scores through the phone loop."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unitvox.arrays import Arrays, Floats, Ints, Mask
from unitvox.errors import InputError
from unitvox.formats.bundle import read_bundle
from unitvox.formats.lattice import Lattice
from unitvox.frontend.vad import LENIENT, detect_speech
from unitvox.phones.alignment import Alignment
from unitvox.phones.arpabet import PHONES, STATES_PER_PHONE
from unitvox.phones.decoder import best_path, make_lattice, search, search_blocks
from unitvox.phones.network import FRONT_END, NUM_OUTPUTS, VOICES, Network, network_input

_PRIOR_WEIGHT = 0.5
_PHONE_PENALTY = 1.0
_SPEECH_MARGIN = 15  # frames; anything further from detected speech can only be silence
_LATTICE_STEP = 3  # frames between a lattice's boundaries, besides those of the best path
_BLOCK = 4500  # frames scored at once


def read_weights(path: Path) -> Arrays:
    weights = read_bundle(path)
    if not {"input.weight", "output.weight", "log_prior"} <= set(weights):
        raise InputError(f"{path} is not a phone model from local/train_phone_model.sh")
    return weights


@dataclass(frozen=True)
class Decoding:
    """One utterance's best path. The last two have no rows unless they were asked for."""

    ids: Ints  # transition-ids
    starts: Ints  # the first frame of each phone
    near_speech: Mask  # the frames that may be something other than silence
    scores: Floats  # (frames, states) what a lattice is made from
    beliefs: Floats  # each frame's probability of speech, of its likeliest phone, and of VOICES

    def alignment(self) -> Alignment:
        phones = (self.ids[self.starts] - 1) // (2 * STATES_PER_PHONE)
        lengths = np.diff(self.starts, append=len(self.ids))
        return Alignment.from_lengths([PHONES[phone] for phone in phones], lengths)

    def lattice(self, beam: float) -> Lattice:
        permitted = _permitted(self.near_speech, _LATTICE_STEP)
        permitted[self.starts] = True
        return make_lattice(search(self.scores, permitted, _PHONE_PENALTY), beam)


def _permitted(near_speech: Mask, step: int) -> Mask:
    """Where phones may meet: at both ends, and at every `step` frames near speech."""
    permitted = np.zeros(len(near_speech) + 1, bool)
    permitted[:-1:step] = near_speech[::step]
    permitted[0] = permitted[-1] = True
    return permitted


def _log_total(logits: Floats) -> Floats:
    """A column of what to subtract from each row to give log probabilities."""
    peak = logits.max(axis=1, keepdims=True)
    return np.asarray(peak + np.log(np.exp(logits - peak) @ np.ones((logits.shape[1], 1), "f4")))


def _beliefs(log_posteriors: Floats, voices: Floats) -> Floats:
    states = np.exp(np.maximum(log_posteriors, -30))
    phones = np.add.reduce([states[:, k::STATES_PER_PHONE] for k in range(STATES_PER_PHONE)])
    speech = phones[:, 1:].sum(axis=1)
    return np.column_stack([speech, phones.max(axis=1), np.exp(voices - _log_total(voices))])


class Recogniser:
    def __init__(self, weights: Arrays) -> None:
        self.network = Network(weights)
        self._log_prior = np.float32(_PRIOR_WEIGHT) * self.network.weights["log_prior"]

    def decode(
        self, utterances: list[Floats], *, scores: bool = False, beliefs: bool = False
    ) -> Iterator[Decoding | None]:
        """Decode one side, given as FRONT_END cepstra, and keep the parts of a Decoding that are
        asked for. None stands for an utterance that is shorter than a phone can be."""
        inputs: Floats = np.concatenate(utterances)
        speech = detect_speech(FRONT_END.level(inputs), LENIENT)
        for block in np.split(inputs, range(_BLOCK, len(inputs), _BLOCK)):
            block[:] = FRONT_END.log_mel(block)
        if len(inputs):
            inputs = network_input(inputs, speech)
        edges = np.cumsum([len(utterance) for utterance in utterances])[:-1]
        for frames, voiced in zip(np.split(inputs, edges), np.split(speech, edges), strict=True):
            long_enough = len(frames) >= STATES_PER_PHONE
            yield self._decode(frames, voiced, scores, beliefs) if long_enough else None

    def _decode(
        self, inputs: Floats, speech: Mask, keep_scores: bool, keep_beliefs: bool
    ) -> Decoding:
        nearby = np.convolve(speech, np.ones(2 * _SPEECH_MARGIN + 1))
        near_speech = nearby[_SPEECH_MARGIN:-_SPEECH_MARGIN] > 0
        scores = np.empty((len(inputs) if keep_scores else 0, NUM_OUTPUTS), np.float32)
        beliefs = np.empty((len(inputs) if keep_beliefs else 0, 2 + len(VOICES)), np.float32)

        def blocks() -> Iterator[Floats]:
            """The best path needs no normalised scores: all paths share each frame's total."""
            for first in range(0, len(inputs), _BLOCK):
                rows = slice(first, min(first + _BLOCK, len(inputs)))
                logits, voices = self.network.logits(inputs, rows.start, rows.stop)
                total = _log_total(logits) if keep_scores or keep_beliefs else 0
                logits[~near_speech[rows], STATES_PER_PHONE:] = -1e20
                if keep_beliefs:
                    beliefs[rows] = _beliefs(logits - total, voices)
                logits -= self._log_prior
                if keep_scores:
                    np.subtract(logits, total, out=scores[rows])
                yield logits

        ids, starts = best_path(search_blocks(blocks(), _permitted(near_speech, 1), _PHONE_PENALTY))
        return Decoding(ids, starts, near_speech, scores, beliefs)
