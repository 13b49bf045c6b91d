"""All but the network also runs on a later Python than that of .python-version."""

import os
import sys
import tomllib

import pytest

from support import FRESH, ROOT, SMALL, recipe, results, script

# What the recipe on the demo corpus does not reach: unpacking, FFmpeg, and writing TextGrids.
_THE_REST = """
import tarfile, soundfile
from pathlib import Path
from unitvox.corpora.download import unpack
from unitvox.formats.audio import read_audio
from unitvox.formats.labels import Interval, read_tiers, write_textgrid

soundfile.write("a.mp3", [0.0] * 16000, 16000)
with tarfile.open("a.tar", "w") as tar:
    tar.add("a.mp3", "inner/a.mp3")
unpack(Path("a.tar"), Path("out"))
write_textgrid(Path("a.TextGrid"), [Interval(0, 1, "AH")], 1)
print(len(read_audio("out/inner/a.mp3", 8000)), read_tiers(Path("a.TextGrid"))["phones"][0].label)
"""


@pytest.mark.long
@pytest.mark.skipif("UNITVOX_NEWEST_PYTHON" not in os.environ, reason="no UNITVOX_NEWEST_PYTHON")
def test_the_newest_python_gives_the_same_results(mini_exp, mini, tmp_path):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    script(os.environ["UNITVOX_NEWEST_PYTHON"], "-m", "venv", "--without-pip", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    script(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", *declared)
    assert script(python, "-c", _THE_REST, cwd=tmp_path).stdout == "8000 AH\n"
    env = FRESH | {"UNITVOX_PYTHON": str(python), "NUMBA_CACHE_DIR": str(tmp_path / "numba")}
    systems = "--systems", "gmm units"
    recipe("--data", mini, "--exp", tmp_path / "exp", *SMALL, *systems, env=env)
    found, expected = results(tmp_path / "exp"), results(mini_exp)
    assert found and (tmp_path / "exp/report/index.html").exists()
    for row, figures in found.items():
        assert figures["min_cllr"] == pytest.approx(expected[row]["min_cllr"], abs=0.05), row
