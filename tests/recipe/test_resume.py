"""A rerun does what is missing or stale, no more and no less."""

import os
import shutil
import signal

import pytest

from support import (
    FRESH,
    ROOT,
    SMALL,
    SMALL_JOBS,
    assert_same_scores,
    is_alive,
    long,
    made,
    recipe,
    remade,
    rows,
    scores,
    script,
    start,
    step,
    unitvox,
    wait_until,
    write,
)

GMM = (*SMALL, "--systems", "gmm")
CHECKS = ("checks/data", "checks/feats")


def runner(folder, body):
    """A stand-in for a site's own runner. `real` runs the jobs."""
    path = (
        write(
            folder, runner=f'#!/bin/bash\nreal() {{ "{ROOT}/utils/run_local.sh" "$@"; }}\n{body}\n'
        )
        / "runner"
    )
    path.chmod(0o755)
    return path


def states(exp):
    return unitvox("status", exp).stdout.splitlines()[1:]


def test_a_moved_experiment_has_nothing_to_do(exp_copy):
    before = made(exp_copy)
    assert recipe("--exp", exp_copy, *SMALL, "--nj", 5).stdout.count("up to date") == 9
    assert made(exp_copy) == before
    assert all(" done " in line for line in states(exp_copy))


def test_a_changed_setting_names_its_stage_and_redoes_only_what_follows(exp_copy):
    words, before = ("--exp", exp_copy, *GMM, "--relevance", 4), made(exp_copy)
    said = recipe(*words, "--stage", 7, fails=True).stderr
    assert "made with --relevance=16.0, not --relevance=4.0" in said
    assert said.rstrip().endswith("--relevance 4 --stage 5")
    folders = "background/gmm", "feats/dev", "protocol/dev", "speakers/gmm/dev"
    step("enrol", "--relevance", 4, *(exp_copy / name for name in folders))
    assert "stale" in states(exp_copy)[6]
    assert not (exp_copy / "results.tsv").exists() and not list(exp_copy.glob("scores/fused/*/*"))
    recipe(*words, "--stage", 5)
    assert {name.split("/")[0] for name in remade(before, exp_copy)} == {
        "checks",
        "speakers",
        "raw_scores",
        "calibration",
        "llrs",
        "report",
    }
    assert all("gmm" in name for name in remade(before, exp_copy) - {"report", *CHECKS})


@pytest.mark.long
def test_more_eval_trials_retrain_nothing(mini_exp_copy, mini_copy):
    write(mini_copy / "eval", trials_more="eval00-0 eval00-1\neval00-0 eval01-0\n")
    (mini_copy / "eval/trials_3side").unlink()
    before = made(mini_exp_copy)
    recipe("--data", mini_copy, "--exp", mini_exp_copy, *SMALL)
    assert all(name.endswith("/eval") for name in remade(before, mini_exp_copy) - {"report"})
    assert not [
        name for name in remade(before, mini_exp_copy) if name.startswith(("feats", "units"))
    ]
    for path in mini_exp_copy.glob("scores/*/eval"):
        assert sorted(p.name for p in path.iterdir()) == ["trials_1side", "trials_more"]
        assert float(rows(path / "trials_more")[0][2]) == pytest.approx(
            float(rows(path / "trials_1side")[0][2]), abs=1e-4
        )


@pytest.mark.long
def test_changed_audio_is_noticed(mini_exp_copy, mini_copy, demo):
    scp = mini_copy / "eval/wav.scp"
    (own := mini_copy / "own.wav").write_bytes((demo / "wav/eval00-0.wav").read_bytes())
    scp.write_text(scp.read_text().replace(str(demo / "wav/eval00-0.wav"), str(own)))
    words, before = (
        ("--data", mini_copy, "--exp", mini_exp_copy, *GMM, "--stop-stage", 4),
        made(mini_exp_copy),
    )
    recipe(*words)
    assert all("eval" in name or name in CHECKS for name in remade(before, mini_exp_copy))
    own.write_bytes((demo / "wav/eval01-0.wav").read_bytes())
    assert "own.wav" in recipe(*words, "--stage", 4, fails=True).stderr


@pytest.mark.long
def test_a_truncated_archive_redoes_its_job(mini_exp, mini_exp_copy):
    damaged, sound = (mini_exp_copy / f"phones/dev/lat.{job}.gz" for job in (2, 1))
    os.truncate(damaged, 1000)
    assert "damaged" in states(mini_exp_copy)[2]
    said = recipe("--exp", mini_exp_copy, *SMALL, "--stage", 3, fails=True).stderr
    assert "lat.2.gz" in said and "Use --stage 2" in said
    time = sound.stat().st_mtime_ns
    recipe("--exp", mini_exp_copy, *SMALL, "--stage", 2, "--nj", 1)
    assert damaged.read_bytes() == (mini_exp / "phones/dev/lat.2.gz").read_bytes()
    assert sound.stat().st_mtime_ns == time


@pytest.mark.long
def test_a_lost_job_resumes_within_the_ubm_training(mini_exp, mini, tmp_path):
    """Like sbatch after a pending task is cancelled, the runner exits 0."""
    lossy = runner(tmp_path, '[[ $2 == *accumulate.2* ]] && set -- JOB=1:1 "${@:2}"; real "$@"')
    words = "--data", mini, "--exp", (out := tmp_path / "e"), *GMM
    said = recipe(*words, "--cmd", lossy, fails=True, env=SMALL_JOBS).stderr
    assert "1 of 2 jobs did not finish" in said and said.rstrip().endswith("--stage 4")
    assert "failed" in states(out)[4] and not (out / "background/gmm/final.npz").exists()
    before = {path: path.stat().st_mtime_ns for path in out.glob("background/gmm/work/*/*")}
    recipe(*words, "--stage", 4, "--nj", 3)
    assert len(before) == 6 and before == {path: path.stat().st_mtime_ns for path in before}
    assert_same_scores(scores(mini_exp, "gmm/*/*"), scores(out), 0)


def test_late_markers_are_waited_for(mini, tmp_path):
    early = runner(
        tmp_path, 'export -f real; bash -c \'sleep 1; real "$@"; true\' - "$@" >/dev/null 2>&1 &'
    )
    recipe(
        "--data",
        mini,
        "--exp",
        tmp_path / "e",
        *GMM,
        "--cmd",
        early,
        "--stop-stage",
        1,
        env={"UNITVOX_NFS_WAIT": "60"},
    )
    assert len(rows(tmp_path / "e/feats/eval/feats.scp")) == 12


def test_a_failing_job_shows_its_log(mini_copy, tmp_path):
    scp = mini_copy / "dev/wav.scp"
    scp.write_text(
        "dev00-0 echo the tape is torn >&2; false |\n" + scp.read_text().split("\n", 1)[1]
    )
    said = recipe("--data", mini_copy, "--exp", tmp_path / "e", *GMM, fails=True).stderr
    assert "dev00-0" in said and "status 1: the tape is torn" in said and "To resume:" in said


@pytest.mark.parametrize("ending", ["ctrl-c", long("terminate"), long("kill")])
def test_one_run_at_a_time_and_its_jobs_end_with_it(mini, tmp_path, ending):
    pid = tmp_path / "pid"
    slow = runner(
        tmp_path,
        f'exec "{ROOT}/utils/run_local.sh" "$2" bash -c \'echo $$ >{pid}; exec sleep 300\'',
    )
    words = "--data", mini, "--exp", tmp_path / "e", *GMM, "--stop-stage", 1
    temporary = write(tmp_path / "tmp")
    first = start(ROOT / "run.sh", *words, "--cmd", slow, env=FRESH | {"TMPDIR": str(temporary)})
    wait_until(lambda: pid.exists() and pid.read_text())
    assert "another run is using" in recipe(*words, fails=True).stderr
    assert "running" in states(tmp_path / "e")[1]
    if ending == "ctrl-c":
        os.killpg(first.pid, signal.SIGINT)
    else:
        getattr(first, ending)()
    assert first.wait() != 0
    wait_until(lambda: not is_alive(int(pid.read_text())))
    wait_until(lambda: not list(temporary.iterdir()))  # the server of forks has ended too
    recipe(*words)


@pytest.mark.long
def test_a_system_can_be_added_from_its_own_first_stage(mini_exp_copy):
    shutil.rmtree(mini_exp_copy / "background/ngram-svm-lattice")
    words = "--exp", mini_exp_copy, *SMALL, "--stop-stage", 4
    recipe(*words, "--systems", "gmm")
    recipe(*words, "--stage", 4)
    assert "background/ngram-svm-lattice" in made(mini_exp_copy)


@pytest.mark.long
def test_an_upgrade_that_changes_an_output_makes_it_stale(mini_exp_copy, tmp_path):
    unitvox("init", tmp_path / "next")
    for file, old, new in (
        ("steps/count_ngrams.sh", "revision=1", "revision=2"),
        ("steps/libs/unitvox/systems/registry.py", "passes=(),", "passes=(), revision=2,"),
    ):
        path = tmp_path / "next" / file
        path.write_text(path.read_text().replace(old, new))
    words = tmp_path / "next/run.sh", "--exp", mini_exp_copy, *SMALL, "--stop-stage", 4
    before = made(mini_exp_copy)
    said = script(*words, "--stage", 4, fails=True).stderr
    assert "another release" in said and "Use --stage 3" in said
    script(*words)
    assert remade(before, mini_exp_copy) == {
        *(f"ngrams/1best/{name}" for name in ("train", "dev", "eval")),
        *(f"background/{name}" for name in ("gmm", "ngram-llr-1best", "ngram-svm-1best")),
    }
    assert not list(mini_exp_copy.glob("scores/gmm/*/*")) and list(
        mini_exp_copy.glob("scores/units/*/*")
    )
