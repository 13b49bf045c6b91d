import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import ROOT, SAVED_AS, SMALL, recipe, rows, script, wait_until, write
from unitvox.errors import InputError
from unitvox.jobs.locks import Slots
from unitvox.jobs.runners import local
from unitvox.jobs.runners.common import parse_request
from unitvox.jobs.runners.queue_config import submit_command

LOCAL = ROOT / "utils/run_local.sh"
CONFIG = """command qsub -l arch=*64*  # ours
option mem=* -l mem_free=$0,ram_free=$0
option mem=0
default gpu=0
option gpu=0 -q all.q
option gpu=* -l gpu=$0
"""


def test_kaldis_calling_convention(tmp_path):
    log, options = (
        tmp_path / "a JOB dir/x.JOB.log",
        ("--mem", "1G", "--num-threads", 3, "--max-jobs-run", 1),
    )
    script(
        LOCAL,
        *options,
        "JOB=2:3",
        log,
        "echo",
        "/data/JOBS",
        "a_JOB.ark",
        "$HOME",
        "|",
        "tr",
        "a",
        "A",
        ";",
        "printenv",
        "OMP_NUM_THREADS",
    )
    lines = (tmp_path / "a JOB dir/x.3.log").read_text().splitlines()
    assert [line for line in lines if line[0] != "#"] == ["/dAtA/JOBS A_3.Ark $HOME", "3"]
    assert "echo /data/JOBS" in lines[0] and "(code 0)" in lines[-1]
    assert len(list(log.parent.iterdir())) == 2


def test_failures_are_counted_through_pipes(tmp_path):
    done = script(
        LOCAL, "JOB=1:3", tmp_path / "JOB.log", "test", "JOB", "=", 2, "|", "cat", fails=True
    )
    assert f"2 of 3 jobs failed; see {tmp_path}/1.log" in done.stderr


def test_max_jobs_run(tmp_path):
    busy = tmp_path / "busy"
    script(
        LOCAL,
        "--max-jobs-run",
        1,
        "JOB=1:3",
        tmp_path / "JOB.log",
        "mkdir",
        busy,
        "&&",
        "sleep",
        0.1,
        "&&",
        "rmdir",
        busy,
    )
    assert len(list(tmp_path.glob("*.log"))) == 3


@pytest.mark.parametrize(
    ("jobs", "said"), [("N=1:2", "share the log"), ("N=3:1", "no range")], ids=["log", "range"]
)
def test_bad_calls(tmp_path, jobs, said):
    assert said in script(LOCAL, jobs, tmp_path / "log", "true", fails=True).stderr


@pytest.mark.parametrize("way", SAVED_AS)
def test_queue_files(tmp_path, way):
    path = write(tmp_path, c=SAVED_AS[way](CONFIG)) / "c"
    assert (
        " ".join(submit_command(path, {"mem": "2G"}))
        == "qsub -l arch=*64* -q all.q -l mem_free=2G,ram_free=2G"
    )
    assert submit_command(path, {"mem": "0", "gpu": "1"})[3:] == ["-l", "gpu=1"]
    with pytest.raises(InputError, match="what --time 5 means"):
        submit_command(path, {"time": "5"})


def test_steps_share_their_slots_job_by_job(tmp_path, monkeypatch):
    """The first step's job 1 ends only once the second step has run, in the slot of its job 2."""
    monkeypatch.setattr(local, "ignore_interrupts", lambda: None)  # a thread cannot
    slots, log = Slots(tmp_path / "slots", 2, lambda: None), tmp_path / "log"
    lines = {
        "first": "touch at$0; [ $0 = 2 ] || timeout 60 sh -c 'until rm done; do sleep .1; done'",
        "second": "flock -n slots/0 true || flock -n slots/1 true || touch done",
    }

    def run(name, jobs):
        words = f"JOB=1:{jobs}", f"{log}/{name}.JOB", "env", "-C", str(tmp_path), "bash", "-c"
        request = parse_request(["--max-jobs-run", "2", *words, lines[name], "JOB"])
        return local.run(request, time.sleep, slots)

    with ThreadPoolExecutor() as pool:
        first = pool.submit(run, "first", 2)
        wait_until((tmp_path / "at2").exists)
        assert run("second", 1) == first.result() == []
    free = slots.take_free(3)
    assert len(free) == 2
    for slot in free:
        slot.close()


def test_max_jobs_run_holds_for_a_whole_local_run(mini_copy, tmp_path):
    """Once it is armed, a pipe fails if another is being read."""
    alone = f"[ ! -e {tmp_path}/armed ] || flock -n {tmp_path}/lock sleep .05"
    for scp in mini_copy.glob("*/wav.scp"):
        scp.write_text("".join(f"{key} {alone} && cat {path} |\n" for key, path in rows(scp)))
    words = "--data", mini_copy, "--exp", tmp_path / "e", *SMALL, "--nj", 2
    recipe(*words, "--stop-stage", 0)
    (tmp_path / "armed").touch()
    recipe(*words, "--stop-stage", 1, "--cmd", "run_local.sh --max-jobs-run 1")
    assert len(rows(tmp_path / "e/feats/eval/feats.scp")) == 12
