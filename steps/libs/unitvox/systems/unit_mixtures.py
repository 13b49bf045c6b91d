"""Training passes that fit one small mixture to each unit's rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from unitvox.arrays import Arrays, Floats, Ints, groups
from unitvox.systems.base import Shard, in_order, thinned
from unitvox.systems.mixture import Mixture, fit_mixture, stack, unstack

_ITERATIONS = 8


def sample_rows(
    shard: Shard[Any], rows_of: Callable[[Any], tuple[Ints, Floats]], share: Floats
) -> Arrays:
    """`rows_of` gives a side's rows, and each one's mixture; `share` says how many to keep."""
    owners, parts, positions = [], [], []
    for position, side in shard.sides():
        owner, rows = rows_of(side)
        kept = thinned(len(owner), share[owner], position)
        owners.append(owner[kept])
        parts.append(rows[kept])
        positions.append(np.full(len(kept), position))
    named: dict[str, Any] = {"owner": owners, "rows": parts, "position": positions}
    return {name: np.concatenate(arrays) for name, arrays in named.items()} if parts else {}


def fit_mixtures(shard: Shard[Any], sizes: Ints) -> Arrays:
    """Jobs share out the mixtures here, not the sides."""
    own = np.arange(shard.index, len(sizes), shard.count)
    if not len(own):
        return {}
    parts = []
    for part in filter(None, shard.passed()):
        kept = np.isin(part["owner"], own)
        parts.append({name: array[kept] for name, array in part.items()})
    rows, rows_of = in_order(parts, "rows"), groups(in_order(parts, "owner"), len(sizes))
    # A unit that only unusable sides hold still needs a mixture: a standard normal one.
    neutral = np.outer([-1, 1], np.ones(rows.shape[1])).astype(np.float32)
    mixtures = [
        fit_mixture(
            rows[rows_of[k]] if len(rows_of[k]) > 1 else neutral, int(sizes[k]), _ITERATIONS
        )
        for k in own
    ]
    return stack(mixtures) | {"numbers": own}


def collect_mixtures(shard: Shard[Any]) -> list[Mixture]:
    found: dict[int, Mixture] = {}
    for part in filter(None, shard.passed()):
        found |= zip(part["numbers"].tolist(), unstack(part), strict=True)
    return [found[number] for number in sorted(found)]
