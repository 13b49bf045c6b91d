"""A side's features and phones, made as the pack's own were."""

from functools import cached_property

import numpy as np

from unitvox.arrays import Floats
from unitvox.casework.pack import Pack
from unitvox.errors import InputError
from unitvox.frontend.mfcc import Mfcc
from unitvox.frontend.speech import Speech
from unitvox.phones.alignment import Alignment
from unitvox.phones.network import FRONT_END
from unitvox.phones.recogniser import Recogniser
from unitvox.phones.tokens import Tokens

NO_PHONES = Alignment.from_intervals([])


class Analyser:
    def __init__(self, pack: Pack) -> None:
        self.pack, self.mfcc = pack, Mfcc.from_settings(pack.settings)

    @cached_property
    def _recogniser(self) -> Recogniser:
        return Recogniser(self.pack.part("recogniser"))

    def require(self, given: dict[str, bool], options: dict[str, str]) -> None:
        """What the pack had imported must be given; features that it computed must not be."""
        for kind, origin in self.pack.origin.items():
            if origin == "imported" and not given[kind]:
                raise InputError(
                    f"the pack was built on imported {kind}, so it needs {kind} of the same kind "
                    f"for every recording ({options[kind]})"
                )
            if origin != "imported" and given[kind] and kind != "phones":
                raise InputError(f"the pack computes its own {kind}; leave out {options[kind]}")

    def check_width(self, speech: Speech) -> None:
        if (width := speech.cepstra.shape[1]) != self.pack.record["width"]:
            raise InputError(
                f"the features have {width} coefficients, not {self.pack.record['width']}"
            )

    @property
    def shares_front_end(self) -> bool:
        return self.mfcc == FRONT_END and self.pack.origin["features"] != "imported"

    def recognise(self, utterances: list[Floats]) -> list[Alignment]:
        """Take each utterance's cepstra from the recogniser's front end."""
        return [d.alignment() if d else NO_PHONES for d in self._recogniser.decode(utterances)]

    def tokens(self, alignments: list[Alignment], frames: list[int]) -> Tokens:
        fitted = [alignment.fitted(n) for alignment, n in zip(alignments, frames, strict=True)]
        names = self.pack.labelling.names([label for one in fitted for label in one.labels])
        self.pack.inventory.check_known((name, 1) for name in names)
        edges = np.cumsum([len(one.labels) for one in fitted])[:-1]
        symbols = np.split(self.pack.inventory.indices(names), edges)
        return Tokens.join(
            [(s, one.ends - one.starts) for s, one in zip(symbols, fitted, strict=True)]
        )
