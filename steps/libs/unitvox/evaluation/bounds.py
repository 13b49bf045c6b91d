"""Empirical lower and upper bounds on likelihood ratios (Vergeer et al. 2016)."""

import math

import numpy as np

from unitvox.arrays import Floats, Mask


def _upper_bound(wanted: Floats, others: Floats) -> float:
    """The first log threshold above 0 at which deciding by the LRs costs more than LR 1 does.

    At threshold t, always rejecting costs 1, and the system costs Pmiss + exp(t) * Pfa. Each class
    gains one trial that misleads at every threshold.
    """
    wanted, others = np.sort(wanted), np.sort(others)
    starts = np.unique(np.concatenate([[0.0], wanted[wanted > 0], others[others > 0]]))
    hit = (len(wanted) - np.searchsorted(wanted, starts, "right")) / (len(wanted) + 1)
    false_alarm = (len(others) - np.searchsorted(others, starts, "right") + 1) / (len(others) + 1)
    # The rates are constant from one start to the next, where the cost passes 1 at this threshold.
    with np.errstate(divide="ignore"):
        crossing = np.log(hit / false_alarm)
    first = np.argmax(crossing < np.append(starts[1:], np.inf))
    return float(max(starts[first], crossing[first]))


def empirical_bounds(llrs: Floats, labels: Mask) -> tuple[float, float]:
    """The lowest and the highest natural-log LR that these validation trials support."""
    targets, nontargets = llrs[labels], llrs[~labels]
    return 0.0 - _upper_bound(-nontargets, -targets), _upper_bound(targets, nontargets)


def log10_bounds(llrs: Floats, labels: Mask) -> list[float]:
    return [bound / math.log(10) for bound in empirical_bounds(llrs, labels)]
