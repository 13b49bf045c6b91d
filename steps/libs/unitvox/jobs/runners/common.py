"""Kaldi's calling convention for job runners: [options] [JOB=1:N] LOG COMMAND..."""

import os
import re
import shlex
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from unitvox.errors import InputError, run_command

_OPERATOR = re.compile(r"\|\|?|&&|;|<|[12&]?>>?|[12]?>&[12]|[()]")
_MAX_JOBS = 100_000
_SCRIPT = """\
cd {cwd} || exit 1
exec >{log} 2>&1
printf '# %s\\n' {quoted} "Started at $(date) on $(uname -n)"
set -o pipefail
trap 'kill $! 2>/dev/null; wait; echo "# Cancelled at $(date)"; exit 143' INT TERM
{{ {command}; }} &
wait $!
status=$?
echo "# Accounting: time=$SECONDS threads={threads}"
echo "# Ended (code $status) at $(date), elapsed time $SECONDS seconds"
"""


@dataclass(frozen=True)
class Request:
    options: dict[str, str]  # as a queue file names them: num_threads
    variable: str | None
    jobs: range
    log_pattern: Path
    words: list[str]

    def _fill(self, text: str, job: int) -> str:
        """Only a whole word is the variable: /data/JOBS stays as it is."""
        if self.variable is None:
            return text
        return re.sub(rf"(?<![^\W_]){self.variable}(?![^\W_])", str(job), text)

    def log(self, job: int) -> Path:
        if (name := self._fill(self.log_pattern.name, job)) != self.log_pattern.name:
            return self.log_pattern.with_name(name)
        return Path(self._fill(str(self.log_pattern), job))

    def count(self, option: str, default: int) -> int:
        text = self.options.get(option, str(default))
        if not text.isdecimal() or int(text) < 1:
            raise InputError(f"--{option.replace('_', '-')} must be a positive whole number")
        return int(text)

    def script(self, job: int) -> str:
        """Bash that runs one job into its log, and leaves its exit status in $status."""
        words = [self._fill(word, job) for word in self.words]
        command = " ".join(w if _OPERATOR.fullmatch(w) else shlex.quote(w) for w in words)
        simple = not any(map(_OPERATOR.fullmatch, words)) and "=" not in words[0]
        threads = self.count("num_threads", 1)
        self.log(job).parent.mkdir(parents=True, exist_ok=True)
        return f"export OMP_NUM_THREADS={threads}\n" + _SCRIPT.format(
            cwd=shlex.quote(os.getcwd()),
            log=shlex.quote(str(self.log(job))),
            quoted=shlex.quote(command),
            # With exec, cancelling reaches the program itself. Builtins have no file to run.
            command=f"type -P {shlex.quote(words[0])} >/dev/null && exec {command}; {command}"
            if simple
            else command,
            threads=threads,
        )


def parse_request(words: list[str]) -> Request:
    words, options, variable, jobs = list(words), {}, None, range(1, 2)
    while len(words) > 2:
        if words[0].startswith("--"):
            name, equals, value = words.pop(0)[2:].partition("=")
            options[name.replace("-", "_")] = value if equals else words.pop(0)
        elif not variable and (match := re.fullmatch(r"(\w+)=(\d+)(?::(\d+))?", words[0])):
            variable, jobs = match[1], range(int(match[2]), int(match[3] or match[2]) + 1)
            if not 0 < jobs.start < jobs.stop <= jobs.start + _MAX_JOBS:
                raise InputError(f"{words[0]} is no range of 1 to {_MAX_JOBS} jobs, counted from 1")
            del words[0]
        else:
            break
    if len(words) < 2 or words[0].startswith("-"):
        raise InputError("expected [--name value]... [JOB=1:N] LOG COMMAND...")
    request = Request(options, variable, jobs, Path(words[0]), words[1:])
    if len(jobs) > 1 and request.log(jobs[0]) == request.log(jobs[1]):
        raise InputError(f"the jobs would share the log {words[0]}; put {variable} in its name")
    return request


def wait_for_files(arrived: Callable[[], bool], folders: Iterable[Path]) -> None:
    """Give files that other machines wrote the time to show up, as NFS needs."""
    deadline = time.monotonic() + float(os.environ.get("UNITVOX_NFS_WAIT", "60"))
    while not arrived() and time.monotonic() < deadline:
        time.sleep(0.25)
        for folder in set(folders):
            with suppress(OSError):
                os.utime(folder)  # a change makes the client drop what it has cached


def serve(run: Callable[[Request, Callable[[float], None]], list[int]]) -> int:
    """Be a runner. `run` returns the jobs that failed. It waits through the function that it is
    given, which raises KeyboardInterrupt when the jobs are no longer wanted."""
    parent = os.getppid()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)

    def pause(seconds: float) -> None:
        time.sleep(seconds)
        if os.getppid() != parent:
            raise KeyboardInterrupt

    def main() -> None:
        request = parse_request(sys.argv[1:])
        if failed := run(request, pause):
            log = request.log(min(failed))
            raise InputError(f"{len(failed)} of {len(request.jobs)} jobs failed; see {log}")

    return run_command(main)


def ignore_interrupts() -> None:
    """A second Ctrl-C must not cut short the cancelling of jobs."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
