"""Stages 5 and 6: speaker models, and raw scores for a condition's trials."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from unitvox.arrays import Floats, Ints, groups
from unitvox.formats.bundle import write_bundle
from unitvox.formats.store import Store, StoreWriter
from unitvox.jobs.task import Task
from unitvox.systems.registry import SOURCES
from unitvox.workers.background import load_scorer
from unitvox.workers.conditions import read_condition, read_models
from unitvox.workers.corpus import Corpus, View

_MODEL_BYTES = 768 << 20  # prepared models that a scoring job holds at once
_TESTS = 32  # read at once


class _Sides:
    """A set's sides as one system takes them."""

    def __init__(self, task: Task) -> None:
        self.name = task.args["source"]
        self.source, self.corpus = SOURCES[self.name], Corpus(task.exp, task.args["set"])
        self.scorer = load_scorer(task.exp, self.name, task.settings)

    def is_usable(self, view: View) -> bool:
        return self.corpus.is_usable(self.source.reads, view)

    def __getitem__(self, view: View) -> Any:
        return self.scorer.summarise(self.corpus.read(self.source.reads, view))


def enrol(task: Task) -> None:
    """A model with no usable side is not made; its trials get log LR 0."""
    sides = _Sides(task)
    listed = task.share(list(read_models(sides.corpus, task.args["enrolment"]).items()))
    usable = {name: list(filter(sides.is_usable, map(View, own))) for name, own in listed}
    names = [name for name in usable if usable[name]]
    samples = (map(sides.__getitem__, usable[name]) for name in task.track(names))
    with StoreWriter(task.out / str(task.number)) as store:
        for name, model in zip(names, sides.scorer.enrol(samples), strict=True):
            store.add("models", name, model)


def _blocks(sides: _Sides, store: Store, names: list[str]) -> Iterator[tuple[int, Floats]]:
    """Prepared models, stacked, each block with the position of its first."""
    first = 0
    while first < len(names):
        model = sides.scorer.prepare(store[names[first]])
        count = min(max(1, _MODEL_BYTES // model.nbytes), len(names) - first)
        block = np.empty((count, *model.shape), np.float32)
        for row in range(count):
            block[row] = sides.scorer.prepare(store[names[first + row]])
        yield first, block
        first += count
        del block


def score(task: Task) -> None:
    """Jobs share out the tests."""
    sides = _Sides(task)
    condition = read_condition(sides.corpus, task.args["condition"])
    store = Store(task.exp / task.args["models"], "models")
    own = np.zeros(len(condition.tests), bool)
    own[task.share(range(len(own)))] = True
    own &= np.array([sides.is_usable(view) for view in condition.tests])
    enrolled = np.array([name in store for name in condition.models])
    rows = np.flatnonzero(enrolled[condition.pairs[:, 0]] & own[condition.pairs[:, 1]])
    needed, model_of = np.unique(condition.pairs[rows, 0], return_inverse=True)
    names = [condition.models[model] for model in needed]
    scores = np.zeros((len(rows), len(sides.scorer.columns)), np.float32)
    for first, block in _blocks(sides, store, names):
        inside: Ints = np.flatnonzero((model_of >= first) & (model_of < first + len(block)))
        tests, test_of = np.unique(condition.pairs[rows[inside], 1], return_inverse=True)
        for chunk, at in enumerate(groups(test_of // _TESTS, -(-len(tests) // _TESTS))):
            task.report((first + len(block) * chunk * _TESTS / len(tests)) / len(names))
            samples = [sides[condition.tests[t]] for t in tests[chunk * _TESTS :][:_TESTS]]
            pairs = np.column_stack([model_of[inside[at]] - first, test_of[at] % _TESTS])
            scores[inside[at]] = sides.scorer.score(block, samples, pairs)
        del block
    arrays = {"columns": sides.scorer.columns, "rows": rows, "scores": scores}
    write_bundle(task.out / f"scores.{task.number}.npz", arrays)
