"""The calibration, bounds and measured performance of one kind of comparison."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from unitvox.arrays import Arrays, Floats, Ints, Map, Mask, in_blocks
from unitvox.casework.model import Model, Pairs, Samples
from unitvox.casework.reference import OWN, Reference
from unitvox.casework.trials import OTHERS, RECORDED, Trials, reference_trials
from unitvox.evaluation.assessment import figures, with_curves
from unitvox.evaluation.bounds import log10_bounds
from unitvox.evaluation.calibration import (
    HALF_SECONDS,
    HALF_TOKENS,
    Calibration,
    Measures,
    fit_calibration,
    stack_calibrations,
    unstack_calibrations,
)
from unitvox.evaluation.folds import sample, speaker_folds
from unitvox.evaluation.metrics import cross_entropy, has_both_classes, misleading_rates
from unitvox.formats.bundle import nest, unnest

_RIDGE = 0.02  # on the measures' weights, over the number of speakers
_PHONE_TRIALS = 2500  # of each class, for a phone's own calibration
_SAMPLES = 192  # made at once


class Weighed(NamedTuple):
    """Natural logs, with a row for each pair."""

    contributions: Floats  # (pairs, phones + 1) the last is that of the pauses
    offset: Floats
    total: Floats  # their sum, lifted by the calibration's floor

    @property
    def unfloored(self) -> Floats:
        return self.contributions.sum(axis=1) + self.offset


@dataclass(frozen=True)
class Calibrations:
    total: Calibration
    phones: list[Calibration]  # for each phone's own LR

    def weigh(self, pairs: Pairs) -> Weighed:
        slopes, offset = self.total.line(pairs.seconds, pairs.measures)
        total = self.total.weigh(pairs.shares.sum(axis=2), pairs.seconds, pairs.measures)
        return Weighed(np.einsum("ts,tsp->tp", slopes, pairs.shares), offset, total)

    def weigh_phones(self, pairs: Pairs) -> Floats:
        """Shape (pairs, phones). The conditions reach each phone through the total's offset."""
        offset = self.total.line(pairs.seconds, pairs.measures)[1][:, None]
        columns = enumerate(self.phones)
        return np.column_stack(
            [own.weigh(pairs.shares[..., k], pairs.tokens[:, k], offset) for k, own in columns]
        )


@dataclass(frozen=True)
class Validation:
    calibrations: Calibrations
    size: int  # known recordings in a trial
    lengths: list[dict[str, Any]]  # held-out results for each length of the shorter sample

    def nearest(self, seconds: float) -> dict[str, Any]:
        return min(self.lengths, key=lambda length: abs(np.log(length["seconds"] / seconds)))

    def arrays(self) -> Arrays:
        results = np.frombuffer(json.dumps([self.size, self.lengths]).encode(), np.uint8)
        phones = nest("units", stack_calibrations(self.calibrations.phones))
        return nest("cell", vars(self.calibrations.total)) | phones | {"results": results}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Validation:
        total = Calibration(**unnest("cell", arrays))
        calibrations = Calibrations(total, unstack_calibrations(unnest("units", arrays)))
        return cls(calibrations, *json.loads(arrays["results"].tobytes()))


class ScoredTrials(NamedTuple):
    trials: Trials
    pairs: Pairs


def _samples(
    model: Model, sides: Arrays, members: list[tuple[int, ...]], phones: Mask | None, each: Map
) -> Samples:
    """`Model.samples`, a few at a time: it would hold several copies of all their summaries."""

    def some(rows: slice) -> Arrays:
        own = model.samples(sides, members[rows], phones)
        arrays = nest("whole", own.whole) | {"amounts": own.amounts}
        for name, system in own.by_system.items():
            arrays |= nest(f"by_system/{name}", system)
        return arrays

    arrays = in_blocks(some, len(members), _SAMPLES, each)
    names = model.systems_for(phones is not None)
    by_system = {name: unnest(f"by_system/{name}", arrays) for name in names}
    return Samples(by_system, arrays["amounts"], unnest("whole", arrays))


def score_trials(
    model: Model,
    reference: Reference,
    sides: Arrays,
    size: int,
    sex: str,
    phones: Mask | None,
    each: Map = map,
) -> ScoredTrials | None:
    """None if there are none. `sides` is the reference's table of summaries."""
    trials = reference_trials(reference, size, sex)
    if not len(trials.pairs):
        return None
    groups = [*trials.models, *([row] for row in np.unique(trials.pairs[:, 1]).tolist())]
    # Samples that share sides then lie together.
    members = sorted({*map(tuple, groups)}, key=lambda rows: (reference.speaker[rows[0]], rows))
    position = {rows: k for k, rows in enumerate(members)}
    samples = _samples(model, sides, members, phones, each)
    known = np.array([position[tuple(rows)] for rows in trials.models])[trials.pairs[:, 0]]
    questioned = [position[row,] for row in trials.pairs[:, 1].tolist()]
    return ScoredTrials(trials, model.pair(samples, samples, np.column_stack([known, questioned])))


def _rows(pairs: Pairs, rows: Ints | Mask) -> Pairs:
    return Pairs._make(v[rows] if isinstance(v, np.ndarray) else v for v in pairs)


def _fit(scored: ScoredTrials, rows: Mask, speakers: int, by_counts: bool) -> Calibrations:
    (_, _, labels, _, weights), pairs = scored
    own = _rows(pairs, rows)
    measures = Measures(own.measures, own.in_slope, _RIDGE / speakers)
    scores = own.shares.sum(axis=2)
    total = fit_calibration(
        scores, own.seconds, labels[rows], HALF_SECONDS, True, measures, weights[rows]
    )
    few = sample(rows, labels, _PHONE_TRIALS)
    own, half = _rows(pairs, few), HALF_TOKENS if by_counts else None
    offset = Measures(total.line(own.seconds, own.measures)[1][:, None], 0, _RIDGE / speakers)
    phones = [
        fit_calibration(
            own.shares[..., k], own.tokens[:, k], labels[few], half, False, offset, weights[few]
        )
        for k in range(own.tokens.shape[1])
    ]
    return Calibrations(total, phones)


def _bounds(llrs: Floats, labels: Mask, sides: Ints) -> list[float]:
    """A bound is at most the number of distinct pairs of sides, however many takes each has."""
    codes = sides.min(axis=1) * (sides.max() + 1) + sides.max(axis=1)
    lowest, highest = (np.log10(len(np.unique(codes[kind])) + 1) for kind in (labels, ~labels))
    return np.clip(log10_bounds(llrs, labels), -lowest, highest).tolist()


def validate(
    scored: ScoredTrials, reference: Reference, by_counts: bool, each: Map = map
) -> Validation | None:
    """Every figure is of trials whose questioned speaker the calibrations never saw. None if the
    speakers are too few for that."""
    trials, pairs = scored
    labels, rows = trials.labels, trials.rows
    speakers, sides, cuts = reference.speaker[rows], reference.side[rows], reference.cut[rows]
    is_own = reference.population[rows[:, 1]] == OWN
    count = max(len(np.unique(speakers[is_own])), 1)
    llrs, phone_llrs = np.full(len(labels), np.nan), np.zeros(pairs.tokens.shape[:2])
    if not (folds := list(speaker_folds(speakers, labels))):
        return None
    fitted_on = [np.ones(len(labels), bool), *(fitting for fitting, _ in folds)]
    calibrations, *by_fold = each(lambda rows: _fit(scored, rows, count, by_counts), fitted_on)
    for fitted, (_, held) in zip(by_fold, folds, strict=True):
        unseen = _rows(pairs, held)
        llrs[held], phone_llrs[held] = fitted.weigh(unseen).total, fitted.weigh_phones(unseen)
    judged = ~np.isnan(llrs) & (pairs.seconds > 0).all(axis=1)
    shorter = np.where(cuts.all(axis=1), cuts.min(axis=1), cuts.max(axis=1))
    lengths = []
    for cut in np.unique(shorter):
        # Disguised and other speakers are in the bounds, but in no figure of accuracy.
        every = judged & (shorter == cut)
        own, recorded = every & is_own, every & (trials.kinds == RECORDED)
        if not (result := with_curves(llrs[own], labels[own])):
            continue
        result["seconds"] = float(np.median(pairs.seconds[own, 1]))
        result["speakers"] = len(np.unique(speakers[own]))
        result["log10_bounds"] = _bounds(llrs[every], labels[every], sides[every])
        result["misleading"] = misleading_rates(llrs[own], labels[own])
        result["as_recorded"] = figures(llrs[recorded], labels[recorded])
        result["other_speaker_trials"] = int((every & (trials.kinds == OTHERS)).sum())
        result["units"] = []
        for column, tokens in zip(phone_llrs.T, pairs.tokens.min(axis=2).T, strict=True):
            has = np.flatnonzero(own & (tokens > 0))
            result["units"].append(_phone_results(column[has], labels[has], sides[has]))
        lengths.append(result)
    return Validation(calibrations, len(trials.models[0]), lengths) if lengths else None


def _phone_results(llrs: Floats, labels: Mask, sides: Ints) -> dict[str, Any] | None:
    if not has_both_classes(labels):
        return None
    return {"cllr": cross_entropy(llrs, labels), "log10_bounds": _bounds(llrs, labels, sides)}
