"""Seeded faults. UNITVOX_KILLS=50 makes more of them."""

import os
import random
import shutil
import signal
import subprocess
import time

import pytest

from support import (
    ROOT,
    SMALL,
    SMALL_JOBS,
    assert_same_scores,
    recipe,
    scores,
    start,
    wait_until,
)
from unitvox.jobs.stamp import read_record

pytestmark = pytest.mark.long
KILLS = int(os.environ.get("UNITVOX_KILLS", "9"))


def kill_during(words, exp, stage, seconds, rng):
    """Returns whether the run was still in that stage."""
    record = exp / f"state/stage.{stage}.json"
    record.unlink(missing_ok=True)
    env = rng.choice([{}, SMALL_JOBS])
    run = start(ROOT / "run.sh", *words, "--stop-stage", stage, env=env)
    wait_until(lambda: record.exists() or run.poll() is not None)
    time.sleep(seconds)
    if hit := run.poll() is None:
        # Killing run.sh alone leaves its jobs to run on beside the next run's.
        rng.choice([os.killpg, os.killpg, os.kill])(run.pid, signal.SIGKILL)
    assert run.wait() in (0, -signal.SIGKILL), run.stdout.read()
    return hit


@pytest.mark.parametrize("turn", range(-(-KILLS // 9)))
def test_killed_in_every_stage_it_ends_as_a_clean_run_does(mini_exp, mini, tmp_path, turn):
    rng, out, hits = random.Random(turn), tmp_path / "e", 0
    words = "--data", mini, "--exp", out, *SMALL
    for stage in range(9):
        usual = read_record(mini_exp / f"state/stage.{stage}.json")["seconds"]
        hits += kill_during(
            (*words, "--nj", rng.choice([1, 2, 3])), out, stage, rng.uniform(0, 0.7) * usual, rng
        )
        if rng.random() < 0.3 and (archives := sorted(out.glob("[fnu]*/*/**/*.ark"))):
            os.truncate(rng.choice(archives), 7)
    recipe(*words)
    assert hits >= 5
    assert_same_scores(scores(mini_exp), scores(out))


def test_a_full_disk_is_an_error_and_resumes(exp, demo, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("it needs the right to mount a small tmpfs")
    words = "--data", demo, "--exp", disk / "e", *SMALL, "--systems", "gmm"
    try:
        for size in (8, 20):
            subprocess.run(["mount", "-o", f"remount,size={size}m", disk], check=True)
            said = recipe(*words, fails=True).stderr
            assert "No space left" in said and "To resume" in said
            assert not (disk / "e/results.tsv").exists()
        subprocess.run(["mount", "-o", "remount,size=200m", disk], check=True)
        recipe(*words)
        assert_same_scores(scores(exp, "gmm/*/*"), scores(disk / "e"), 0)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
