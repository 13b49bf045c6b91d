"""Run jobs on this machine, as many at once as it has cores."""

import subprocess
import sys
from collections.abc import Callable

from unitvox.jobs.runners.common import Request, ignore_interrupts, serve
from unitvox.threads import available_cores


def run(request: Request, pause: Callable[[float], None]) -> list[int]:
    fitting = max(1, available_cores() // request.count("num_threads", 1))
    most = request.count("max_jobs_run", fitting)
    waiting, failed = list(reversed(request.jobs)), []
    running: dict[int, subprocess.Popen[bytes]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < most:
                job = waiting.pop()
                command = ["bash", "-c", request.script(job) + "exit $status"]
                running[job] = subprocess.Popen(command, stdin=subprocess.DEVNULL)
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
