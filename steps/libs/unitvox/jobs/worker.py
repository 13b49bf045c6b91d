"""What `$cmd` runs: `python -m unitvox.jobs.worker EXP BATCH JOB` does one job's tasks."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from unitvox.errors import run_command
from unitvox.formats.files import read_json
from unitvox.jobs.state import State
from unitvox.jobs.task import run_task
from unitvox.threads import use_one_thread

_REPORT_SECONDS = 1.0


def _reporter(path: Path, done: int, total: int) -> Callable[[float], None]:
    last = 0.0

    def report(share: float) -> None:
        nonlocal last
        if time.monotonic() - last > _REPORT_SECONDS:
            last = time.monotonic()
            path.write_text(f"{(done + share) / total:.3f}")

    return report


def run_job(exp: Path, batch: Path, job: int) -> None:
    tasks = read_json(batch / f"job.{job}.json")
    for done, spec in enumerate(tasks):
        if not State(exp).has_finished(spec):
            print(f"{spec['output']}: {spec['worker']}, {spec['index'] + 1} of {spec['count']}")
            sys.stdout.flush()
            report = _reporter(batch / f"progress.{job}", done, len(tasks))
            report(0)
            run_task(exp, spec, report)


if __name__ == "__main__":
    use_one_thread()
    exp_dir, batch_name, number = sys.argv[1:]
    sys.exit(run_command(lambda: run_job(Path(exp_dir), Path(exp_dir, batch_name), int(number))))
