"""What local/train_phone_model.sh runs."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path

from unitvox.corpora.editing import TRANSCRIPTS
from unitvox.errors import InputError, examples
from unitvox.formats.bundle import write_bundle
from unitvox.formats.datadir import read_data_dir
from unitvox.formats.files import read_table
from unitvox.threads import available_cores


def train(source: Path, out: Path, epochs: int, bfloat16: bool) -> None:
    data = read_data_dir(source)
    if not (paths := [source / name for name in TRANSCRIPTS if (source / name).exists()]):
        raise InputError(f"{source} has no file {' or '.join(TRANSCRIPTS)}")
    if not (find_spec("torch") and find_spec("pocketsphinx")):
        raise InputError("training needs PyTorch and pocketsphinx: pip install '.[train]'")
    import torch

    from unitvox.training.corpus import label_corpus, make_epoch
    from unitvox.training.fit import fit

    table = read_table(paths[0], "utterance words", 0, 1, maxsplit=1)
    text, cores = {utt: words[0] for utt, words in table.items() if words}, available_cores()
    sides, failed = label_corpus(data, text, cores)
    without = sum(utt.id not in text for utt in data.utterances)
    print(
        f"Not used: {without} utterances without words, "
        f"{len(failed)} that did not align {examples(failed)}"
    )
    if not sides or not epochs:
        raise InputError(f"nothing to train on; {paths[0]} must hold English words, by utterance")
    torch.set_num_threads(cores)
    write_bundle(out, fit(partial(make_epoch, sides, jobs=cores), epochs, bfloat16), compress=True)
    print(f"Use it with --phone-model {out}")
