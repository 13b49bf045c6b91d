import contextlib
import gzip
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import damaged, write
from unitvox.errors import InputError
from unitvox.formats.lattice import read_lattices, write_lattice
from unitvox.formats.transitions import left_to_right_model, read_transition_model
from unitvox.phones.decoder import make_lattice, search
from unitvox.phones.lattice_graph import phone_graph, phones_entered
from unitvox.phones.ngrams import expected_counts

TEXT = b"u \n0 1 1 0.5,1,2_4\n0 1 0 1,1,\n1 2 2 0,2,6_8\n2 0,0,\n\n"
MODEL = left_to_right_model(2, 3).encode()


def small_lattice():
    scores = np.random.default_rng(0).normal(size=(9, 6)).astype(np.float32)
    return make_lattice(search(scores, np.ones(10, bool), 0.0), 5.0)


def binary():
    write_lattice(stream := io.BytesIO(), "u", small_lattice())
    return stream.getvalue()


def test_written_lattices_read_back(tmp_path):
    (tmp_path / "l").write_bytes(gzip.compress(binary() * 2))
    original = small_lattice()
    for _, read in (both := list(read_lattices(tmp_path / "l"))):
        for name in ("source", "target", "label", "acoustic", "count"):
            np.testing.assert_array_equal(getattr(read, name)[:-1], getattr(original, name))
    assert len(both) == 2


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"utt9 \n\n", "empty"),
        (b"utt9 \n0 1 x 1,1,\n\n", "corrupt"),
        (binary().replace(b"u ", b"utt9 ", 1)[:-9], "truncated"),
    ],
)
def test_faults_name_the_utterance(tmp_path, data, said):
    (tmp_path / "l").write_bytes(data)
    with pytest.raises(InputError, match=f"utt9.*{said}"):
        list(read_lattices(tmp_path / "l"))


@given(data=damaged(binary()) | damaged(TEXT) | damaged(gzip.compress(TEXT, mtime=0)))
def test_any_bytes_give_counts_or_an_error(tmp_path, data):
    (tmp_path / "l").write_bytes(data)
    entered = phones_entered(read_transition_model(write(tmp_path, m=MODEL.decode()) / "m"))
    with contextlib.suppress(InputError):
        for _, lattice in read_lattices(tmp_path / "l"):
            counts = expected_counts(phone_graph(lattice, entered), 3, 2, 0.1, [99])
            assert np.isfinite(counts).all()


def check_model(path, data):
    path.write_bytes(data)
    with contextlib.suppress(InputError):
        assert len(read_transition_model(path).phone) <= 40 * len(data)


@given(data=damaged(MODEL) | st.binary(max_size=40))
def test_any_text_gives_a_model_or_an_error(tmp_path, data):
    check_model(tmp_path / "m", data)


@given(data=st.data(), name=st.sampled_from(["mono", "chain"]))
def test_any_bytes_give_a_model_or_an_error(tmp_path, kaldi_files, data, name):
    sample = (kaldi_files / name / "final.mdl").read_bytes()[:3000]
    check_model(tmp_path / "m", data.draw(damaged(sample)))


@pytest.mark.parametrize("name", ["mono", "tri", "chain"])
def test_binary_and_text_models_agree(kaldi_files, name):
    models = [read_transition_model(kaldi_files / name / f) for f in ("final.mdl", "trans.txt")]
    for field in vars(models[0]):
        np.testing.assert_array_equal(*(getattr(model, field) for model in models))
