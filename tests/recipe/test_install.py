"""The package outside its checkout, and the README's commands."""

import os
import re
import shutil
import site
import sys

import pytest
import soundfile

from support import FRESH, ROOT, SMALL, assert_same_scores, scores, script, write
from unitvox.settings import DEFAULTS, read_config

CLEAN = {"UNITVOX_PYTHON": "", "PYTHONPATH": ""}


def environment(folder):
    """A new one, which borrows this one's packages: pip and the dependencies."""
    script(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    packages = next(folder.glob("venv/lib/*/site-packages"))
    write(packages, **{"borrowed.pth": "\n".join(site.getsitepackages())})
    return folder / "venv/bin/python", packages


def installed(folder, source):
    python, packages = environment(folder)
    script(python, "-m", "pip", "install", "--no-deps", "--ignore-installed", source, env=CLEAN)
    return python.with_name("unitvox"), packages


@pytest.mark.long
def test_the_wheel_runs_and_makes_an_editable_recipe(mini_exp, mini, tmp_path):
    script(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT, env=CLEAN)
    command, packages = installed(tmp_path, next(tmp_path.glob("*.whl")))
    words = "--data", mini, *SMALL, "--systems", "ngram-llr-1best"
    script(command, "run", *words, env=CLEAN, cwd=tmp_path)
    assert_same_scores(scores(mini_exp, "ngram-llr-1best/*/*"), scores(tmp_path / "exp/mini"))
    assert (packages / "unitvox/models/librispeech-telephone/pack.json").exists()
    script(command, "init", "mine", env=CLEAN, cwd=tmp_path)
    assert not list(packages.glob("unitvox/**/benchmark*/"))
    own = tmp_path / "mine/steps/libs/unitvox/cli/experiment.py"
    own.write_text(own.read_text().replace("done in", "my copy is done in"))
    done = script("./run.sh", *words, "--stop-stage", 1, env=CLEAN, cwd=tmp_path / "mine")
    assert "my copy is done" in done.stdout and not (tmp_path / "mine/.venv").exists()
    assert "already exists" in script(command, "init", "mine", cwd=tmp_path, fails=True).stderr


@pytest.mark.long
def test_a_git_url_installs_the_recipe(mini, tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    command, _ = installed(tmp_path, f"git+{ROOT.as_uri()}")
    script(command, "run", "--data", mini, "--stop-stage", 1, env=CLEAN, cwd=tmp_path)
    assert (tmp_path / "exp/mini/feats/eval/feats.scp").exists()


@pytest.mark.long
def test_the_readmes_commands(demo, shared, tmp_path):
    """All but the one that runs these tests. The models are small, and no pack is built."""
    home, (python, _) = tmp_path / "clone", environment(tmp_path)
    shutil.copytree(
        ROOT,
        home,
        ignore=lambda folder, names: [
            n for n in names if n[0] == "." or (folder == str(ROOT) and n in ("data", "exp"))
        ],
    )
    defaults, small = (dict(read_config(path)) for path in (DEFAULTS, SMALL[1]))
    small["pack-copies"] = 0
    lines = (f'--{name}="{small.get(name, value)}"\n' for name, value in defaults.items())
    (home / "conf/default.conf").write_text("".join(lines))
    (home / "data").mkdir()
    (home / "data/demo").symlink_to(demo)
    for path in demo.glob("wav/train0*.wav"):
        shutil.copy(path, write(home / "recordings" / path.name[:7]))
    for name, path in zip(
        ("known", "questioned"), sorted(shared.glob("corpus/audio/eval/*")), strict=False
    ):
        soundfile.write(home / f"{name}.wav", *soundfile.read(path))
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    lines = [line for line in "".join(blocks).splitlines() if not line.startswith("tests/run.sh")]
    commands = "\n".join(['pip() { python -m pip "$@"; }', *lines])
    env = FRESH | {"PATH": f"{python.parent}:{os.environ['PATH']}", "PYTHONPATH": ""}
    said = script("bash", "-e", "-c", commands, env=env, cwd=home).stdout
    assert "plumbing" in said and "log10 LR" in said
    assert all(
        (home / name).exists()
        for name in ("exp/demo/report/index.html", "exp/mine/results.tsv", "case.html")
    )


def test_the_manuals_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r'(?:\]\(|src=")([^)"#]+)', page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
