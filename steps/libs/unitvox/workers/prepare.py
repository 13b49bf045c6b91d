"""Stage 0: check the user's data, and store it in a regular form."""

from itertools import combinations
from pathlib import Path

import numpy as np

from unitvox.corpora.protocol import single_side_trials
from unitvox.corpora.validate import check_data, read_condition_files
from unitvox.errors import InputError, examples
from unitvox.formats.bundle import write_bundle
from unitvox.formats.datadir import SETS, read_data_dir, write_data_dir
from unitvox.formats.files import read_text, write_json, write_table, write_text
from unitvox.formats.trials import read_enrolments
from unitvox.jobs.task import Task


def data(task: Task) -> None:
    path, settings = Path(task.args["path"]), task.settings
    read = (
        read_data_dir(path, settings.import_feats)
        .with_channel(settings.channel)
        .with_absolute_paths()
    )
    check_data(path, read, run_pipes=False)
    write_data_dir(task.out, read)
    write_text(task.out / "num_sides", f"{len(read.sides)}\n")


def overlap(task: Task) -> None:
    speakers = {n: set(read_data_dir(task.exp / "data" / n).speakers.values()) for n in SETS}
    for first, second in combinations(SETS, 2):
        allowable = second == "dev"
        shared = sorted(speakers[first] & speakers[second])
        if shared and not (allowable and task.settings.allow_train_dev_overlap):
            raise InputError(
                f"{len(shared)} speakers are in the utt2spk of both {first} and {second}: "
                f"{examples(shared)}; keep each in one set"
                + (", or set --allow-train-dev-overlap true" if allowable else "")
            )


def size(task: Task) -> None:
    sides = int(read_text(task.exp / "data" / "train" / "num_sides"))
    if sides > task.args["most"]:
        raise InputError(
            f"train has {sides} sides, and the limit for {task.args['source']} is "
            f"{task.args['most']}; leave it and its fusions out of --systems, or take a subset"
        )


def enrolment(task: Task) -> None:
    sides = read_data_dir(task.exp / "data" / task.args["set"]).sides
    models = read_enrolments(Path(task.args["path"]), sides)
    write_json(task.out / "models.json", dict(sorted(models.items())))


def trials(task: Task) -> None:
    name, path = task.args["set"], Path(task.args["path"])
    read, where = read_data_dir(task.exp / "data" / name), str(path)
    if task.args["generate"]:
        where, path = f"{path.parent} has no trials*, and the list made for it", task.out / "trials"
        if not (made := single_side_trials(read)):
            raise InputError(f"{where} is empty: it needs several sides of one sex")
        write_table(path, made)
        print(f"  {name} has no trials*, so {len(made)} were made: {task.exp / task.output}/trials")
    listed = read_condition_files(path, read)
    labels = listed.labels
    if name == "dev" and (labels is None or labels.all() or not labels.any()):
        raise InputError(
            f"{where}: calibration needs trials labelled target, and others labelled nontarget"
        )
    arrays = {"enrolment": task.args["enrolment"]} | ({} if labels is None else {"labels": labels})
    columns = []
    for key, ids in (("models", listed.models), ("tests", listed.tests)):
        position = {id_: k for k, id_ in enumerate(sorted(set(ids)))}
        arrays[key] = list(position)
        columns.append(np.fromiter(map(position.get, ids), np.int32, len(ids)))
    write_bundle(task.out / "trials.npz", arrays | {"pairs": np.column_stack(columns)})
