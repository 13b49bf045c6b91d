"""The package outside its checkout. The README's own commands are in test_readme.py."""

import site
import sys

import pytest

from support import ROOT, SMALL, assert_same_scores, scores, script, write

CLEAN = {"UNITVOX_PYTHON": "", "PYTHONPATH": ""}


def installed(folder, source):
    """A new environment that borrows only the dependencies of this one."""
    script(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    packages = next(folder.glob("venv/lib/*/site-packages"))
    write(packages, **{"borrowed.pth": "\n".join(site.getsitepackages())})
    pip = sys.executable, "-m", "pip", "--python", folder / "venv/bin/python"
    script(*pip, "install", "--no-deps", "--ignore-installed", source, env=CLEAN)
    return folder / "venv/bin/unitvox", packages


def test_the_wheel_runs_and_makes_an_editable_recipe(exp, demo, tmp_path):
    script(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT, env=CLEAN)
    command, packages = installed(tmp_path, next(tmp_path.glob("*.whl")))
    words = "--data", demo, *SMALL, "--systems", "ngram-llr-1best"
    script(command, "run", *words, env=CLEAN, cwd=tmp_path)
    assert_same_scores(scores(exp, "ngram-llr-1best/*/*"), scores(tmp_path / "exp/demo"))
    assert (packages / "unitvox/models/librispeech-telephone/pack.json").exists()
    script(command, "init", "mine", env=CLEAN, cwd=tmp_path)
    stages = tmp_path / "mine/steps/libs/unitvox/jobs/outputs.py"
    stages.write_text(stages.read_text().replace('"front end"', '"my front end"'))
    done = script("./run.sh", *words, "--stop-stage", 1, env=CLEAN, cwd=tmp_path / "mine")
    assert "my front end" in done.stdout and not (tmp_path / "mine/.venv").exists()
    assert "already exists" in script(command, "init", "mine", cwd=tmp_path, fails=True).stderr


def test_a_git_url_installs_the_recipe(demo, tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    command, _ = installed(tmp_path, f"git+{ROOT.as_uri()}")
    script(command, "run", "--data", demo, "--stop-stage", 1, env=CLEAN, cwd=tmp_path)
    assert (tmp_path / "exp/demo/feats/eval/feats.scp").exists()
