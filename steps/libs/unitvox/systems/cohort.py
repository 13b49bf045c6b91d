"""Cosine scores with adaptive s-norm, split exactly over the stretches of the vectors.

A normalised row holds a unit vector; each stretch's mean product with the closest of the cohort;
whether the side has that stretch; and one over the spread of those closest scores.
"""

import numpy as np

from unitvox.arrays import Floats, Ints, Mask
from unitvox.systems.base import pair_products

_CLOSEST = 150
_BLOCK = 256


def unit_length(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-20))


def normalised_rows(vectors: Floats, present: Mask, cohort: Floats | None, edges: Ints) -> Floats:
    """Stretch k of a vector runs from edges[k] to edges[k + 1]. With no cohort, scores are plain
    cosines."""
    means, scales = np.zeros(present.shape), np.ones((len(vectors), 1))
    for first in range(0, len(vectors), _BLOCK) if cohort is not None else []:
        assert cohort is not None
        rows, count = slice(first, first + _BLOCK), min(_CLOSEST, max(len(cohort) // 2, 2))
        scores = vectors[rows] @ cohort.T
        # The last few fade out, so that a tiny change of the scores cannot swap a whole member.
        ranked = -np.sort(-scores, axis=1)
        full, none = (
            ranked[:, [count * 9 // 10]],
            ranked[:, [min(count * 11 // 10, len(cohort) - 1)]],
        )
        weights = np.where(
            scores >= full, 1, np.clip((scores - none) / (full - none + 1e-12), 0, 1)
        )
        weights = (weights / weights.sum(axis=1, keepdims=True)).astype(cohort.dtype)
        means[rows] = np.add.reduceat(vectors[rows] * (weights @ cohort), edges[:-1], axis=1)
        spread = (weights * (scores - means[rows].sum(axis=1, keepdims=True)) ** 2).sum(axis=1)
        scales[rows, 0] = 1 / np.sqrt(spread + 1e-8)
    return np.hstack([vectors, means, present, scales], dtype=np.float32)


def contributions(models: Floats, tests: Floats, pairs: Ints, edges: Ints) -> Floats:
    """Shape (pairs, stretches), from normalised rows. A stretch that a side lacks gives 0."""
    spans = np.column_stack([edges[:-1], edges[:-1], np.diff(edges)]).astype(np.int64)
    products, count = pair_products(models, tests, pairs, spans), len(spans)
    tails = models[:, edges[-1] :][pairs[:, 0]], tests[:, edges[-1] :][pairs[:, 1]]
    both = tails[0][:, count:-1] * tails[1][:, count:-1]
    return np.asarray(sum((products - tail[:, :count]) * tail[:, -1:] for tail in tails) * both / 2)


def normalised_cosines(models: Floats, tests: Floats, pairs: Ints, cohort: Floats | None) -> Floats:
    edges = np.array([0, models.shape[1]])
    rows = (normalised_rows(v, np.ones((len(v), 1), bool), cohort, edges) for v in (models, tests))
    return contributions(next(rows), next(rows), pairs, edges)[:, 0]
