"""Logistic regression with equal class weights, so that its output is a log likelihood ratio."""

import numpy as np

from unitvox.arrays import Floats, Mask
from unitvox.evaluation.metrics import softplus

_MAX_STEPS = 50
_TOLERANCE = 1e-10


def soft_labels(labels: Mask) -> tuple[Floats, Floats]:
    """Each trial's target probability and weight.

    One trial's worth of each class is taken to be mislabelled. That keeps the solution finite when
    the classes separate perfectly, and fades as trials are added.
    """
    count = np.where(labels, labels.sum(), (~labels).sum())
    doubt = 1 / (count + 2)
    return np.where(labels, 1 - doubt, doubt), 0.5 / count


def fit_logistic(
    design: Floats, labels: Mask, ridge: Floats, start: Floats | None = None
) -> Floats:
    """Minimise Cllr in nats plus sum(ridge * w**2) / 2, by Newton steps with halving."""
    truth, weight = soft_labels(labels)
    columns = np.ascontiguousarray(design.T, np.float64)
    narrow = columns.astype(np.float32)  # the curvature only steers, so it can be rough

    def loss(weights: Floats, scores: Floats) -> float:
        return float(weight @ (softplus(scores) - truth * scores) + ridge @ weights**2 / 2)

    weights = np.zeros(len(columns)) if start is None else start
    scores = weights @ columns
    value = loss(weights, scores)
    for _ in range(_MAX_STEPS):
        chance = 0.5 + 0.5 * np.tanh(scores / 2)
        gradient = columns @ (weight * (chance - truth)) + ridge * weights
        scaled = narrow * np.sqrt(weight * chance * (1 - chance)).astype(np.float32)
        curvature = (scaled @ scaled.T).astype(np.float64)
        damping = ridge + 1e-6 * curvature.diagonal() + 1e-12
        step = np.linalg.solve(curvature + np.diag(damping), gradient)
        if step @ gradient < _TOLERANCE:
            return np.asarray(weights - step)
        change = step @ columns
        for size in 0.5 ** np.arange(20):
            if (lower := loss(weights - size * step, scores - size * change)) < value:
                break
        weights, scores, value = weights - size * step, scores - size * change, lower
    return weights
