import numpy as np
import pytest

from support import ROOT, script, unitvox, write
from unitvox.casework.comparison import compare
from unitvox.casework.pack import Pack
from unitvox.casework.reference import KNOWN, QUESTIONED, _cohorts, reference_trials


@pytest.fixture(scope="module")
def lab(demo, tmp_path_factory):
    """24 speakers with four sides each, two from each of two sessions."""
    folder = tmp_path_factory.mktemp("lab") / "data"
    script(ROOT / "utils/combine_data_dirs.sh", demo / "dev", demo / "eval", folder)
    sides = (folder / "wav.scp").read_text().split()[::2]
    return write(folder, reco2session="".join(f"{side} {int(side[-1]) // 2}\n" for side in sides))


def test_targets_cross_sessions_and_the_new_pack_compares(exp, lab, demo, tmp_path):
    said = unitvox(
        "calibrate", "--model", exp / "model", lab, tmp_path / "p", "--population", "ours"
    ).stdout
    assert said.splitlines()[-2].split()[1:4] == ["24", str(24 * 4), str(2 * 66 * 16)]
    pack = Pack(tmp_path / "p")
    assert len(pack.scorer.cohort) == 96 + 96
    for size in (1, 2, 5):
        models, pairs, known = reference_trials(pack.reference, size)
        assert len(models[0]) == min(size, 2)
        for model, test in pairs[known.labels]:
            assert pack.reference.session[test] not in pack.reference.session[models[model]]
    found = compare(pack, *(demo / f"wav/train00-{take}.wav" for take in (0, 1)), sex="f")
    assert found.log10_lr > 0 and found.population == "ours; women only"


def test_two_conditions(exp, lab, tmp_path):
    unitvox("calibrate", "--model", exp / "model", lab, tmp_path / "p", "--questioned", lab)
    reference = Pack(tmp_path / "p").reference
    models, pairs, known = reference_trials(reference, 1)
    assert set(reference.role[np.ravel(models)]) == {KNOWN} and set(
        reference.role[pairs[:, 1]]
    ) == {QUESTIONED}
    assert known.labels[known.cuts == 0].sum() == 24 * 8


def test_too_few_speakers(exp, lab, tmp_path):
    done = unitvox(
        "calibrate", "--model", exp / "model", lab, tmp_path / "p", "--sex", "m", fails=True
    )
    assert "12 usable reference speakers" in done.stderr and not (tmp_path / "p").exists()


def test_no_trial_is_normalised_by_its_own_speakers():
    members = np.array([-1, -1, *range(20)])
    speakers = np.argwhere(np.ones((20, 20)))
    parts = list(_cohorts(members, speakers))
    assert (sum(trials.astype(int) for trials, _ in parts) == 1).all()
    for trials, kept in parts:
        assert kept[:2].all() and not set(members[kept]) & set(speakers[trials].ravel())
