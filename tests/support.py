"""What several test modules share."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st

from unitvox.settings import load_settings

ROOT = Path(__file__).resolve().parents[1]
SMALL = ("--config", ROOT / "tests/small.conf")
ENV = {"UNITVOX_PYTHON": sys.executable, "PYTHONPATH": str(ROOT / "steps/libs")}
ENV["UNITVOX_NFS_WAIT"] = "2"
ENV["LOKY_MAX_CPU_COUNT"] = "1"  # joblib's processes would outlive a fork
# All tests share one server of forks, which conftest.py starts. With `env=FRESH`, as for users,
# a run starts its own, and any other command is a new Python.
FRESH = {"UNITVOX_FORKS": "", "LOKY_MAX_CPU_COUNT": "2"}
DEFAULT_SYSTEMS = load_settings().systems
SMALL_JOBS = {"UNITVOX_JOB_MINUTES": "0"}  # so that every step has --nj jobs, even on the demo

# How people and their editors really save a table.
SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "no final newline": lambda text: text.rstrip("\n"),
}


def long(*values):
    """A case of a parametrised test that only the long form runs."""
    return pytest.param(*values, marks=pytest.mark.long)


def _environment(changes):
    return os.environ | ENV | (changes or {})


@contextmanager
def fork_server(folder, env=None):
    """It serves the commands whose UNITVOX_FORKS is this empty folder."""
    words = '. "$0/path.sh"; exec_python unitvox.cli.forks.server "$1"', ROOT, folder
    with subprocess.Popen(["bash", "-c", *words], env=_environment(env)) as server:
        wait_until(Path(folder, "socket").exists)
        try:
            yield
        finally:
            server.terminate()


def script(*words, env=None, cwd=None, fails=False):
    """Run a command. With `fails`, it must exit non-zero and show no traceback."""
    done = subprocess.run(
        list(map(str, words)),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=_environment(env),
        cwd=cwd,
    )
    assert bool(done.returncode) == fails, done.stdout[-2000:] + done.stderr[-4000:]
    assert "Traceback" not in done.stderr, done.stderr
    return done


def recipe(*words, **options):
    return script(ROOT / "run.sh", *words, **options)


def step(name, *words, **options):
    return script(ROOT / "steps" / f"{name}.sh", *words, **options)


def unitvox(*words, **options):
    return script(ROOT / "utils/unitvox", *words, **options)


def start(*words, env=FRESH):
    """Start a command as a shell would a foreground job: in a process group of its own."""
    return subprocess.Popen(
        list(map(str, words)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=_environment(env),
        process_group=0,
    )


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def is_alive(pid):
    try:
        with open(f"/proc/{pid}/stat") as status:
            return status.read().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def rows(path):
    return [line.split() for line in Path(path).read_text(encoding="utf-8").splitlines()]


def write(folder, **tables):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in tables.items():
        (folder / name.replace("_scp", ".scp")).write_bytes(text.encode())
    return folder


def small_corpus(folder, demo, speakers=range(3), takes=range(2), audio=None):
    """A few of the demo's sides, with no trial lists. `audio` is another folder of their files."""
    for name in ("train", "dev", "eval"):
        ids = [f"{name}{speaker:02}-{take}" for speaker in speakers for take in takes]
        write(
            folder / name,
            wav_scp="".join(f"{i} {audio or demo / 'wav'}/{i}.wav\n" for i in ids),
            utt2spk="".join(f"{i} {i[:-2]}\n" for i in ids),
        )
    return folder


def program(path, text):
    write(path.parent, **{path.name: text})
    path.chmod(0o755)
    return path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def scores(exp, pattern="*/*/*"):
    """Every score of an experiment, by file and trial."""
    found = {
        (path.relative_to(exp).as_posix(), model, test): float(score)
        for path in (exp / "scores").glob(pattern)
        for model, test, score in rows(path)
    }
    assert found
    return found


def assert_same_scores(first, second, tolerance=1e-3):
    assert first.keys() == second.keys()
    np.testing.assert_allclose([second[key] for key in first], list(first.values()), 0, tolerance)


def results(exp):
    header, *lines = rows(exp / "results.tsv")
    return {tuple(r[:3]): dict(zip(header[3:], map(float, r[3:]), strict=True)) for r in lines}


def made(exp):
    """The attempt that made each finished output."""
    plans = (path.with_name("plan.json") for path in exp.rglob(".stamp/done.json"))
    return {str(p.parents[1].relative_to(exp)): json.loads(p.read_text())["attempt"] for p in plans}


def remade(before, exp):
    return {name for name, attempt in made(exp).items() if before.get(name) != attempt}


def labelled_scores(seed=0, targets=300, nontargets=3000, gap=3.0):
    rng = np.random.default_rng(seed)
    labels = np.arange(targets + nontargets) < targets
    return rng.normal(size=len(labels)) + gap * labels, labels


@st.composite
def damaged(draw, sample):
    """The bytes of `sample`, overwritten in a few places and perhaps cut short."""
    data = bytearray(sample)
    extremes = st.sampled_from([b"\xff\xff\xff\x7f", b"\xff\xff\xff\xff", b"\0\0\0\0", b"9" * 12])
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, min(len(data), 120)) | st.integers(0, len(data)))
        patch = draw(st.binary(min_size=1, max_size=4) | extremes)
        data[at : at + len(patch)] = patch
    return bytes(data[: draw(st.none() | st.integers(0, len(data)))])
