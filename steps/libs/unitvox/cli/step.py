"""The Python behind utils/step_functions.sh: `begin`, `submit` and `end` of a step.

Under run.sh, the variable UNITVOX_RUN holds the fields of `Run`.
"""

import os
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from unitvox.errors import InputError, run_command
from unitvox.jobs.experiment import begin_stage, experiment_of
from unitvox.jobs.stamp import Stamp
from unitvox.settings import (
    DEFAULTS,
    RUN_OPTIONS,
    read_config,
)

_STEP_LOCK = 8  # the descriptor on which the step's script keeps its lock file open
_LONGEST_SLEEP = 0.2  # seconds


class Run(NamedTuple):
    process: int
    stage: int
    started: float  # the stage
    jobs: int  # --nj
    only_checks: bool  # the stage comes before --stage


def _run() -> Run | None:
    if not (words := os.environ.get("UNITVOX_RUN", "").split()):
        return None
    return Run(int(words[0]), int(words[1]), float(words[2]), int(words[3]), words[4] == "check")


def begin(
    script: str, call: str, folder: str, revision: str, uses: str, config: str, nj: str, *words: str
) -> None:
    """Prints `false` if there is no work; or else `true`, the jobs, the attempt, and the config
    file's --cmd. `call` is the script's whole call, by which it is known the next time."""
    from unitvox.jobs import resume
    from unitvox.jobs.call import parse_call, sharing
    from unitvox.jobs.locks import lock_for_script
    from unitvox.jobs.recognisers import keep_earlier_phones, refuse_mixed_phones
    from unitvox.jobs.results import withdraw, withdraw_kept
    from unitvox.jobs.sharing import most_jobs, parse_jobs

    options = dict(read_config(Path(config))) if config else {}
    configured = [item for item in options.items() if item[0] not in RUN_OPTIONS]
    wanted, run = parse_jobs(nj or options.get("nj", "")), _run()
    request = parse_call(Path(script).name, int(revision), Path(folder), uses, configured, words)
    stamp, exp = request.stamp, experiment_of(Path(folder))
    lock_for_script(_STEP_LOCK, stamp.folder)
    for moved in (stamp, *(Stamp(path) for _, path in request.inputs)):
        moved.relocate()
    keep_earlier_phones(request)
    registry = Path(__file__).parents[1] / "systems" / "registry.py"
    others = [Path(script), DEFAULTS, registry, *map(Path, filter(None, [config]))]
    resume.watch_inputs(request, call, others)
    if not (fault := resume.fault(request)):
        resume.refresh(request, run.stage if run else None)
        resume.watch_outputs(stamp)
        print("false")
        return
    if run and run.only_checks:
        raise InputError(
            f"stage {run.stage} must be run again: {stamp.folder} {fault}. Use --stage {run.stage}"
        )
    refuse_mixed_phones(request)
    if run and exp:
        begin_stage(exp, run.stage, run.started)
    if resume.start(request, min(wanted, most_jobs(sharing(words), request.inputs))) and exp:
        withdraw(exp, run.stage if run else None)
        if stamp.folder.parent.name in ("data", "feats", "phones"):
            withdraw_kept(exp)
    print("true", stamp.plan["jobs"], stamp.plan["attempt"], options.get("cmd", ""))


def _waiting(script: int, run: Run | None) -> Callable[[float], None]:
    """A sleep that raises once the step's script, or run.sh, has died. The longer the jobs have
    run, the less often it wakes, so as to leave the processor to them."""
    slept = 0.0

    def wait(seconds: float) -> None:
        nonlocal slept
        seconds = seconds and max(seconds, min(slept / 50, _LONGEST_SLEEP))
        time.sleep(seconds)
        slept += seconds
        if not _is_alive(script) or (run and not _is_alive(run.process)):
            raise KeyboardInterrupt

    return wait


def _is_alive(process: int) -> bool:
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def submit(script: str, folder: str, cmd: str, *words: str) -> None:
    """`script` is the process id of the step's script."""
    from unitvox.jobs import submit
    from unitvox.jobs.locks import Slots

    run, exp = _run(), experiment_of(Path(folder))
    wait = _waiting(int(script), run)
    slots = Slots(exp / "state" / "slots", run.jobs, lambda: wait(0)) if run and exp else None
    submit.submit(submit.Jobs(Stamp(Path(folder)), list(words)), cmd, slots, wait)


def passes(backend: str) -> None:
    from unitvox.systems.registry import backend_named

    print(*backend_named(backend).passes)


def index(folder: str) -> None:
    from unitvox.jobs import resume

    resume.join_job_indexes(Stamp(Path(folder)))


def end(folder: str) -> None:
    from unitvox.jobs import resume

    stamp, run = Stamp(Path(folder)), _run()
    resume.finish(stamp, run.stage if run else None)
    resume.watch_outputs(stamp)


if __name__ == "__main__":
    for interrupt in (signal.SIGINT, signal.SIGTERM):
        signal.signal(interrupt, signal.default_int_handler)
    actions: dict[str, Callable[..., None]] = {
        f.__name__: f for f in (begin, submit, passes, index, end)
    }
    sys.exit(run_command(lambda: actions[sys.argv[1]](*sys.argv[2:])))
