"""How far a worker has come, for the step that waits for it."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

_REPORT_SECONDS = 2.0
_listeners: dict[Path, float] = {}  # a file for the share that is done, and when it was written
_phase = [0, 1]  # the phases that are over, and all of them


@contextmanager
def reported_to(path: Path) -> Iterator[None]:
    _listeners[path] = time.monotonic()
    try:
        yield
    finally:
        del _listeners[path]
        path.unlink(missing_ok=True)


def report(share: float) -> None:
    for path, last in _listeners.items():
        if time.monotonic() - last > _REPORT_SECONDS:
            _listeners[path] = time.monotonic()
            path.write_text(f"{(_phase[0] + share) / _phase[1]:.3f}")


def phases[Item](items: Sequence[Item]) -> Iterator[Item]:
    """The work on each item reports its own share, from 0 to 1."""
    try:
        for number, item in enumerate(items):
            _phase[:] = number, len(items)
            yield item
    finally:
        _phase[:] = 0, 1


def track[Item](items: Sequence[Item], work: Callable[[Item], int] = lambda _: 1) -> Iterator[Item]:
    done, total = 0, sum(map(work, items))
    for item in items:
        report(done / total)
        yield item
        done += work(item)


def read_share(path: Path) -> float:
    with suppress(OSError, ValueError):  # the job has not begun, or is rewriting the file
        return float(path.read_text())
    return 0
