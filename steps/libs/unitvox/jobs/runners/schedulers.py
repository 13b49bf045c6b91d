"""What differs between Slurm and Grid Engine."""

import subprocess
from pathlib import Path
from typing import Protocol

from unitvox.errors import InputError


def call(command: list[str]) -> subprocess.CompletedProcess[str]:
    """In a session of its own, Ctrl-C cannot come between a submission and its job id."""
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            start_new_session=True,
            check=False,
        )
    except FileNotFoundError:
        raise InputError(f"{command[0]} is not on PATH; choose another runner in cmd.sh") from None


class Scheduler(Protocol):
    config: str  # under conf/
    task_variable: str
    cancel: str

    def array_options(self, size: int, options: dict[str, str], output: Path) -> list[str]:
        """Options for tasks 1 to `size` that also make it print just the job id. It takes out of
        `options` those that a queue file cannot express."""

    def has_ended(self, job_id: str) -> bool:
        """False while the scheduler cannot be reached."""


class Slurm:
    config, task_variable, cancel = "slurm.conf", "SLURM_ARRAY_TASK_ID", "scancel"

    def array_options(self, size: int, options: dict[str, str], output: Path) -> list[str]:
        limit = f"%{options.pop('max_jobs_run')}" if "max_jobs_run" in options else ""
        log = str(output).replace("%", "%%")
        return ["--parsable", f"--array=1-{size}{limit}", "--open-mode=append", f"--output={log}"]

    def has_ended(self, job_id: str) -> bool:
        answer = call(["squeue", "--noheader", "--format=%i", f"--jobs={job_id}"])
        return "Invalid job id" in answer.stderr if answer.returncode else not answer.stdout.strip()


class GridEngine:
    config, task_variable, cancel = "queue.conf", "SGE_TASK_ID", "qdel"

    def array_options(self, size: int, options: dict[str, str], output: Path) -> list[str]:
        return ["-terse", "-t", f"1-{size}", "-o", "/dev/null"]

    def has_ended(self, job_id: str) -> bool:
        answer = call(["qstat", "-j", job_id])
        for line in answer.stdout.splitlines():
            if line.startswith("error reason"):  # such a job would stay in the queue for ever
                raise InputError(f"Grid Engine cannot start job {job_id}: {line}")
        return "do not exist" in answer.stderr + answer.stdout


SCHEDULERS: dict[str, Scheduler] = {"slurm": Slurm(), "grid-engine": GridEngine()}
