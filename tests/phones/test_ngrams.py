import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import rows, unitvox, write
from unitvox.formats.lattice import read_lattices
from unitvox.phones.lattice_graph import phone_graph
from unitvox.phones.ngrams import expected_counts
from unitvox.phones.tokens import Tokens


@st.composite
def lattices(draw):
    """Arcs (source, target, label, graph cost, acoustic cost) of an acyclic graph; 0 is epsilon."""
    states = draw(st.integers(2, 6))
    ends = [(state, state + 1) for state in range(states - 1)]
    pairs = st.tuples(st.integers(0, states - 1), st.integers(0, states - 1))
    ends += [sorted(pair) for pair in draw(st.lists(pairs, max_size=8)) if pair[0] != pair[1]]
    costs = st.integers(-40, 40) | st.integers(-9000, 9000)
    arcs = [(*end, draw(st.integers(0, 3)), draw(costs) / 8, draw(costs) / 8) for end in ends]
    finals = {draw(st.integers(1, states - 1)) for _ in range(2)}
    return arcs, finals, draw(st.permutations(range(states)))


def paths(arcs, finals, state=0):
    if state in finals:
        yield (), 0.25
    for source, target, label, graph, acoustic in arcs:
        if source == state:
            for labels, cost in paths(arcs, finals, target):
                yield (label,) * (label > 0) + labels, cost + graph + 0.3 * acoustic


@given(lattice=lattices(), order=st.integers(1, 3))
def test_counts_equal_enumeration(tmp_path, lattice, order):
    arcs, finals, names = lattice
    lines = [f"{names[s]} {names[t]} {label} {g},{a}," for s, t, label, g, a in arcs]
    lines += [f"{names[state]} 0.25,0," for state in finals]
    ((_, read),) = read_lattices(write(tmp_path, l="u\n" + "\n".join(lines) + "\n\n") / "l")
    listed, expected = list(paths(arcs, finals)), np.zeros((4,) * order)
    weights = np.exp(min(cost for _, cost in listed) - np.array([cost for _, cost in listed]))
    for (labels, _), weight in zip(listed, weights / weights.sum(), strict=True):
        for first in range(len(labels) - order + 1):
            expected[labels[first : first + order]] += weight
    (counts,) = expected_counts(phone_graph(read, None), 4, order, 0.3, [99])
    np.testing.assert_allclose(counts, expected.ravel(), atol=1e-5)


@pytest.mark.parametrize(
    "name",
    [
        "lat_phone", "lat_phone/lat.1.txt.gz", "lat_word", "lat_word/lat.1.txt.gz",
        "lat_word/phone_lat.1.gz", "lat_small/lat.ark", "lat_small/lat.txt",
        "lat_small/lat.noncompact.ark", "lat_small/lat.noncompact.txt",
    ],
)  # fmt: skip
def test_counts_equal_kaldi(kaldi_files, name):
    bare = {n: re.sub(r"_[BEIS]$", "", s) for s, n in rows(kaldi_files / "phones.txt")}
    expected = Counter()
    for key, first, second, count in rows(kaldi_files / name.split("/")[0] / "bigram_counts.txt"):
        if first != "0":
            expected[key, bare[first], bare[second]] += float(count)
    shown = unitvox("show-ngrams", kaldi_files / name, "--model", kaldi_files / "mono/final.mdl")
    ours = {tuple(r[:3]): float(r[3]) for r in map(str.split, shown.stdout.splitlines())}
    assert max(abs(ours.get(key, 0) - expected[key]) for key in {*ours, *expected}) < 1e-3


def test_word_lattices_need_their_model(kaldi_files):
    assert "no final.mdl" in unitvox("show-ngrams", kaldi_files / "lat_word", fails=True).stderr


@pytest.mark.parametrize(
    ("arcs", "said"),
    [("0 1 1\n1 0 1\n1\n", "cycle"), ("0 1 1\n", "empty"), ("0 1 1 nan,0,\n1\n", "corrupt")],
)
def test_faults_name_the_utterance(tmp_path, arcs, said):
    write(tmp_path, **{"lat.txt": f"utt9\n{arcs}\n", "phones.txt": "<eps> 0\na 1\n"})
    assert re.search(f"utt9.*{said}", unitvox("show-ngrams", tmp_path, fails=True).stderr)


def test_one_best_counts_keep_within_utterances_and_join_silences():
    utterances = [np.array([0, 1, 2, 2, 0]), np.array([0, 3])]
    tokens = Tokens.join([(symbols, np.full(len(symbols), 3)) for symbols in utterances])
    counts = tokens.ngram_counts(4, 2).reshape(4, 4)
    assert np.argwhere(counts).tolist() == [[0, 2], [0, 3], [2, 0], [2, 2]]
    assert counts.sum() == 4
