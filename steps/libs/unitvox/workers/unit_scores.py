"""Stage 7: a calibrated log LR for every unit and trial."""

from pathlib import Path

import numpy as np

from unitvox.arrays import Floats
from unitvox.evaluation.calibration import (
    stack_calibrations,
    unstack_calibrations,
)
from unitvox.evaluation.combination import fit_units
from unitvox.formats.bundle import read_bundle, write_bundle
from unitvox.jobs.task import Task
from unitvox.workers.evidence import Evidence


def fit(task: Task) -> None:
    evidence = Evidence.of(task)
    units, scores = evidence.raw_scores()
    by_counts = task.settings.unit_calibration == "counts"
    calibrations = fit_units(
        scores,
        evidence.amounts(),
        lambda k: evidence.amounts(units[k]),
        evidence.labelled,
        by_counts,
    )
    write_bundle(task.out / "final.npz", stack_calibrations(calibrations))


def apply(task: Task) -> None:
    evidence = Evidence.of(task)
    units, scores = evidence.raw_scores()
    calibrations = unstack_calibrations(read_bundle(task.exp / task.args["fitted"] / "final.npz"))
    for column, unit in enumerate(task.track(units)):
        scores[:, column] = calibrations[column](scores[:, column], evidence.amounts(unit))
    condition = evidence.condition
    arrays = {"units": units, "llrs": scores, "listed": condition.listed, "pairs": condition.pairs}
    names = {"models": condition.models, "tests": [view.side for view in condition.tests]}
    write_bundle(task.out / "llrs.npz", arrays | names)


def read_unit_scores(folder: Path) -> tuple[list[str], Floats]:
    stored = read_bundle(folder / "llrs.npz")
    return stored["units"].tolist(), np.asarray(stored["llrs"])
