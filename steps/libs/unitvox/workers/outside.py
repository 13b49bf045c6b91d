"""Stage 7: raw scores of an outside system, from its score files or its embeddings."""

from pathlib import Path

import numpy as np

from unitvox.arrays import Floats
from unitvox.errors import InputError, examples, located
from unitvox.formats.archive import read_archive, read_location
from unitvox.formats.bundle import write_bundle
from unitvox.formats.files import read_map
from unitvox.formats.trials import read_scores
from unitvox.jobs.task import Task
from unitvox.systems.cohort import normalised_cosines, unit_length
from unitvox.workers.conditions import Condition, read_condition
from unitvox.workers.corpus import Corpus, View

_NOT_EMBEDDINGS = ("spk_", "wav.", "feats.", "vad.")  # Kaldi leaves speaker means beside them


def _read_embeddings(folder: Path) -> dict[str, Floats]:
    """Archives first: their scp files may point to where the archives used to be."""
    files = [p for p in sorted(folder.glob("*")) if not p.name.startswith(_NOT_EMBEDDINGS)]
    if archives := [path for path in files if path.suffix == ".ark"]:
        return {key: value for path in archives for key, value in read_archive(path)}
    tables = (read_map(p, "id archive:offset", True) for p in files if p.suffix == ".scp")
    return {key: read_location(place) for table in tables for key, place in table.items()}


def _by_side(corpus: Corpus, folder: Path, sides: set[str]) -> dict[str, Floats]:
    """A side's own embedding, or the mean of its utterances' by their length. Sides with too
    little speech need none."""
    stored, found = _read_embeddings(folder), {}
    if len({value.size for value in stored.values()}) > 1 or not all(
        np.isfinite(value).all() for value in stored.values()
    ):
        raise InputError(f"{folder}: embeddings must be finite vectors of one length")
    for side in sides:
        frames = corpus.sides[side]["frames"]
        if keys := [side] if side in stored else [utt for utt in frames if utt in stored]:
            weights = [frames.get(key, 0) + 1 for key in keys]
            found[side] = np.average([stored[key].ravel() for key in keys], 0, weights)
    if missing := [s for s in sorted(sides - set(found)) if corpus.is_usable("frames", View(s))]:
        raise InputError(
            f"{folder} has no embedding for {len(missing)} sides ({examples(missing)}); give an "
            "archive keyed by side or utterance, or a score file named as the trial list is"
        )
    return found


def _embedding_scores(corpus: Corpus, root: Path, condition: Condition) -> Floats:
    """Cosines. With embeddings for train, they are centred on those and normalised by them."""
    pairs = condition.pairs[: condition.listed]
    tests = [view.side for view in condition.tests if not view.cut]
    found = _by_side(
        corpus, root / corpus.name, {*tests, *(s for e in condition.enrolment for s in e)}
    )
    centre = 0 * next(iter(found.values()), np.zeros(1))
    cohort = None
    if (root / "train").is_dir():
        train = Corpus(corpus.exp, "train")
        cohort = np.array(
            [v for _, v in sorted(_by_side(train, root / "train", set(train.sides)).items())]
        )
        if cohort.shape[1:] != centre.shape:
            raise InputError(f"the embeddings of train and of {corpus.name} differ in length")
        centre = cohort.mean(axis=0)
        cohort = unit_length(cohort - centre)

    def pooled(sides: list[str]) -> Floats:
        return unit_length(
            unit_length(np.array([found.get(s, centre) for s in sides]) - centre).sum(axis=0)
        )

    models = np.array([pooled(sides) for sides in condition.enrolment])
    return normalised_cosines(models, np.array([pooled([side]) for side in tests]), pairs, cohort)


def score(task: Task) -> None:
    corpus, root = Corpus(task.exp, task.args["set"]), Path(task.args["path"])
    condition = read_condition(corpus, task.args["condition"])
    scores = np.full((len(condition.pairs), 1), np.nan, np.float32)  # it has not seen the cuts
    with located(f"--outside {task.args['source']}"):
        if (path := root / corpus.name / task.args["condition"]).is_file():
            listed = read_scores(path, condition.trials())
            if not np.isfinite(listed).all():
                raise InputError(f"{path} has infinite scores, which cannot be calibrated")
        else:
            listed = _embedding_scores(corpus, root, condition)
    scores[: condition.listed, 0] = listed
    arrays = {"columns": [task.args["source"]], "rows": np.arange(len(scores)), "scores": scores}
    write_bundle(task.out / "scores.1.npz", arrays)
