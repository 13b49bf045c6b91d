"""Speaker models, and raw scores for trials."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from unitvox.arrays import Floats, Ints, groups
from unitvox.dirs.conditions import Condition, condition_names, read_condition, read_enrolment
from unitvox.dirs.features import Features, View
from unitvox.dirs.samples import Samples
from unitvox.dirs.scores import write_columns
from unitvox.errors import InputError
from unitvox.formats.bundle import read_bundle
from unitvox.formats.step_dir import input_of, read_note
from unitvox.formats.store import ArchiveFolder, Table
from unitvox.jobs.progress import phases, report, track
from unitvox.jobs.sharing import Part
from unitvox.settings import Settings
from unitvox.systems.base import make_scorer
from unitvox.systems.registry import backend_named

_MODEL_BYTES = 768 << 20  # prepared models that a scoring job holds at once
_TESTS = 32  # read at once


class _Sides:
    """A set's sides as one back end takes them."""

    def __init__(self, settings: Settings, background: Path, samples: Path) -> None:
        name = read_note(background, "backend")
        self.samples = Samples(samples).require(backend_named(name).reads, name)
        self.features: Features = self.samples.features
        if self.samples.kind == "1best":
            settings = Settings(vars(settings) | {"acoustic_scales": []})
        self.scorer = make_scorer(name, read_bundle(background / "final.npz"), settings)
        width = int(read_note(background, "width", str(self.features.width)))
        if width != self.features.width:
            raise InputError(
                f"the features of {self.features.folder} have {self.features.width} coefficients, "
                f"and those of {background} {width}; make all sets with one front end"
            )

    def __getitem__(self, view: View) -> Any:
        return self.scorer.summarise(self.samples[view])


def enrol(
    settings: Settings, part: Part, background: Path, samples: Path, enrolments: Path, out: Path
) -> None:
    """Make the models of each list `model side...` in the folder ENROLMENTS, in OUT/LIST/N.

    A model with no usable side is not made, and its trials get log LR 0.
    """
    sides = _Sides(settings, background, samples)
    lists = {path.name: read_enrolment(path, sides.features) for path in enrolments.glob("[!.]*")}
    usable = {
        (name, model): views
        for name in sorted(lists)
        for model, own in part.of(list(lists[name].items()))
        if (views := list(filter(sides.samples.is_usable, map(View, own))))
    }
    for name in phases(sorted(lists)):
        models = [model for listed, model in usable if listed == name]
        summaries = (map(sides.__getitem__, usable[name, model]) for model in track(models))
        with ArchiveFolder(out / name / str(part.number)) as archives:
            for model, enrolled in zip(models, sides.scorer.enrol(summaries), strict=True):
                for archive, entry in sides.scorer.to_archives(enrolled).items():
                    archives.add(archive, model, entry)


def _blocks(
    sides: _Sides, tables: dict[str, Table], names: list[str]
) -> Iterator[tuple[int, Floats]]:
    """Prepared models, stacked, each block with the position of its first."""

    def prepared(name: str) -> Floats:
        entries = {archive: table[name] for archive, table in tables.items()}
        return sides.scorer.prepare(sides.scorer.from_archives(entries))

    first = 0
    while first < len(names):
        model = prepared(names[first])
        count = min(max(1, _MODEL_BYTES // model.nbytes), len(names) - first)
        block = np.empty((count, *model.shape), np.float32)
        for row in range(count):
            block[row] = prepared(names[first + row])
        yield first, block
        first += count
        del block


def _score_condition(sides: _Sides, models: Path, condition: Condition, tests: Ints) -> Floats:
    """Shape (trials, columns), with zeros but for the usable ones among these tests."""
    tables = {path.stem: Table.of_scp(path) for path in models.glob("*.scp")}
    wanted = np.zeros(len(condition.tests), bool)
    wanted[tests] = [sides.samples.is_usable(condition.tests[test]) for test in tests]
    enrolled = np.array([name in tables.get("models", ()) for name in condition.models])
    rows = np.flatnonzero(enrolled[condition.pairs[:, 0]] & wanted[condition.pairs[:, 1]])
    needed, model_of = np.unique(condition.pairs[rows, 0], return_inverse=True)
    names = [condition.models[model] for model in needed]
    scores = np.zeros((len(condition.pairs), len(sides.scorer.columns)), np.float32)
    for first, block in _blocks(sides, tables, names):
        inside: Ints = np.flatnonzero((model_of >= first) & (model_of < first + len(block)))
        used, test_of = np.unique(condition.pairs[rows[inside], 1], return_inverse=True)
        for chunk, at in enumerate(groups(test_of // _TESTS, -(-len(used) // _TESTS))):
            report((first + len(block) * chunk * _TESTS / len(used)) / len(names))
            summaries = [sides[condition.tests[t]] for t in used[chunk * _TESTS :][:_TESTS]]
            pairs = np.column_stack([model_of[inside[at]] - first, test_of[at] % _TESTS])
            scores[rows[inside[at]]] = sides.scorer.score(block, summaries, pairs)
        del block
    return scores


def _require_models(sides: _Sides, speakers: Path, condition: Condition) -> None:
    """Trials of a model that is missing get a score of 0, which is right only for a silent one."""
    enrolled = input_of(speakers, "enrolments") / condition.enrolment_name
    listed = read_enrolment(enrolled, sides.features) if enrolled.exists() else {}
    pairs = zip(condition.models, condition.enrolment, strict=True)
    if missing := [model for model, own in pairs if listed.get(model) != own]:
        raise InputError(f"{speakers} lacks the model {missing[0]} of {condition.name}; enrol it")


def score_trials(
    settings: Settings, part: Part, speakers: Path, samples: Path, trials: Path, out: Path
) -> None:
    """Score each condition of the directory TRIALS, into OUT/CONDITION/N. --part takes tests."""
    sides = _Sides(settings, input_of(speakers, "background"), samples)
    for name in phases(condition_names(trials)):
        condition = read_condition(trials, name, sides.features)
        _require_models(sides, speakers, condition)
        tests = np.array(part.of(range(len(condition.tests))), int)
        scores = _score_condition(sides, speakers / condition.enrolment_name, condition, tests)
        condition.write_table(out / name / str(part.number), "scores", scores, tests)
        if part.number == 1:
            write_columns(out / name, sides.scorer.columns)
