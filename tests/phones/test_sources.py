import gzip
import re
import shutil

import numpy as np
import pytest

from support import SAVED_AS, rows, unitvox, write
from unitvox.errors import InputError
from unitvox.formats.datadir import DataDir, Utterance
from unitvox.formats.labels import Interval, read_tiers, write_textgrid
from unitvox.phones.alignment import Alignment
from unitvox.phones.finding import alignment_files
from unitvox.phones.inventory import phone_names
from unitvox.phones.matching import match_utterances
from unitvox.phones.sources import read_alignments

CTM = "u 1 0.00 0.10 sil\nu 1 0.10 0.07 N\nu 1 0.17 0.05 N\nu 1 0.22 0.09 AH0\n"
TOKENS = [("sil", 0, 10), ("N", 10, 17), ("N", 17, 22), ("AH0", 22, 31)]


def tokens(alignment):
    return list(zip(alignment.labels, alignment.starts, alignment.ends, strict=True))


def read(path):
    entries = read_alignments(alignment_files(path))
    return {key: tokens(*tracks.values()) for key, tracks in entries}


@pytest.mark.parametrize("name", ["mono", "tri", "chain"])
def test_show_alignments_equals_kaldi(kaldi_files, name):
    bare = {n: re.sub(r"_[BEIS]$", "", s) for s, n in rows(kaldi_files / "phones.txt")}
    ctm = rows(kaldi_files / name / "phones.ctm")
    expected = [[*r[:2], f"{float(r[2]):.3f}", f"{float(r[3]):.3f}", bare[r[4]]] for r in ctm]
    shown = unitvox("show-alignments", kaldi_files / name).stdout
    assert [line.split() for line in shown.splitlines()] == expected


@pytest.mark.parametrize(
    "name",
    ["ali.txt", "ali.noreorder.txt", "phones.lengths.txt", "phones.lengths.ark", "phones.ctm"],
)
def test_kaldi_forms_agree(kaldi_files, name):
    assert read(kaldi_files / "mono" / name) == read(kaldi_files / "mono")


@pytest.mark.parametrize("name", ["phones.per_frame.txt", "phones.per_frame.ark"])
def test_phones_by_frame(kaldi_files, name):
    def by_frame(path):
        return {k: [x for x, a, b in own for _ in range(a, b)] for k, own in read(path).items()}

    assert by_frame(kaldi_files / "mono" / name) == by_frame(kaldi_files / "mono")


@pytest.mark.parametrize(
    ("name", "removed", "model", "said"),
    [
        ("chain", "frame_subsampling_factor", None, "no file frame_subsampling_factor"),
        ("tri", "final.mdl", None, "there is no final.mdl"),
        ("tri", "final.mdl", "mono", "do not fit the model"),
        ("mono", "ali.2.gz", None, "lacks ali.2.gz"),
        ("mono", "phones.txt", None, "no phones.txt"),
    ],
)
def test_broken_kaldi_directories(kaldi_files, tmp_path, name, removed, model, said):
    folder = shutil.copytree(kaldi_files / name, tmp_path / "ali", ignore=lambda *_: [removed])
    folder.chmod(0o755)
    if model:
        shutil.copy(kaldi_files / model / "final.mdl", folder)
    with pytest.raises(InputError, match=said):
        read(folder)


def test_gzipped_text_and_stale_jobs(kaldi_files, tmp_path):
    for name in ("final.mdl", "phones.txt"):
        shutil.copy(kaldi_files / "mono" / name, tmp_path)
    (tmp_path / "ali.1.gz").write_bytes(gzip.compress((kaldi_files / "mono/ali.txt").read_bytes()))
    write(tmp_path, **{"num_jobs": "1\n", "ali.2.gz": "left from an earlier run"})
    assert read(tmp_path) == read(kaldi_files / "mono")


def test_bare_phone_sequences_have_no_durations(kaldi_files):
    with pytest.raises(InputError, match="no phone durations"):
        read(kaldi_files / "mono/phones.seq.txt")


@pytest.mark.parametrize(
    "text",
    [*(save(CTM) for save in SAVED_AS.values()), ";; by hand\n" + CTM.replace("\n", " 0.93\n")],
)
def test_ctm_as_saved(tmp_path, text):
    assert read(write(tmp_path, **{"a.ctm": text})) == {"u": TOKENS}


@pytest.mark.parametrize("way", SAVED_AS)
def test_htk_labels(tmp_path, way):
    lines = "".join(f"{a}00000 {b}00000 x-{name}+y -3.2\n" for name, a, b in TOKENS)
    write(tmp_path / "mlf", **{"a.mlf": SAVED_AS[way](f'#!MLF!#\n"*/u.lab"\n{lines}.\n')})
    write(tmp_path / "lab", **{"u.lab": SAVED_AS[way](lines)})
    assert read(tmp_path / "mlf") == read(tmp_path / "lab") == {"u": TOKENS}


@pytest.mark.parametrize("tier", ["phones", "phone", "Anna - phones"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("short", [False, True])
def test_textgrids(tmp_path, tier, encoding, short):
    path = tmp_path / "u.TextGrid"
    write_textgrid(path, [Interval(a / 100, b / 100, name) for name, a, b in TOKENS], 0.31)
    text = path.read_text().replace('"phones"', f'"{tier}"')
    if short:
        head, body = text.split("\n\n", 1)
        values = re.findall(r"(?m)(?:= |\? )(.*?) *$", body)
        text = head + "\n\n" + "\n".join(values) + "\n"
    path.write_text(text, encoding, newline="\r\n")
    write(tmp_path, **{"u.lab": "a transcript, as aligners leave it"})
    assert read(tmp_path) == {"u": TOKENS}


def test_real_textgrids(shared):
    paths = sorted((shared / "formats/textgrid").glob("*.TextGrid"))
    assert paths and all(any(read_tiers(path).values()) for path in paths)


@pytest.mark.parametrize(
    ("labels", "seconds"), [(["hello", "there", "world"] * 9, 0.3), (["A", "B", "C"] * 9, 0.01)]
)
def test_words_and_spikes_are_refused(tmp_path, labels, seconds):
    text = "".join(f"u 1 {k / 2} {seconds} {label}\n" for k, label in enumerate(labels))
    with pytest.raises(InputError, match="no phone durations"):
        read(write(tmp_path, **{"a.ctm": text}))


def test_names():
    labels = ["AH0_B", "ah1_E", "AH", "sil", "SIL_S", "sp", "<eps>", "", "spn"]
    assert list(phone_names(labels, {}, False).values()) == ["AH"] * 3 + ["SIL"] * 5 + ["SPN"]
    assert phone_names(["AH0_B", "SIL_E"], {}, True) == {"AH0_B": "AH0_B", "SIL_E": "SIL"}
    assert phone_names(["AO1_I", "AA"], {"AO": "AA"}, False) == {"AO1_I": "AA", "AA": "AA"}
    other = ["n", "N", "a", "ʃ", "t͡s", "2", "E"]
    assert list(phone_names(other, {}, False).values()) == other


@pytest.mark.parametrize("frames", [29, 30, 33])
def test_lengths_are_fitted_within_two_frames(frames):
    assert Alignment.from_lengths(["a", "b"], np.array([10, 21])).fitted(frames).ends[-1] == frames


@pytest.mark.parametrize(("frames", "said"), [(34, "31 frames.*have 34"), (92, "chain model")])
def test_other_lengths_are_errors(frames, said):
    with pytest.raises(InputError, match=said):
        Alignment.from_lengths(["a", "b"], np.array([10, 21])).fitted(frames)


def test_times_by_recording_and_channel():
    utts = [Utterance("x", "r", "s", "s", 1.0, 1.32, 0), Utterance("y", "r", "t", "t", 0, 0.32, 1)]
    tracks = {
        "A": Alignment.from_intervals([Interval(0.5, 1.1, "a"), Interval(1.2, 2, "b")]),
        "B": Alignment.from_intervals([Interval(0, 2, "c")]),
    }
    data = DataDir(utts, {"r": "/calls/file.wav"})
    for key in ("r", "file"):
        found = dict(match_utterances([(key, tracks), ("other", {})], data, {"x": 30, "y": 30}))
        assert tokens(found["x"]) == [("a", 0, 10), ("", 10, 20), ("b", 20, 30)]
        assert tokens(found["y"]) == [("c", 0, 30)]
