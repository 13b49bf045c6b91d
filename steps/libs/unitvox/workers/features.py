"""Stage 1: cepstra and voice activity, from audio or from the user's archives."""

import numpy as np

from unitvox.arrays import Floats, Mask
from unitvox.errors import InputError, examples, located
from unitvox.formats.archive import read_location
from unitvox.formats.audio import read_side
from unitvox.formats.datadir import DataDir, Utterance, read_data_dir
from unitvox.formats.files import read_json, write_json, write_table
from unitvox.formats.store import Store, StoreWriter
from unitvox.frontend.mfcc import Mfcc
from unitvox.frontend.speech import cut_window, usable_seconds
from unitvox.frontend.vad import detect_speech
from unitvox.jobs.task import Task
from unitvox.workers.corpus import Corpus, View, write_amounts

_MAX_COEFFICIENTS = 1024


def _computed(side: list[Utterance], data: DataDir, mfcc: Mfcc) -> tuple[list[Floats], Mask]:
    cepstra = [mfcc(samples) for samples in read_side(side, data.audio, mfcc.sample_rate)]
    return cepstra, detect_speech(np.concatenate([mfcc.level(part) for part in cepstra]))


def _imported(side: list[Utterance], data: DataDir) -> tuple[list[Floats], Mask]:
    cepstra, decisions = [], []
    for utt in side:
        with located(f"feats.scp, utterance {utt.id}"):
            cepstra.append(matrix := read_location(data.feats[utt.id]).astype(np.float32))
            if matrix.ndim != 2 or not 2 <= matrix.shape[1] <= _MAX_COEFFICIENTS:
                raise InputError(f"expected frames of 2 to {_MAX_COEFFICIENTS} cepstra, c0 first")
            if not np.isfinite(matrix).all():
                raise InputError("some values are NaN or infinite")
        if data.vad:
            with located(f"vad.scp, utterance {utt.id}"):
                decisions.append(vad := read_location(data.vad[utt.id]))
                if vad.shape != matrix.shape[:1]:
                    raise InputError(f"{vad.size} decisions for {len(matrix)} frames; make it anew")
    if data.vad:
        return cepstra, np.concatenate(decisions) > 0.5
    return cepstra, detect_speech(np.concatenate([matrix[:, 0] for matrix in cepstra]))


def compute(task: Task) -> None:
    settings, name = task.settings, task.args["set"]
    data = read_data_dir(task.exp / "data" / name, settings.import_feats)
    mfcc, folder = Mfcc.from_settings(settings), task.out / str(task.number)
    index, amounts, widths = {}, {}, {}
    with StoreWriter(folder) as store:
        for side, utts in task.track(task.share(list(data.sides.items()))):
            cepstra, voiced = _imported(utts, data) if data.feats else _computed(utts, data, mfcc)
            frames = {utt.id: len(matrix) for utt, matrix in zip(utts, cepstra, strict=True)}
            decisions = np.split(voiced, np.cumsum(list(frames.values()))[:-1])
            for utt, matrix, vad in zip(frames, cepstra, decisions, strict=True):
                widths[matrix.shape[1]] = utt
                if len(matrix):
                    store.add("feats", utt, matrix)
                    store.add("vad", utt, vad.astype(np.float32))
            windows = {
                cut: cut_window(voiced, cut) for cut in settings.test_cuts if name != "train"
            }
            cuts = [(cut, *window) for cut, window in windows.items() if window]
            for cut, first, last in [(0, 0, len(voiced)), *cuts]:
                seconds = usable_seconds(voiced[first:last].sum(), settings.min_speech)
                amounts[View(side, cut)] = [seconds]
            speaker, session = data.speakers[side], min(data.sessions(side))
            index[side] = {"speaker": speaker, "sex": data.sex.get(speaker, ""), "session": session}
            index[side] |= {"frames": frames, "cuts": cuts}
    write_amounts(folder, amounts)
    write_json(task.to_pass(".json"), {"sides": index, "widths": widths})


def merge(task: Task) -> None:
    parts = [read_json(path) for path in task.passed(".json")]
    sides = dict(sorted(item for part in parts for item in part["sides"].items()))
    widths = {width: utt for part in parts for width, utt in part["widths"].items()}
    if len(widths) > 1:
        found = examples(f"{utt} has {width}" for width, utt in widths.items())
        raise InputError(f"feats.scp: utterances differ in their number of coefficients: {found}")
    write_json(task.out / "sides.json", sides)
    write_json(task.out / "width.json", int(*widths))
    frames = sorted(item for side in sides.values() for item in side["frames"].items())
    write_table(task.out / "utt2num_frames", frames)
    for name in ("feats", "vad"):
        locations = Store(task.exp / task.output, name).locations
        write_table(task.out / f"{name}.scp", ((key, *locations[key]) for key in sorted(locations)))
    corpus = Corpus(task.exp, task.args["set"])
    silent = [side for side in sides if not corpus.is_usable("frames", View(side))]
    write_table(task.out / "too_little_speech", ([side] for side in silent))
    write_table(task.exp / "log" / f"too_little_speech.{corpus.name}.log", ([s] for s in silent))
    if len(silent) == len(sides) and corpus.name != "eval":
        raise InputError(f"no side of {corpus.name} has {task.settings.min_speech:g} s of speech")
    if silent:
        print(
            f"  {len(silent)} sides of {corpus.name} have too little speech, and give log LR 0: "
            f"{examples(silent)} (all are in {task.exp / task.output / 'too_little_speech'})"
        )
