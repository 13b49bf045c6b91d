"""The one way from audio to a side's features, phones and measures, for cases and for packs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from unitvox.arrays import FRAMES_PER_SECOND, Arrays, Floats
from unitvox.casework import listening
from unitvox.casework.channels import describe_channel
from unitvox.casework.copies import Outline, outline
from unitvox.casework.excerpts import Excerpt
from unitvox.casework.listening import Heard
from unitvox.casework.phrasing import bigram_counts
from unitvox.casework.quality import UNMEASURED, Quality, measure
from unitvox.errors import InputError
from unitvox.frontend.mfcc import Mfcc
from unitvox.frontend.speech import Speech
from unitvox.frontend.vad import detect_speech
from unitvox.phones.alignment import Alignment
from unitvox.phones.inventory import Inventory, Labelling
from unitvox.phones.network import FRONT_END
from unitvox.phones.recogniser import Recogniser
from unitvox.phones.tokens import Tokens
from unitvox.settings import Settings
from unitvox.systems.evidence import AudibleSpeech

WIDEBAND = 16000
_NEAR_PHONES = 30  # frames; a sound that is further from every phone is not speech, however loud


@dataclass(frozen=True)
class Side:
    speech: AudibleSpeech
    times: Floats  # of each frame, in its recording
    seconds: float  # of the audio that was kept
    quality: Quality
    channel: Floats  # as `channels.describe_channel` gives it
    bigrams: Floats
    outline: Outline


class Analyser:
    """It works as a pack's record says. `recogniser` is None for a pack of imported phones."""

    def __init__(self, record: Mapping[str, Any], recogniser: Arrays | None) -> None:
        self.record, self._weights = record, recogniser
        self.settings = Settings(record["settings"])
        self.origin: dict[str, str] = record["origin"]
        self.mfcc = Mfcc.from_settings(self.settings)
        self.inventory = Inventory.from_record(record["inventory"])
        self.labelling = Labelling(**record["inventory"]["labelling"])

    @property
    def rate(self) -> int:
        """The rate at which audio is read and measured. A pack of one condition measures at 16 kHz
        or more, so that it can refuse audio with a wider band than its own."""
        own = self.mfcc.sample_rate
        return own if self.record["many_conditions"] else max(own, WIDEBAND)

    @property
    def needs_audio(self) -> bool:
        """Whether a system listens to it, even where features and phones are given."""
        return "network" in self.record["systems"]

    @cached_property
    def _own_recogniser(self) -> Recogniser | None:
        """None where the listener's phones serve."""
        assert self._weights is not None
        own, listener = Recogniser(self._weights), listening.listener()
        first, second = (one.network.weights["output.weight"] for one in (own, listener))
        return None if np.array_equal(first, second) else own

    def require(self, given: dict[str, bool], options: dict[str, str]) -> None:
        """What the pack had imported must be given; features that it computed must not be."""
        for kind, origin in self.origin.items():
            if origin == "imported" and not given[kind]:
                raise InputError(
                    f"the pack was built on imported {kind}, so it needs {kind} of the same kind "
                    f"for every recording ({options[kind]})"
                )
            if origin != "imported" and given[kind] and kind != "phones":
                raise InputError(f"the pack computes its own {kind}; leave out {options[kind]}")

    def _speech(self, excerpts: list[Excerpt]) -> tuple[Speech, list[int]]:
        if given := [excerpt.features for excerpt in excerpts if excerpt.features]:
            parts = [features.cepstra for features in given]
            if (width := parts[0].shape[1]) != self.record["width"]:
                raise InputError(
                    f"the features have {width} coefficients, not {self.record['width']}"
                )
        else:
            parts = [self.mfcc(excerpt.at_rate(self.mfcc.sample_rate)) for excerpt in excerpts]
        cepstra = np.concatenate(parts)
        if given:
            voiced = np.concatenate([features.voiced for features in given])
        else:
            voiced = detect_speech(self.mfcc.level(cepstra))
        return Speech(cepstra, voiced), list(map(len, parts))

    def _tokens(self, alignments: list[Alignment], frames: list[int], given: bool) -> Tokens:
        fitted = [one.window(0, n).fitted(n) for one, n in zip(alignments, frames, strict=True)]
        names = self.labelling.names([label for one in fitted for label in one.labels])
        if given:
            self.inventory.check_phone_set((name, 1) for name in names)
        edges = np.cumsum([len(one.labels) for one in fitted])[:-1]
        symbols = np.split(self.inventory.indices(names), edges)
        return Tokens.join(
            [(s, one.ends - one.starts) for s, one in zip(symbols, fitted, strict=True)]
        )

    def _recognised(self, heard: list[Heard], frames: list[int]) -> Tokens:
        found = [one.recognised for one in heard]
        if self._own_recogniser:
            found = listening.recognise(self._own_recogniser, [one.cepstra for one in heard])
        return self._tokens([one.phones for one in found], frames, given=False)

    def __call__(self, excerpts: list[Excerpt]) -> Side | None:
        """None if there is no speech. The excerpts are alike in what they hold."""
        heard: list[Heard] = []
        if excerpts and excerpts[0].samples is not None:
            heard, cepstra = listening.find_speech(excerpts)
            excerpts = [one.excerpt for one in heard]
        if not excerpts:
            return None
        if heard and self.mfcc == FRONT_END and not excerpts[0].features:
            speech = Speech(cepstra, detect_speech(self.mfcc.level(cepstra)))
            frames = [len(one.cepstra) for one in heard]
        else:
            speech, frames = self._speech(excerpts)
        given = [excerpt.phones for excerpt in excerpts if excerpt.phones]
        # The measures were calibrated on recognised phones, so given ones do not replace those.
        usual = self._recognised(heard, frames) if self._weights else None
        tokens = self._tokens(given, frames, given=True) if given else usual
        assert tokens is not None
        usual = usual or tokens
        phones, starts, ends = usual.phones()
        if not len(phones):
            return None
        spoken = usual.spoken()
        if self._weights:
            near = np.convolve(spoken, np.ones(2 * _NEAR_PHONES + 1))[_NEAR_PHONES:-_NEAR_PHONES]
            speech = replace(speech, voiced=speech.voiced & (near > 0))
        times = (
            e.start + np.arange(n) / FRAMES_PER_SECOND
            for e, n in zip(excerpts, frames, strict=True)
        )
        computed = self.origin["features"] != "imported"
        rate = self.mfcc.sample_rate
        audio = [one.excerpt.at_rate(rate) for one in heard] if self.needs_audio else []
        return Side(
            AudibleSpeech(speech, tokens, audio, rate),
            np.concatenate(list(times)),
            sum(excerpt.seconds for excerpt in excerpts),
            measure(heard, self.rate) if heard else UNMEASURED,
            describe_channel(self.mfcc.log_mel(speech.cepstra), spoken)
            if computed
            else np.zeros(0),
            bigram_counts(usual, len(self.inventory.symbols)),
            outline(speech.cepstra, phones, starts, ends),
        )
