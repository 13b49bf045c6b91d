"""Array types and small helpers that every layer shares."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]  # `map`, or a pool's

FRAMES_PER_SECOND = 100
LN10 = math.log(10)  # a natural log LR over this is a log10 LR


def groups(labels: Ints, count: int) -> list[Ints]:
    """For each label from 0 to `count` - 1, the positions that hold it, in order."""
    order = np.argsort(labels, kind="stable")
    edges = np.searchsorted(labels[order], np.arange(count + 1))
    return [order[edges[label] : edges[label + 1]] for label in range(count)]


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Concatenate arange(start, start + length) over all pairs."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def in_blocks(work: Callable[[slice], Arrays], count: int, size: int, each: Map = map) -> Arrays:
    """Join what `work` gives for each `size` of `count` rows, without holding any of it twice.
    The first block is done alone, so that threads find ready whatever it imports and caches."""
    whole: Arrays = {}

    def fill(first: int) -> None:
        for name, part in work(rows := slice(first, first + size)).items():
            if not first:
                whole[name] = np.empty((count, *part.shape[1:]), part.dtype)
            whole[name][rows] = part

    if count:
        fill(0)
    list(each(fill, range(size, count, size)))
    return whole
