"""Run jobs on this machine, as many at once as it has cores."""

import subprocess
import sys
from collections.abc import Callable
from typing import BinaryIO

from unitvox.jobs.locks import Slots
from unitvox.jobs.runners.common import Request, ignore_interrupts, serve
from unitvox.threads import available_cores


def _start(script: str, slot: list[BinaryIO]) -> subprocess.Popen[bytes]:
    """The job takes over the slot, so it is free the moment that the job ends."""
    command, descriptors = ["bash", "-c", script + "exit $status"], [f.fileno() for f in slot]
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=descriptors)
    for file in slot:
        file.close()
    return process


def most_at_once(request: Request) -> int:
    fitting = max(1, available_cores() // request.count("num_threads", 1))
    return request.count("max_jobs_run", fitting)


def run(request: Request, pause: Callable[[float], None], slots: Slots | None = None) -> list[int]:
    """With `slots`, each job needs one."""
    most = most_at_once(request)
    waiting, failed = list(reversed(request.jobs)), []
    running: dict[int, subprocess.Popen[bytes]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < most:
                slot = []
                if slots and not (slot := slots.take_free(1) if running else slots.wait_for(1)):
                    break
                job = waiting.pop()
                running[job] = _start(request.script(job), slot)
            pause(0.01)
            for job in [job for job, process in running.items() if process.poll() is not None]:
                if running.pop(job).returncode:
                    failed.append(job)
    finally:
        ignore_interrupts()
        for process in running.values():
            process.terminate()
        for process in running.values():
            process.wait()
    return failed


if __name__ == "__main__":
    sys.exit(serve(run))
