"""The calibration, bounds and measured performance of one kind of comparison."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from unitvox.arrays import FRAMES_PER_SECOND, Arrays, Floats, Mask
from unitvox.casework.quality import OutsideValidationError
from unitvox.casework.reference import Reference, reference_trials, score_reference
from unitvox.evaluation.assessment import with_curves
from unitvox.evaluation.bounds import log10_bounds
from unitvox.evaluation.calibration import (
    Calibration,
    paired_amounts,
    stack_calibrations,
    unstack_calibrations,
)
from unitvox.evaluation.combination import Cell, Labelled, cells_for, fit_cells, fit_units
from unitvox.evaluation.metrics import cross_entropy, has_both_classes, misleading_rates
from unitvox.formats.bundle import nest, unnest
from unitvox.systems.units import UnitScorer


@dataclass(frozen=True)
class ScoredTrials:
    scores: Floats  # (trials, phones)
    seconds: Floats  # (trials, 2)
    tokens: Callable[[int], Floats]  # the same for a phone
    known: Labelled
    sex: np.ndarray  # (trials,) m, f or empty
    size: int  # known recordings in a trial


@dataclass(frozen=True)
class Validation:
    cell: Cell
    units: list[Calibration]  # for each phone's own LR
    size: int
    lengths: list[dict[str, Any]]  # held-out results for each length of questioned sample

    def nearest(self, seconds: float) -> dict[str, Any]:
        return min(self.lengths, key=lambda length: abs(np.log(length["seconds"] / seconds)))

    def arrays(self) -> Arrays:
        results = np.frombuffer(json.dumps([self.size, self.lengths]).encode(), np.uint8)
        units = nest("units", stack_calibrations(self.units))
        return nest("cell", self.cell.arrays()) | units | {"results": results}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Validation":
        cell, units = Cell.from_arrays(unnest("cell", arrays)), unnest("units", arrays)
        return cls(cell, unstack_calibrations(units), *json.loads(arrays["results"].tobytes()))


def _unit_results(llrs: Floats, labels: Mask) -> dict[str, Any] | None:
    if not has_both_classes(labels):
        return None
    return {"cllr": cross_entropy(llrs, labels), "log10_bounds": log10_bounds(llrs, labels)}


def validate(trials: ScoredTrials, sex: str, by_counts: bool) -> Validation:
    """Fit as the recipe does, to the trials of one sex or of all."""
    rows = np.flatnonzero(trials.sex == sex) if sex else np.arange(len(trials.sex))
    known, scores, seconds = trials.known.subset(rows), trials.scores[rows], trials.seconds[rows]
    usable = (seconds > 0).all(axis=1)
    if not has_both_classes(known.labels[usable & (known.cuts == 0)]):
        raise OutsideValidationError(
            "the pack's reference speakers give no same-speaker or no different-speaker trials of "
            "this kind" + (f" (sex {sex})" if sex else "")
        )
    tokens = [trials.tokens(phone)[rows].astype(np.float32) for phone in range(scores.shape[1])]
    cells, held_out = fit_cells(cells_for("sum"), scores, seconds, known)
    units = fit_units(scores, seconds, tokens.__getitem__, known, by_counts)
    lengths = []
    for cut in np.unique(known.cuts):
        own = np.flatnonzero(usable & (known.cuts == cut))
        llrs, labels = held_out[own, 0], known.labels[own]
        if result := with_curves(llrs, labels):
            result["seconds"] = float(np.median(seconds[own, 1]))
            result["speakers"] = len(np.unique(known.speakers[own]))
            result["log10_bounds"] = log10_bounds(llrs, labels)
            result["misleading"] = misleading_rates(llrs, labels)
            result["units"] = []
            for calibration, column, amounts in zip(units, scores.T, tokens, strict=True):
                has = own[(amounts[own] > 0).all(axis=1)]
                result["units"].append(
                    _unit_results(calibration(column[has], amounts[has]), known.labels[has])
                )
            lengths.append(result)
    return Validation(cells["sum"], units, trials.size, lengths)


def restricted_seconds(statistics: Floats, reference: Reference, kept: Mask) -> Floats:
    """The length of ordinary speech that would hold as much of the kept Gaussians' sounds."""
    usual = reference.counts.sum(axis=0, dtype=np.float64)
    share = max(usual[kept].sum() / usual.sum(), 1e-6)
    return np.asarray(statistics[:, kept, 0].sum(axis=1) / (FRAMES_PER_SECOND * share))


def score_trials(
    scorer: UnitScorer, reference: Reference, size: int, phones: Mask | None
) -> ScoredTrials:
    """With `phones`, the reference sides lose all other sounds, as the case's recordings do."""
    statistics, amounts = reference.statistics(), reference.amounts.copy()
    if phones is not None:
        kept = scorer.gaussians(phones)
        statistics[:, ~kept] = 0
        amounts[:, 0] = restricted_seconds(statistics, reference, kept)
        amounts[:, 1:] *= phones
    models, pairs, known = reference_trials(reference, size)
    totals = np.array([amounts[model].sum(axis=0) for model in models])

    def paired(column: int) -> Floats:
        return paired_amounts(totals[:, column], amounts[:, column], pairs, symmetric=True)

    scores = score_reference(scorer, statistics, models, pairs, known.speakers)
    sex = reference.sex[pairs[:, 1]]
    return ScoredTrials(
        scores, paired(0), lambda phone: paired(1 + phone), known, sex, len(models[0])
    )


def validations(trials: ScoredTrials, by_counts: bool) -> Arrays:
    """What a pack stores for one enrolment size: for all its speakers, and for each sex."""
    arrays: Arrays = {}
    for sex in ("", "f", "m"):
        if not sex or has_both_classes(
            trials.known.labels[(trials.sex == sex) & (trials.known.cuts == 0)]
        ):
            arrays |= nest(f"{trials.size}{sex}", validate(trials, sex, by_counts).arrays())
    return arrays
