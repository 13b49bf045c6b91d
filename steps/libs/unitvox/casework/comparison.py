"""Comparing known recordings with a questioned one."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from unitvox import __version__
from unitvox.arrays import Floats, Mask
from unitvox.casework.analysis import Analyser
from unitvox.casework.pack import Pack
from unitvox.casework.quality import OutsideValidationError, share_audio
from unitvox.casework.recording import Analysed, Recording, analyse
from unitvox.casework.trajectory_lrs import trajectory_lrs
from unitvox.casework.validation import restricted_seconds
from unitvox.errors import InputError, examples
from unitvox.evaluation.calibration import paired_amounts
from unitvox.formats.datadir import parse_sex

__all__ = ["Comparison", "OutsideValidationError", "Recording", "compare"]

_LN10 = math.log(10)
_PAIR = np.zeros((1, 2), np.int64)


@dataclass(frozen=True)
class Comparison:
    """LRs are for the same speaker against different speakers, as logarithms to base 10."""

    log10_lr: float  # within the bounds
    log10_lr_unbounded: float  # the offset plus every unit's contribution
    log10_bounds: list[float]
    offset: float
    units: dict[str, dict[str, Any]]  # from the strongest contribution for, to that against
    left_out: dict[str, str]  # unit -> why
    trajectory_log10_lrs: dict[str, float]  # where the pack has them validated for such a case
    validation: dict[str, Any]  # held-out results on comparisons like this one
    restricted: bool
    sex: str
    pack: Pack
    known: list[Analysed]
    questioned: Analysed

    @property
    def population(self) -> str:
        only = {"f": "; women only", "m": "; men only"}.get(self.sex or self.pack.record["sex"], "")
        return f"{self.pack.record['population']}{only}"

    def as_dict(self) -> dict[str, Any]:
        def described(one: Analysed) -> dict[str, Any]:
            return {
                "path": str(one.recording.path),
                "channel": one.recording.channel,
                "sha256": one.hashes,
                "speech_seconds": float(one.amounts[0]),
                "phones": "given" if one.recording.phones else "automatic",
                **one.quality._asdict(),
            }

        shown = {k: v for k, v in self.validation.items() if k not in ("curves", "units")}
        return vars(self) | {
            "validation": shown,
            "pack": {
                "name": self.pack.name,
                "sha256": self.pack.digest,
                "population": self.pack.record["population"],
            },
            "known": list(map(described, self.known)),
            "questioned": described(self.questioned),
            "version": __version__,
        }


def _refuse_copies(recordings: list[Analysed]) -> None:
    for first, second in combinations(recordings, 2):
        same = np.array_equal(first.samples, second.samples)
        if same or share_audio(first.side.speech.cepstra, second.side.speech.cepstra):
            raise OutsideValidationError(
                f"{first.recording.path} and {second.recording.path} are the same recording, or "
                "share a part; the pack was validated on separate recordings only"
            )


def _chosen(pack: Pack, units: Iterable[str] | None) -> Mask:
    phones = pack.inventory.phones
    if units is None:
        return np.ones(len(phones), bool)
    typed = units.replace(",", " ").split() if isinstance(units, str) else list(units)
    names = pack.labelling.names(typed)
    if unknown := [name for name in names or ["(none)"] if name not in phones]:
        raise InputError(f"the pack has no unit {examples(unknown)}; it has {' '.join(phones)}")
    return np.isin(phones, names)


def _absence(chosen: bool, known: float, questioned: float) -> str:
    if not chosen:
        return "not chosen"
    if not known and not questioned:
        return "in neither recording"
    return (
        "not in the known speech"
        if not known
        else ""
        if questioned
        else "not in the questioned speech"
    )


def _paired(amounts: Floats) -> Floats:
    """The known recordings' amounts together, against the last one's."""
    return paired_amounts(amounts[:-1].sum(keepdims=True), amounts[-1:], _PAIR, symmetric=True)


def _recording(given: Recording | str | Path) -> Recording:
    return given if isinstance(given, Recording) else Recording(given)


def compare(
    model: Pack | str | Path,
    known: Sequence[Recording | str | Path] | Recording | str | Path,
    questioned: Recording | str | Path,
    *,
    units: Iterable[str] | None = None,
    sex: str | None = None,
) -> Comparison:
    """Compare one speaker's known recordings with a questioned one.

    `model` is a pack, its folder, or the name of a shipped one. `units` restricts the comparison
    to those phones, and `sex` (m or f) the reference population. Raises OutsideValidationError
    for audio that the pack can give no LR, and InputError, its parent, for other bad input.
    """
    pack = model if isinstance(model, Pack) else Pack(model)
    listed = [known] if isinstance(known, Recording | str | Path) else known
    if not listed:
        raise InputError("there is no known recording")
    chosen, sex = _chosen(pack, units), parse_sex(sex, "--sex") if sex else ""
    analyser, scorer = Analyser(pack), pack.scorer
    sides = [analyse(_recording(one), analyser, "known") for one in listed]
    sides.append(analyse(_recording(questioned), analyser, "questioned"))
    _refuse_copies(sides)

    amounts = np.array([side.amounts for side in sides])
    tokens = np.column_stack([amounts[:-1].sum(axis=0), amounts[-1]])[1 : 1 + len(chosen)]
    shared = chosen & tokens.all(axis=1)
    if not shared.any():
        raise OutsideValidationError("the recordings have none of the chosen units in common")
    picked = any(side.picked for side in sides)
    phones = shared if picked else None if chosen.all() else chosen
    statistics, seconds = np.array([scorer.summarise(side.side) for side in sides]), amounts[:, 0]
    if phones is not None:
        statistics[:, ~scorer.gaussians(phones)] = 0
        seconds = restricted_seconds(statistics, pack.reference, scorer.gaussians(phones))
    enrolled = np.array(list(scorer.enrol([statistics[:-1]])))
    scores = scorer.score(enrolled, list(statistics[-1:]), _PAIR)[0].astype(np.float64)

    validation, paired = pack.validation(len(listed), sex, phones), _paired(seconds)
    slope, offset = (
        float(x[0]) / _LN10
        for x in validation.cell.calibration.parts(scores.sum(keepdims=True), paired)
    )
    results = validation.nearest(float(paired[0, 1]))
    evidence = {}
    for k in sorted(np.flatnonzero(shared).tolist(), key=lambda k: -scores[k]):
        own = validation.units[k](scores[k : k + 1], _paired(amounts[:, 1 + k]))[0] / _LN10
        checked = results["units"][k] or {"cllr": None, "log10_bounds": [0, 0]}
        evidence[pack.inventory.phones[k]] = {
            "contribution": slope * float(scores[k]),
            "log10_lr": float(np.clip(own, *checked["log10_bounds"])),
            "known_tokens": int(tokens[k, 0]),
            "questioned_tokens": int(tokens[k, 1]),
            "cllr": checked["cllr"],
        }
    total = offset + sum(unit["contribution"] for unit in evidence.values())
    reasons = zip(pack.inventory.phones, map(_absence, chosen, *tokens.T), strict=True)
    return Comparison(
        log10_lr=float(np.clip(total, *results["log10_bounds"])),
        log10_lr_unbounded=total,
        log10_bounds=results["log10_bounds"],
        offset=offset,
        units=evidence,
        left_out={unit: why for unit, why in reasons if why},
        trajectory_log10_lrs=trajectory_lrs(pack, sides) if phones is None and not sex else {},
        validation=results | {"known_recordings": validation.size},
        restricted=phones is not None,
        sex=sex,
        pack=pack,
        known=sides[:-1],
        questioned=sides[-1],
    )
