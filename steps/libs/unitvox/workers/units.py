"""Stage 3: the inventory, and each side's tokens, trajectories and 1-best n-gram counts."""

from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np

from unitvox.arrays import Ints
from unitvox.errors import located
from unitvox.formats.files import read_json, write_json, write_table
from unitvox.formats.store import StoreWriter
from unitvox.jobs.task import Task
from unitvox.phones.inventory import Inventory, Labelling, build_inventory, read_phone_map
from unitvox.phones.ngrams import check_size
from unitvox.phones.tokens import PhoneSpeech, Tokens
from unitvox.settings import PHONE_MAP
from unitvox.systems.contours import trajectories as make_trajectories
from unitvox.workers.corpus import Corpus, View, read_inventory, write_amounts
from unitvox.workers.tokens import stored_tokens


def inventory(task: Task) -> None:
    settings, parts = task.settings, list(stored_tokens(task.exp, "train"))
    labels = sorted({label for names, _ in parts for label in names})
    renames = read_phone_map(Path(settings.phone_map or PHONE_MAP))
    labelling = Labelling(labels, renames, settings.keep_phone_marks)
    phones: Counter[str] = Counter()
    pairs: Counter[tuple[str, str]] = Counter()
    for raw, utterances in parts:
        names = labelling.names(raw)
        for positions, _ in utterances.values():
            spoken = [names[position] for position in positions.tolist()]
            phones.update(spoken)
            pairs.update(pairwise(spoken))
    built = build_inventory(phones, pairs, settings.num_diphones)
    write_json(task.out / "inventory.json", built.record() | {"labelling": vars(labelling)})
    counts = [*map(phones.get, built.phones), *map(pairs.get, built.diphones)]
    write_table(task.out / "units.txt", zip(built.units, counts, strict=True))


def read_labelling(exp: Path) -> Labelling:
    return Labelling(**read_json(exp / "units" / "inventory" / "inventory.json")["labelling"])


def _symbols(task: Task, known: Inventory) -> dict[str, tuple[Ints, Ints]]:
    labelling = read_labelling(task.exp)
    utterances: dict[str, tuple[Ints, Ints]] = {}
    counts: Counter[str] = Counter()
    for raw, part in stored_tokens(task.exp, task.args["set"]):
        names = labelling.names(raw)
        uses = np.bincount(np.concatenate([p for p, _ in part.values()]), minlength=len(names))
        for name, count in zip(names, uses.tolist(), strict=True):
            counts[name] += count
        symbols = known.indices(names)
        utterances |= {utt: (symbols[p], lengths) for utt, (p, lengths) in part.items()}
    with located(f"the alignments of {task.args['set']}"):
        known.check_known(counts.items())
    return utterances


def tokens(task: Task) -> None:
    corpus, known = Corpus(task.exp, task.args["set"]), read_inventory(task.exp)
    aligned, amounts = _symbols(task, known), {}
    with StoreWriter(task.out / str(task.number)) as store:
        for side in task.track(task.share(list(corpus.sides))):
            frames = corpus.sides[side]["frames"].items()
            silence = np.zeros(1, np.int32)
            joined = Tokens.join([aligned.get(u, (silence, np.array([n]))) for u, n in frames])
            store.add("tokens", side, joined.matrix())
            whole = PhoneSpeech(corpus.speech(side), joined)
            for view, window in corpus.views(side).items():
                amounts[view] = whole.window(*window).amounts(known, task.settings.min_speech)
    write_amounts(store.folder, amounts)


def derive(task: Task) -> None:
    """Trajectories or 1-best counts."""
    corpus, known = Corpus(task.exp, task.args["set"]), read_inventory(task.exp)
    amounts = {}
    with StoreWriter(task.out / str(task.number)) as store:
        for side in task.track(task.share(list(corpus.sides))):
            whole = corpus.read("phones", View(side))
            for view, window in corpus.views(side).items():
                amounts[view] = corpus.amounts("phones")[view]
                if not corpus.is_usable("phones", view):
                    continue
                part = whole.window(*window)
                if task.args["reads"] == "trajectories":
                    matrix = make_trajectories(part, known, task.settings).matrix()
                    store.add(view.archive("trajectories"), side, matrix)
                else:
                    check_size(len(known.symbols), task.settings.ngram_order)
                    counts = part.tokens.ngram_counts(len(known.symbols), task.settings.ngram_order)
                    store.add(view.archive("counts"), side, counts[None])
    write_amounts(store.folder, amounts)
