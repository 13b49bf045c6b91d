"""The model pack of stage 7."""

from pathlib import Path

import numpy as np

from unitvox.arrays import Arrays
from unitvox.casework import quality
from unitvox.casework.pack import write_pack
from unitvox.casework.reference import (
    KNOWN,
    QUESTIONED,
    Person,
    as_columns,
    build_reference,
    choose_sides,
    reference_rows,
)
from unitvox.casework.validation import ScoredTrials, validations
from unitvox.evaluation.bounds import log10_bounds
from unitvox.evaluation.metrics import has_both_classes
from unitvox.formats.bundle import nest, read_bundle, write_bundle
from unitvox.formats.files import read_json
from unitvox.jobs.task import Task
from unitvox.phones.recogniser import read_weights
from unitvox.settings import PHONE_MODEL
from unitvox.systems.base import in_order
from unitvox.systems.units import UnitScorer
from unitvox.workers.calibrate import read_cells
from unitvox.workers.corpus import Corpus, View, read_inventory
from unitvox.workers.evidence import Evidence

_PATHS = ("ali_dir", "lat_dir", "phone_model", "phone_map")  # settings that a pack must not hold


def _scored(evidence: Evidence) -> ScoredTrials:
    (units, scores), sexes = evidence.raw_scores(), evidence.condition.sex
    sex = np.where(sexes[:, 0] == sexes[:, 1], sexes[:, 0], "")
    return ScoredTrials(
        scores,
        evidence.amounts(),
        lambda k: evidence.amounts(units[k]),
        evidence.labelled,
        sex,
        evidence.condition.size,
    )


def _trajectory_calibration(task: Task, evidence: Evidence, systems: list[str]) -> Arrays:
    units = read_bundle(task.exp / "unit_calibration" / "traj" / evidence.name / "final.npz")
    arrays, whole = (
        nest("units", units) | {"systems": np.array(systems)},
        slice(evidence.condition.listed),
    )
    for system in systems:
        folder = task.exp / "calibration" / system / evidence.name
        columns, cells = read_cells(folder)
        held_out = read_bundle(folder / "llrs.npz")["llrs"][whole, 0]
        own = {
            "columns": columns,
            "log10_bounds": log10_bounds(held_out, evidence.labelled.labels[whole]),
        }
        arrays |= nest(system, own | nest("cell", next(iter(cells.values())).arrays()))
    return arrays


def _scorer(task: Task) -> UnitScorer:
    return UnitScorer(read_bundle(task.exp / "background" / "units" / "final.npz"), task.settings)


def gather(task: Task) -> None:
    """The reference sides."""
    corpus, inventory, scorer = Corpus(task.exp, "dev"), read_inventory(task.exp), _scorer(task)
    people = {s: Person(e["speaker"], e["session"], e["sex"]) for s, e in corpus.sides.items()}
    rows = []
    for position, side in task.track(task.share(list(enumerate(choose_sides(people))))):
        whole = corpus.read("phones", View(side))
        views = [(view.cut, whole.window(*window)) for view, window in corpus.views(side).items()]
        own = reference_rows(views, people[side], KNOWN | QUESTIONED, scorer, inventory)
        rows += [row | {"position": position} for row in own]
    write_bundle(task.to_pass(".npz"), as_columns(rows))


def write(task: Task) -> None:
    settings, corpus, scorer = task.settings, Corpus(task.exp, "dev"), _scorer(task)
    shards = list(filter(None, map(read_bundle, task.passed(".npz"))))
    reference = build_reference({name: in_order(shards, name) for name in shards[0]})
    parts = {"units": scorer.background, "reference": reference.arrays(), "validation": {}}
    if others := [system for system in task.args["systems"] if system != "units"]:
        parts["trajectories"] = nest(
            "background", read_bundle(task.exp / "background/traj/final.npz")
        )
    # Of several conditions with one enrolment size, the longest stands for them.
    conditions = [Evidence(corpus, name, "units") for name in task.args["conditions"]]
    for size, evidence in {
        e.condition.size: e for e in sorted(conditions, key=lambda e: e.condition.listed)
    }.items():
        trials = _scored(evidence)
        if has_both_classes(
            trials.known.labels[(trials.seconds > 0).all(axis=1) & (trials.known.cuts == 0)]
        ):
            parts["validation"] |= validations(trials, settings.unit_calibration == "counts")
        if others:
            parts["trajectories"] |= nest(
                str(size), _trajectory_calibration(task, evidence, others)
            )
    built_in = hasattr(settings, "phone_model")
    if built_in:
        parts["recogniser"] = read_weights(Path(settings.phone_model or PHONE_MODEL))
    train = task.exp / "data" / "train"
    imported = {
        "features": (train / "feats.scp").exists(),
        "vad": (train / "vad.scp").exists(),
        "phones": not built_in,
    }
    measured = [
        q for path in sorted((task.exp / "quality").glob("*.json")) for q in read_json(path)
    ]
    limits = quality.limits_of(measured if task.args["measured"] else [])
    record = {
        "population": settings.population or "the speakers of the pack's development set",
        "sex": "",
        "origin": {kind: "imported" if flag else "built-in" for kind, flag in imported.items()},
        "settings": {name: value for name, value in vars(settings).items() if name not in _PATHS},
        "width": read_json(task.exp / "feats" / "train" / "width.json"),
        "limits": {"seconds": reference.least_seconds(), "known": limits, "questioned": limits},
        "inventory": read_json(task.exp / "units" / "inventory" / "inventory.json"),
    }
    write_pack(task.out, record, parts)
