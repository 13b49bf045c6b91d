"""Sending a step's jobs through `$cmd`, and trusting only the markers that they leave."""

import contextlib
import itertools
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from unitvox.errors import InputError
from unitvox.jobs.locks import Slots
from unitvox.jobs.progress import read_share
from unitvox.jobs.runners import local
from unitvox.jobs.runners.common import parse_request, wait_for_files
from unitvox.jobs.safe_paths import (
    check_directory,
    is_plain,
    plain_path,
    quotes_paths,
    write_job_script,
)
from unitvox.jobs.stamp import Stamp
from unitvox.settings import RECIPE
from unitvox.threads import available_cores

_LOG_LINES = 12
_POLL_SECONDS = 0.02
_QUIET_SECONDS = 15


class Jobs:
    """One `$cmd [JOB=1:N] DIR/log/NAME[.JOB].log unitvox WORKER...` line."""

    def __init__(self, stamp: Stamp, words: list[str]) -> None:
        self.stamp, self.count = stamp, 1
        if words[0].startswith("JOB=1:"):
            self.count, words = int(words[0].removeprefix("JOB=1:")), words[1:]
        self.log, self.command = Path(words[0]), words[1:]
        self.name = self.log.name.removesuffix(".log")
        if self.command[0] != "unitvox":
            raise InputError("between begin_step and end_step, $cmd runs unitvox workers only")
        self.names = [self.name.replace("JOB", str(job)) for job in range(1, self.count + 1)]
        self.logs = [self.log.with_name(f"{name}.log") for name in self.names]

    def unfinished(self) -> list[Path]:
        """Their logs."""
        pairs = zip(self.logs, self.names, strict=True)
        return [log for log, name in pairs if not self.stamp.has_finished(name)]

    def worker(self, variable: str) -> list[str]:
        """The command, with `variable` wherever the step wrote JOB, but not in users' paths.
        Kaldi's cluster runners pass on only PATH, so it carries its own environment."""
        inside = f"{self.stamp.folder}/"

        def renamed(word: str) -> str:
            if word.startswith("--part="):
                return word.replace("JOB", variable)
            before, folder, rest = word.partition(inside)
            return before + folder + rest.replace("JOB", variable)

        job = f"{inside}{self.stamp.plan['attempt']}:{self.name}"
        program = ["env", f"UNITVOX_PYTHON={sys.executable}", str(RECIPE / "utils" / "unitvox")]
        return [*program, *map(renamed, [f"--job={job}", *self.command[1:]])]

    def share_done(self) -> float:
        def share(name: str) -> float:
            ended = self.stamp.marker(name).exists()
            return 1 if ended else read_share(self.stamp.records / f"progress.{name}")

        return sum(map(share, self.names)) / self.count


def _failure(logs: list[Path], jobs: int) -> InputError:
    texts = {log: log.read_text(errors="replace") for log in logs if log.exists()}
    said = f"{len(logs)} of {jobs} jobs did not finish"
    if not texts:
        return InputError(f"{said}, and {logs[0]} was never written: cancelled, or not started?")
    log = next((log for log, text in texts.items() if "error" in text.lower()), next(iter(texts)))
    tail = "\n".join("  " + line for line in texts[log].splitlines()[-_LOG_LINES:])
    return InputError(f"{said}. The end of {log}:\n{tail}")


@contextlib.contextmanager
def _arguments(runner: list[str], jobs: Jobs) -> Iterator[list[str]]:
    """What follows the runner on its command line. It holds good until the context is left."""
    # Kaldi's runners replace their variable wherever it stands, even inside a path.
    fixed = " ".join(jobs.worker(""))
    names = itertools.chain(["JOB"], (f"TASK{number}X" for number in itertools.count()))
    variable = next(name for name in names if name not in fixed)
    worker, folder = jobs.worker(variable), jobs.stamp.folder
    with contextlib.ExitStack() as stack:
        if not quotes_paths(runner):
            check_directory(runner)
            folder = stack.enter_context(plain_path(folder))
            if not all(map(is_plain, worker)):
                script = jobs.stamp.records / f"{jobs.name.removesuffix('.JOB')}.sh"
                write_job_script(script, worker, variable)
                worker = ["bash", str(folder / script.relative_to(jobs.stamp.folder)), variable]
        log = folder / "log" / jobs.log.name.replace("JOB", variable)
        yield [f"{variable}=1:{jobs.count}", str(log), *worker]


def _run_outside(runner: list[str], arguments: list[str], pause: Callable[[float], None]) -> int:
    # A scheduler's job on this very machine must not be handed to a fork, outside its limits.
    environment = {name: value for name, value in os.environ.items() if name != "UNITVOX_FORKS"}
    try:
        process = subprocess.Popen([*runner, *arguments], stdin=subprocess.DEVNULL, env=environment)
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"--cmd: cannot run {runner[0]} ({error.strerror}); see cmd.sh") from None
    try:
        while process.poll() is None:
            pause(_POLL_SECONDS)
        return process.returncode
    finally:
        process.terminate()  # the runner cancels its jobs
        process.wait()


def _showing_progress(jobs: Jobs, wait: Callable[[float], None]) -> Callable[[float], None]:
    started = shown = 0.0

    def pause(seconds: float) -> None:
        nonlocal started, shown
        if not started:  # the wait for the first slot does not count
            started = shown = time.monotonic()
        wait(seconds)
        if (now := time.monotonic()) - shown > max(_QUIET_SECONDS, (now - started) / 10):
            shown, done = now, f"{jobs.share_done():.0%} after {now - started:.0f} s"
            print(f"  {jobs.stamp.folder}: {done}", file=sys.stderr, flush=True)

    return pause


def _runner(cmd: str) -> list[str]:
    try:
        words = shlex.split(cmd)
    except ValueError as error:
        raise InputError(f"--cmd: {error}") from None
    if not words:
        raise InputError("--cmd names no runner; see cmd.sh")
    return list(map(os.path.expanduser, words))


def _run(
    runner: list[str],
    arguments: list[str],
    jobs: Jobs,
    slots: Slots | None,
    wait: Callable[[float], None],
) -> int:
    pause = _showing_progress(jobs, wait)
    if runner[0] == "run_local.sh":  # called directly, so that each job can take its own slot
        request = parse_request([*runner[1:], *arguments])
        return len(local.run(request, pause, slots and slots.at_most(local.most_at_once(request))))
    if slots and os.path.basename(runner[0]) in ("run_local.sh", "run.pl"):
        slots = slots.at_most(available_cores())
    with contextlib.ExitStack() as held:
        for slot in slots.wait_for(min(len(jobs.unfinished()), slots.total)) if slots else []:
            held.enter_context(slot)
        return _run_outside(runner, arguments, pause)


def submit(jobs: Jobs, cmd: str, slots: Slots | None, wait: Callable[[float], None]) -> None:
    """`slots` are those of the run, if there is one. `wait` sleeps, and raises KeyboardInterrupt
    once the jobs are no longer wanted."""
    runner = _runner(cmd)
    if not (pending := jobs.unfinished()):
        return
    jobs.log.parent.mkdir(exist_ok=True)
    # Finished jobs are started with the rest and return at once, so their logs are put back.
    kept = {log: log.read_bytes() for log in jobs.logs if log not in pending and log.exists()}
    for log in pending:
        log.unlink(missing_ok=True)

    def all_finished() -> bool:
        wait(0)
        return not jobs.unfinished()

    with _arguments(runner, jobs) as arguments:
        status = _run(runner, arguments, jobs, slots, wait)
        if status == 0:
            wait_for_files(all_finished, [jobs.stamp.records])
    for log, text in kept.items():
        log.write_bytes(text)
    if failed := jobs.unfinished():
        raise _failure(failed, jobs.count)
    if status:
        raise InputError(f"`{cmd}` ended with status {status}; see {jobs.logs[0]}")
