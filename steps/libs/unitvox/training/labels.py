"""Frame labels for training the recogniser, by forced alignment with pocketsphinx."""

import re

import numpy as np
import pocketsphinx
from numpy.typing import NDArray

from unitvox.phones.arpabet import PHONES, STATES_PER_PHONE

SAMPLE_RATE = 16000
UNLABELLED = -1

# A word outside the dictionary is spelt out roughly. That holds its place in the alignment,
# and its frames stay unlabelled.
_SPELLING = {
    "ch": "CH", "sh": "SH", "th": "TH", "ph": "F", "ng": "NG", "ck": "K", "qu": "K W",
    "ee": "IY", "ea": "IY", "oo": "UW", "ou": "AW", "ai": "EY", "ay": "EY", "er": "ER",
    "a": "AE", "c": "K", "e": "EH", "h": "HH", "i": "IH", "j": "JH", "o": "AA", "q": "K",
    "u": "AH", "x": "K S", "y": "IY",
} | {letter: letter.upper() for letter in "bdfgklmnprstvwz"}  # fmt: skip
_LETTERS = re.compile("|".join(_SPELLING))


def _spell(word: str) -> str:
    spoken = re.sub(r"([^aeiou])\1", r"\1", word).removesuffix("e")
    return " ".join(_SPELLING[letters] for letters in _LETTERS.findall(spoken)) or "AH"


class ForcedAligner:
    """Aligns English transcripts with 16 kHz speech."""

    def __init__(self) -> None:
        self._decoder = pocketsphinx.Decoder(lm=None, bestpath=False, loglevel="FATAL")
        self._guessed: set[str] = set()

    def align(self, samples: NDArray[np.float32], transcript: str) -> NDArray[np.int32] | None:
        """Return each 10 ms frame's network output (or UNLABELLED); None if no path fits."""
        words = re.findall(r"[\w']+", transcript.lower())
        for word in words:
            if self._decoder.lookup_word(word) is None:
                self._decoder.add_word(word, _spell(word), update=False)
                self._guessed.add(word)
        pcm = np.clip(samples, -32768, 32767).astype("<i2").tobytes()
        try:
            self._decoder.set_align_text(" ".join(words))
            self._decode(pcm)
            self._decoder.set_alignment()
            self._decode(pcm)
        except RuntimeError:
            return None
        labels = np.full(len(samples) * 100 // SAMPLE_RATE, UNLABELLED, np.int32)
        for word in self._decoder.get_alignment():
            if word.name in self._guessed:
                continue
            for phone in word:
                index = PHONES.index(phone.name) if phone.name in PHONES else 0
                for position, state in enumerate(phone):
                    output = index * STATES_PER_PHONE + position
                    labels[state.start : state.start + state.duration] = output
        return labels

    def _decode(self, pcm: bytes) -> None:
        self._decoder.start_utt()
        self._decoder.process_raw(pcm, full_utt=True)
        self._decoder.end_utt()
