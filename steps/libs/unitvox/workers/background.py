"""Stage 4: one job's part in one training pass of a system."""

import importlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from unitvox.errors import InputError
from unitvox.formats.bundle import read_bundle, write_bundle
from unitvox.jobs.task import Task
from unitvox.settings import Settings
from unitvox.systems.base import Scorer, Shard, TrainingSide, make_scorer
from unitvox.systems.registry import SOURCES
from unitvox.workers.corpus import Corpus, View, read_inventory


def train(task: Task) -> None:
    source, corpus = SOURCES[task.args["source"]], Corpus(task.exp, "train")
    views = [view for view in map(View, corpus.sides) if corpus.is_usable(source.reads, view)]
    if len(views) < 2:
        raise InputError(f"train has {len(views)} sides with speech and phones; it needs several")

    def sides() -> Iterator[TrainingSide[Any]]:
        for position in task.track(task.share(range(len(views)))):
            yield TrainingSide(position, corpus.read(source.reads, views[position]))

    inventory = read_inventory(task.exp) if source.by_unit else None
    shard = Shard(
        settings=task.settings,
        sides=sides,
        passed=lambda: map(read_bundle, task.passed(".npz")),
        index=task.index,
        count=task.count,
        units=inventory.units if inventory else [],
        phones=len(inventory.phones) if inventory else 0,
        amounts=np.array([corpus.amounts(source.reads)[view] for view in views], np.float64),
        speakers=np.unique([corpus.sides[v.side]["speaker"] for v in views], return_inverse=True)[
            1
        ],
    )
    module = importlib.import_module(f"unitvox.systems.{source.module}")
    result = getattr(module, task.args["pass"])(shard)
    write_bundle(task.out / "final.npz" if task.args["last"] else task.to_pass(".npz"), result)


def load_scorer(exp: Path, name: str, settings: Settings) -> Scorer[Any]:
    return make_scorer(name, read_bundle(exp / "background" / name / "final.npz"), settings)
