"""Locks that end with their holders, however those end."""

import fcntl
import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from unitvox.errors import InputError

_GRACE_SECONDS = 3  # the steps of a run that was just killed need a moment to notice
_TURNS_PER_CHECK = 10  # a check costs far more than trying the locks


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def lock_for_script(descriptor: int, folder: Path) -> None:
    """Lock a file that the calling script holds open. It stays locked while that script lives."""
    deadline = time.monotonic() + _GRACE_SECONDS
    while not try_lock(descriptor):
        if time.monotonic() > deadline:
            raise InputError(f"another run is using {folder}; wait for it, or choose another place")
        time.sleep(0.05)


def is_locked(path: Path) -> bool:
    try:
        with open(path, "r+b") as file:
            return not try_lock(file.fileno())
    except OSError:
        return False


def wait_for_release(paths: list[Path]) -> None:
    deadline = time.monotonic() + _GRACE_SECONDS
    while any(map(is_locked, paths)) and time.monotonic() < deadline:
        time.sleep(0.05)


@dataclass(frozen=True)
class Slots:
    """The jobs that a run's steps may have going at one time. A slot is a locked file, and is free
    again once every process has closed it."""

    folder: Path
    total: int
    check: Callable[[], None]  # raises once the wait is in vain

    def at_most(self, total: int) -> Slots:
        return replace(self, total=min(self.total, total))

    def _take(self, most: int, wait: bool) -> list[BinaryIO]:
        files: list[BinaryIO] = [(self.folder / str(n)).open("ab") for n in range(self.total)]
        taken: list[BinaryIO] = []
        for turn in itertools.count():
            if turn % _TURNS_PER_CHECK == 0:
                self.check()
            for file in files:
                if len(taken) < most and file not in taken and try_lock(file.fileno()):
                    taken.append(file)
            if len(taken) == most or not wait:
                break
            time.sleep(min(0.005 * (1 + self.total), 1))
        for file in set(files).difference(taken):
            file.close()
        return taken

    def take_free(self, most: int) -> list[BinaryIO]:
        self.folder.mkdir(parents=True, exist_ok=True)
        return self._take(most, wait=False)

    def wait_for(self, count: int) -> list[BinaryIO]:
        """Only the first in line gathers slots, so no two steps can each hold a part of what they
        need."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with open(self.folder / "queue", "ab") as queue:
            fcntl.flock(queue, fcntl.LOCK_EX)
            return self._take(count, wait=True)
