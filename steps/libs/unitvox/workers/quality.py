"""Stage 1: the bandwidth and noise of dev's audio, which set what a model pack accepts."""

from unitvox.casework.quality import measure_side
from unitvox.formats.files import write_json
from unitvox.jobs.task import Task
from unitvox.workers.corpus import Corpus, View

_SIDES = 300


def measure(task: Task) -> None:
    corpus = Corpus(task.exp, "dev")
    usable = [side for side in corpus.sides if corpus.is_usable("frames", View(side))]
    sides = usable[:: -(-len(usable) // _SIDES)]
    measured = [measure_side(corpus.data, side) for side in task.track(task.share(sides))]
    write_json(task.out / f"{task.number}.json", measured)
