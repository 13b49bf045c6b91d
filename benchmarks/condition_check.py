"""What local/check_conditions.sh runs: a pack's LRs on speakers it has not seen, by condition."""

import shutil
import tempfile
from collections import Counter
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import soundfile
from joblib import Parallel, delayed

from benchmarks.conditions import CONDITIONS, Change
from unitvox.arrays import LN10, Floats, Mask
from unitvox.casework.batch import compare_many
from unitvox.casework.building import people_of
from unitvox.casework.pack import Pack
from unitvox.casework.recording import Recording, examine
from unitvox.casework.regions import EVERY_LABEL
from unitvox.casework.summaries import NamedSide
from unitvox.casework.takes import Person, across_sessions, by_speaker
from unitvox.errors import InputError, examples
from unitvox.evaluation.metrics import evaluate, has_both_classes
from unitvox.formats.audio import FULL_SCALE, read_side
from unitvox.formats.datadir import DataDir, read_data_dir
from unitvox.formats.tables import aligned

COLUMNS = "condition made_by ordinary unseen targets nontargets answered eer cllr >10 >100 >1000"
_RATE, _CROWD, _CROWD_SECONDS = 16000, 12, 40


def _samples(data: DataDir, side: str, rate: int) -> Floats:
    return np.concatenate(list(read_side(data.sides[side], data.audio, rate))) / FULL_SCALE


def _write_crowd(data: DataDir, path: Path) -> None:
    speakers = list(by_speaker(people_of(data)).values())[:_CROWD]
    voices = (_samples(data, sides[0], _RATE) for sides in speakers)
    crowd = np.sum([np.resize(v / v.std(), _CROWD_SECONDS * _RATE) for v in voices], axis=0)
    soundfile.write(path, crowd * 0.08 / crowd.std(), _RATE)


def _analysed(pack: Pack, path: Path, change: Change | None, speaker: str | None) -> NamedSide:
    with tempfile.TemporaryDirectory() as scratch:
        changed = Path(scratch, "changed.wav") if change else path
        if change:
            change(path, changed, path.parents[1] / "crowd.wav")
        analysed = examine(Recording(changed, speaker=speaker), pack)
        return NamedSide(path.name, analysed.summarised if analysed else None)


def _figures(log10_lrs: Floats, labels: Mask) -> list[str]:
    answered = ~np.isnan(log10_lrs)
    counts = Counter(labels.tolist())
    figures = [str(counts[True]), str(counts[False]), f"{100 * answered.mean():.1f}"]
    log10_lrs, labels = log10_lrs[answered], labels[answered]
    if has_both_classes(labels):
        metrics = evaluate(log10_lrs * LN10, labels)
        figures += [f"{metrics.eer:.1f}", f"{metrics.cllr:.3f}"]
    else:
        figures += ["-", "-"]
    others = log10_lrs[~labels]
    return figures + [f"{100 * np.mean(others > k):.2f}" if len(others) else "-" for k in (1, 2, 3)]


def _measure(
    model: str,
    speaker: str | None,
    folder: Path,
    people: list[Person],
    known: Change | None,
    questioned: Change | None,
) -> list[str]:
    """Same-sex pairs, whose sides share no session. Side k is the file k.wav of the folder."""
    pack, paths = Pack(model), [folder / f"{k}.wav" for k in range(len(people))]
    pairs = np.array(
        [
            (i, j)
            for (i, a), (j, b) in combinations(enumerate(people), 2)
            if a.sex == b.sex and (a.speaker != b.speaker or set(a.sessions).isdisjoint(b.sessions))
        ]
    )
    labels = np.array([people[i].speaker == people[j].speaker for i, j in pairs])
    sides = [_analysed(pack, path, known, speaker) for path in paths]
    if questioned:
        sides += [_analysed(pack, path, questioned, speaker) for path in paths]
        pairs[:, 1] += len(paths)
    models = [[k] for k in range(len(paths))]
    return _figures(compare_many(pack, sides, models, pairs).log10_lrs, labels)


def _write_sides(data: DataDir, each: int, rate: int, folder: Path) -> list[Person]:
    people, rng = people_of(data), np.random.default_rng(0)
    own = (across_sessions(sides, people, rng)[:each] for sides in by_speaker(people).values())
    chosen = [side for sides in own for side in sides]
    folder.mkdir()
    for number, side in enumerate(chosen):
        soundfile.write(folder / f"{number}.wav", _samples(data, side, rate), rate)
    return [people[side] for side in chosen]


def run(
    model: str,
    data: Path,
    crowd: Path,
    telephone: Path | None,
    sides: int,
    only: str,
    one_voice: bool,
) -> None:
    if missing := [program for program in ("sox", "ffmpeg") if not shutil.which(program)]:
        raise InputError(f"the conditions are made with {' and '.join(missing)}; install that")
    by_name = {condition.name: condition for condition in CONDITIONS}
    if unknown := sorted(set(only.split()).difference(by_name)):
        raise InputError(
            f"--only: there is no {examples(unknown)}; choose from {' '.join(by_name)}"
        )
    labels, work = [], []
    measure = partial(delayed(_measure), model, EVERY_LABEL if one_voice else None)
    with tempfile.TemporaryDirectory() as scratch:
        if telephone:
            benchmark, folder = read_data_dir(telephone), Path(scratch, "telephone")
            people = _write_sides(benchmark, len(benchmark.sides), 8000, folder)
            labels.append(["telephone", "given", "yes", "no"])
            work.append(measure(folder, people, None, None))
        folder = Path(scratch, "clean")
        people = _write_sides(read_data_dir(data), sides, _RATE, folder)
        _write_crowd(read_data_dir(crowd), Path(scratch, "crowd.wav"))
        for one in (by_name[name] for name in only.split() or by_name):
            labels.append(
                [one.name, one.made_by, *("yes" if f else "no" for f in (one.ordinary, one.unseen))]
            )
            work.append(measure(folder, people, one.known, one.questioned))
        rows = [label + figures for label, figures in zip(labels, Parallel(-1)(work), strict=True)]
    print(aligned([COLUMNS.split(), *rows]))
    print("Shares and the EER are in percent; >N is of the answered different-speaker pairs.")
