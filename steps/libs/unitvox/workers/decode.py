"""Stage 2: the built-in recogniser writes an ordinary Kaldi alignment and lattice directory."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from isal import igzip

from unitvox.formats.archive import write_entry
from unitvox.formats.audio import read_side
from unitvox.formats.files import write_table, write_text
from unitvox.formats.lattice import write_lattice
from unitvox.formats.transitions import left_to_right_model
from unitvox.frontend.mfcc import Mfcc
from unitvox.jobs.task import Task
from unitvox.phones.arpabet import PHONES, STATES_PER_PHONE
from unitvox.phones.network import FRONT_END
from unitvox.phones.recogniser import Recogniser, read_weights
from unitvox.settings import PHONE_MODEL
from unitvox.workers.corpus import Corpus


def decode(task: Task) -> None:
    settings, corpus = task.settings, Corpus(task.exp, task.args["set"])
    recogniser = Recogniser(read_weights(Path(settings.phone_model or PHONE_MODEL)))
    stored = not task.args["imported"] and Mfcc.from_settings(settings) == FRONT_END
    with ExitStack() as stack:

        def archive(stem: str) -> Any:
            path = task.out / f"{stem}.{task.number}.gz"
            return stack.enter_context(igzip.IGzipFile(path, "wb", compresslevel=1, mtime=0))

        alignments, lattices = archive("ali"), archive("lat")
        for side in task.track(task.share(list(corpus.sides))):
            frames = corpus.sides[side]["frames"]
            if stored:
                ids, cepstra = [u for u in frames if frames[u]], corpus.utterances(side, "feats")
            else:
                audio = read_side(corpus.data.sides[side], corpus.data.audio, FRONT_END.sample_rate)
                ids, cepstra = list(frames), [FRONT_END(samples) for samples in audio]
            for utt, decoding in zip(ids, recogniser.decode(cepstra) if ids else [], strict=True):
                if decoding:
                    write_entry(alignments, utt, decoding.ids)
                    write_lattice(lattices, utt, decoding.lattice(settings.lattice_beam))
    if task.index == 0:
        write_table(task.out / "phones.txt", zip(("<eps>", *PHONES), range(999), strict=False))
        write_text(task.out / "final.mdl", left_to_right_model(len(PHONES), STATES_PER_PHONE))
        write_text(task.out / "num_jobs", f"{task.count}\n")
