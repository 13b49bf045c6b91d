"""Scores to log likelihood ratios, with a slope and an offset that follow the amount of speech."""

from dataclasses import dataclass

import numpy as np

from unitvox.arrays import Arrays, Floats, Ints, Mask
from unitvox.evaluation.logistic import fit_floored, fit_logistic, floored
from unitvox.evaluation.metrics import has_both_classes

# The amounts at which a sample counts as half reliable: enrolment, then test.
HALF_SECONDS = (10.0, 10.0)
HALF_TOKENS = (5.0, 5.0)
_RIDGE = np.array([1e-6, 1e-4, 1e-4, 0, 1e-4, 1e-4])


@dataclass(frozen=True)
class Calibration:
    """log LR = slope * score + offset, above a floor. Both are linear in the two samples'
    reliabilities, amount / (amount + half). Amounts are (trials, 2); zero means no evidence."""

    slope: Floats  # (3,) the constant, then the weights of the reliabilities
    offset: Floats
    half: Floats  # (2,)
    least: Floats  # (2,) the smallest amounts that it was fitted on
    most: Floats
    limits: Floats  # (2,) the lowest and highest log LR that so many trials can support
    floor: Floats  # the share of targets that score like nontargets; no LR is below it

    def _terms(self, amounts: Floats) -> Floats:
        seen = np.clip(amounts, self.least, self.most)
        return np.column_stack([np.ones(len(seen)), seen / (seen + self.half)])

    def parts(self, scores: Floats, amounts: Floats) -> tuple[Floats, Floats]:
        """Each trial's slope and offset."""
        terms = self._terms(amounts)
        # Evidence is taken to fall in proportion below the amounts that were seen.
        shrink = np.minimum(amounts / self.least, 1).prod(axis=1)
        slope, offset = shrink * np.maximum(terms @ self.slope, 0), shrink * (terms @ self.offset)
        offset[slope == 0] = 0
        llrs = slope * scores + offset
        # The floor and the limits scale both, so that the parts of a score keep their proportions.
        bent = np.clip(floored(np.nan_to_num(llrs), self.floor), *self.limits)
        scale = np.divide(bent, llrs, out=np.ones(len(llrs)), where=np.abs(llrs) > 1e-9)
        return slope * scale, offset * scale

    def __call__(self, scores: Floats, amounts: Floats) -> Floats:
        slope, offset = self.parts(scores, amounts)
        return slope * scores + offset + 0.0  # adding zero turns -0.0 into 0.0


def fit_calibration(
    scores: Floats,
    amounts: Floats,
    labels: Mask,
    half: tuple[float, float] | None,
    floor: bool = False,
) -> Calibration:
    """With `half` None, amounts are ignored: plain linear logistic regression.

    Without trials of both classes, the result answers log LR 0 to everything.
    """
    present = (amounts > 0).all(axis=1)
    scores, amounts, labels = scores[present].astype(np.float64), amounts[present], labels[present]
    halves, tiny = np.array(half or (1.0, 1.0)), np.full(2, 1e-9)
    if not has_both_classes(labels) or scores.std() == 0:
        return Calibration(
            np.zeros(3), np.zeros(3), halves, tiny, tiny, np.array([-1.0, 1.0]), np.zeros(())
        )
    least, most = (amounts.min(axis=0), amounts.max(axis=0)) if half else (tiny, tiny)
    seen = np.clip(amounts, least, most)
    reliability = seen / (seen + halves)
    centre, mean, spread = reliability.mean(axis=0), scores.mean(), scores.std()
    terms = np.column_stack([np.ones(len(seen)), reliability - centre])
    design = np.hstack([terms * ((scores - mean) / spread)[:, None], terms])
    fitted, share = (
        fit_floored(design, labels, _RIDGE)
        if floor
        else (fit_logistic(design, labels, _RIDGE), 0.0)
    )
    slope, offset = fitted.reshape(2, 3)
    slope /= spread
    offset -= slope * mean
    for weights in (slope, offset):
        weights[0] -= weights[1:] @ centre
    limits = np.array([-np.log(labels.sum() + 1), np.log((~labels).sum() + 1)])
    return Calibration(slope, offset, halves, least, most, limits, np.array(share))


def paired_amounts(models: Floats, tests: Floats, pairs: Ints, symmetric: bool) -> Floats:
    """Shape (trials, 2). For a symmetric score the smaller amount goes last, so that a short
    enrolment is calibrated by the short tests."""
    first, second = models[pairs[:, 0]].astype(np.float64), tests[pairs[:, 1]].astype(np.float64)
    if symmetric:
        first, second = np.maximum(first, second), np.minimum(first, second)
    return np.column_stack([first, second])


def stack_calibrations(calibrations: list[Calibration]) -> Arrays:
    return {name: np.array([vars(c)[name] for c in calibrations]) for name in vars(calibrations[0])}


def unstack_calibrations(arrays: Arrays) -> list[Calibration]:
    rows = range(len(arrays["slope"]))
    return [Calibration(**{name: array[row] for name, array in arrays.items()}) for row in rows]
