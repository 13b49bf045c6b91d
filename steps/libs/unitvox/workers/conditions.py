"""A trial list as stage 0 stored it, followed by a sample of its trials with the test side cut."""

from dataclasses import dataclass

import numpy as np

from unitvox.arrays import Floats, Ints, Mask
from unitvox.evaluation.folds import sample
from unitvox.formats.bundle import read_bundle
from unitvox.formats.files import read_json
from unitvox.formats.trials import Trials
from unitvox.workers.corpus import Corpus, View

_CUT_TRIALS = 15_000  # of each class, for each length of cut


@dataclass(frozen=True)
class Condition:
    models: list[str]
    enrolment: list[list[str]]  # each model's sides
    tests: list[View]
    pairs: Ints  # (rows, 2) positions in models and tests
    labels: Mask | None
    listed: int  # the rows that are the user's trials; the cut ones follow
    speakers: Ints  # (rows, 2)
    sex: np.ndarray  # (rows, 2) m, f or empty

    @property
    def cuts(self) -> Floats:
        """Each row's length of cut; 0 for a whole side."""
        return np.array([view.cut for view in self.tests], np.float64)[self.pairs[:, 1]]

    @property
    def size(self) -> int:
        """The usual number of sides in a model."""
        return int(np.median([len(sides) for sides in self.enrolment]))

    def trials(self) -> Trials:
        names = [*self.models, *(view.side for view in self.tests if not view.cut)]
        return Trials(names, self.pairs[: self.listed] + np.array([0, len(self.models)]), None)


def read_models(corpus: Corpus, enrolment: str) -> dict[str, list[str]]:
    """The models of an enrolment list; with no list, every side is one."""
    if not enrolment:
        return {side: [side] for side in corpus.sides}
    return dict(read_json(corpus.exp / "protocol" / corpus.name / enrolment / "models.json"))


def read_condition(corpus: Corpus, name: str) -> Condition:
    stored = read_bundle(corpus.exp / "protocol" / corpus.name / name / "trials.npz")
    models, sides, labels = (
        stored["models"].tolist(),
        stored["tests"].tolist(),
        stored.get("labels"),
    )
    tests, pairs, listed = list(map(View, sides)), stored["pairs"], len(stored["pairs"])
    cuts = sorted({view.cut for side in sides for view in corpus.views(side) if view.cut})
    for cut in cuts if labels is not None else []:
        assert labels is not None
        has_cut = np.array([View(side, cut) in corpus.views(side) for side in sides])
        rows = sample(has_cut[pairs[:listed, 1]], labels[:listed], _CUT_TRIALS)
        position = len(tests) + np.cumsum(has_cut) - 1
        tests += [View(side, cut) for side, has in zip(sides, has_cut, strict=True) if has]
        pairs = np.vstack([pairs, np.column_stack([pairs[rows, 0], position[pairs[rows, 1]]])])
        labels = np.append(labels, labels[rows])
    lists = read_models(corpus, str(stored["enrolment"]))
    enrolment = [lists[model] for model in models]
    entries = [
        corpus.sides[side] for side in (*(e[0] for e in enrolment), *(t.side for t in tests))
    ]
    rows = pairs + np.array([0, len(models)])
    speakers = np.unique([entry["speaker"] for entry in entries], return_inverse=True)[1][rows]
    sex = np.array([entry["sex"] for entry in entries], "U1")[rows]
    return Condition(models, enrolment, tests, pairs, labels, listed, speakers, sex)
