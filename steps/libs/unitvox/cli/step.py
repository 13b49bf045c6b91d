"""What the scripts under steps/ run: STAGE DATA EXP NJ CMD [--name=value]..."""

import signal
import sys
import time
from pathlib import Path

from unitvox.errors import located, run_command
from unitvox.formats.files import read_text
from unitvox.jobs.driver import run_stage
from unitvox.jobs.experiment import claim, lock
from unitvox.jobs.outputs import STAGES, Output
from unitvox.jobs.state import State
from unitvox.settings import load_settings, number
from unitvox.threads import available_cores, use_one_thread
from unitvox.workers.plan import Plan

_MAX_JOBS = 10_000


def _sweep(exp: Path, plan: Plan) -> None:
    """Remove the conditions that the data has lost, and results that no longer follow from it."""
    state, planned = State(exp), {output.name for output in plan.outputs}
    for name, _ in list(state.stamps()):
        if name.startswith("protocol/") and name not in planned:
            state.discard(name)
    for name in state.outdated():
        if name.split("/")[0] in ("unit_scores", "llrs", "model", "report"):
            state.discard(name, tuple(state.stamp(name).get("also", ())))


def main(stage: int, data: str, exp: Path, nj: str, cmd: str, *changes: str) -> None:
    started = time.monotonic()
    settings = load_settings((c[2:].partition("=")[0], c.partition("=")[2]) for c in changes)
    with located("--nj"):
        jobs = number(int, 1, _MAX_JOBS)(nj) if nj else available_cores()
    check_alive = lock(exp)
    plan = Plan(claim(exp, Path(data).resolve() if data else None), exp, settings)
    print(f"Stage {stage}: {STAGES[stage]}", flush=True)
    if stage == 2 and plan.left_out:
        print(f"  Without --lat-dir there are no lattices. Left out: {' '.join(plan.left_out)}")

    def most_shards(output: Output) -> int:
        if not any(round_.split for round_ in output.rounds):
            return 1
        return int(read_text(exp / "data" / output.args["set"] / "num_sides"))

    made = run_stage(exp, plan.outputs, stage, cmd, jobs, most_shards, check_alive)
    _sweep(exp, plan)
    print(f"  done in {time.monotonic() - started:.1f} s" if made else "  up to date")
    if stage == len(STAGES) - 1:
        print(read_text(exp / "report" / "summary.txt") + f"Report: {exp / 'report/index.html'}")


if __name__ == "__main__":
    use_one_thread()
    for interrupt in (signal.SIGINT, signal.SIGTERM):
        signal.signal(interrupt, signal.default_int_handler)
    first, second, third, *rest = sys.argv[1:]
    sys.exit(run_command(lambda: main(int(first), second, Path(third).resolve(), *rest)))
