"""Forks for each call of client.py.

Usage: python -m unitvox.cli.forks.server FOLDER, which must be empty, and closed to other users.
On SIGTERM, or when its parent ends, it removes the folder, and ends after its last fork.
"""

import fcntl
import gc
import marshal
import os
import runpy
import select
import signal
import socket
import sys
import tempfile
import traceback
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from unitvox.cli.forks.preload import preload
from unitvox.threads import use_one_thread

_MOST_BYTES, _MOST_DESCRIPTORS = 1 << 18, 253  # of a call
_POLL_SECONDS = 0.5
_READ_AT_START = (b"PYTHON", b"NUMBA_CACHE_DIR", b"LD_")  # beginnings of variables' names

Call = dict[str, Any]


def _start_settings(environment: Mapping[bytes, bytes]) -> dict[bytes, bytes]:
    return {name: value for name, value in environment.items() if name.startswith(_READ_AT_START)}


def _can_fork_for(call: Call) -> bool:
    """Whether a fork would be what a new Python is."""
    return (
        call["python"] == sys.executable
        and _start_settings(call["environment"]) == _start_settings(os.environb)
        and len(os.listdir("/proc/self/task")) == 1
    )


def _take_descriptors(received: list[int], numbers: list[int]) -> None:
    aside = [fcntl.fcntl(one, fcntl.F_DUPFD, max(numbers) + 1) for one in received]
    for one in received:
        os.close(one)
    for one, number in zip(aside, numbers, strict=True):
        os.dup2(one, number)
        os.close(one)
    for name in ("stdin", "stdout", "stderr"):  # the old ones know their files' kind and position
        old = getattr(sys, name)
        new = os.fdopen(old.fileno(), old.mode, 1, old.encoding, old.errors, closefd=False)
        setattr(sys, name, new)


def _become_client(call: Call, descriptors: list[int]) -> None:
    _take_descriptors(descriptors, call["descriptors"])
    os.chdir(call["directory"])
    os.umask(call["umask"])
    os.environ.clear()
    os.environb.update(call["environment"])
    tempfile.tempdir = None
    sys.argv = call["words"]


def _run(call: Call, descriptors: list[int]) -> int:
    """Returns the exit status."""
    try:
        _become_client(call, descriptors)
        sys.modules.pop(sys.argv[0], None)
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        if isinstance(ending.code, int | None):
            return ending.code or 0
        print(ending.code, file=sys.stderr)
        return 1
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


class _Server:
    def __init__(self, folder: Path) -> None:
        self._folder, self._parent = folder, os.getppid()
        self._clients: dict[int, socket.socket] = {}  # by the process id of their forks
        self._signals, self._wakeup = socket.socketpair()
        self._wakeup.setblocking(False)
        signal.set_wakeup_fd(self._wakeup.fileno())
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for number in (signal.SIGCHLD, signal.SIGTERM):
            signal.signal(number, lambda *_: None)
        (folder / "client.py").symlink_to(Path(__file__).with_name("client.py"))
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        os.chdir(folder)  # a socket's path has at most 107 bytes
        self._listener.bind("socket")
        self._listener.listen()

    def serve(self) -> None:
        is_open = True
        while is_open or self._clients:
            listening = [self._listener] if is_open else []
            waiting = [self._signals, *listening, *self._clients.values()]
            ready, _, _ = select.select(waiting, [], [], _POLL_SECONDS)
            signals = self._signals.recv(4096) if self._signals in ready else b""
            for fork, client in self._clients.items():
                if client in ready:  # a client says no more, so it was killed
                    os.kill(fork, signal.SIGKILL)
            self._report_endings()
            if self._listener in ready:
                self._accept()
            if is_open and (signal.SIGTERM in signals or os.getppid() != self._parent):
                is_open = False
                self._close()

    def _close(self) -> None:
        self._listener.close()
        with suppress(OSError):
            for name in ("socket", "client.py"):
                (self._folder / name).unlink()
            self._folder.rmdir()

    def _report_endings(self) -> None:
        while self._clients and (ended := os.waitpid(-1, os.WNOHANG))[0]:
            status = os.waitstatus_to_exitcode(ended[1])
            with self._clients.pop(ended[0]) as client, suppress(OSError):
                client.send(b"%d" % (status if status >= 0 else 128 - status))

    def _accept(self) -> None:
        client, _ = self._listener.accept()
        message, descriptors, _, _ = socket.recv_fds(client, _MOST_BYTES, _MOST_DESCRIPTORS)
        if call := message and marshal.loads(message):
            preload(call["words"])
        if call and _can_fork_for(call):
            gc.freeze()  # or a fork's first collection would copy every page
            if not (fork := os.fork()):
                self._be_fork(client, call, descriptors)
            self._clients[fork] = client
        else:
            client.close()
        for one in descriptors:
            os.close(one)

    def _be_fork(self, client: socket.socket, call: Call, descriptors: list[int]) -> NoReturn:
        status = 1
        try:
            signal.set_wakeup_fd(-1)
            for number in (signal.SIGCHLD, signal.SIGTERM):
                signal.signal(number, signal.SIG_DFL)
            if not call["ignores_interrupts"]:
                signal.signal(signal.SIGINT, signal.default_int_handler)
            os.setpgid(0, call["group"])  # this fails for a client in another session
            client.send(b"fork %d" % os.getpid())
            own = self._listener, self._signals, self._wakeup, client, *self._clients.values()
            for one in own:
                one.close()
            status = _run(call, descriptors)
        finally:
            os._exit(status)


if __name__ == "__main__":
    use_one_thread()
    _Server(Path(sys.argv[1]).resolve()).serve()
