"""The shipped packs on real speech, changed by sox and ffmpeg."""

import io
import json
import shutil
import subprocess
import sys
import tarfile
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
import soundfile

from support import ROOT, rows, script, unitvox
from unitvox.casework.comparison import OutsideValidationError, compare
from unitvox.casework.pack import Pack
from unitvox.report.case import case_report

FORMAT_1 = "cb1c5c8"
# Two women and three men of eval. A name has the speaker, and a letter for the session.
SIDES = {
    "w1a": "0121-121726-00", "w1b": "0121-127105-00", "w2a": "0237-126133-00",
    "m1a": "1089-134686-00", "m1b": "1089-134691-00", "m2a": "0260-123286-00",
    "m3a": "1320-122612-00",
}  # fmt: skip
TELEPHONE = "rate 8000 highpass 200 lowpass 3500"


@pytest.fixture(scope="module")
def pack():
    return Pack("librispeech-telephone")


@pytest.fixture(scope="module")
def first_release(tmp_path_factory):
    """The package as the first release had it, with its shipped pack."""
    words = "git", "-C", ROOT, "archive", FORMAT_1, "steps/libs", "conf"
    done = subprocess.run(words, capture_output=True)
    if done.returncode:
        pytest.skip("this checkout lacks the first release")
    folder = tmp_path_factory.mktemp("first")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return folder / "steps/libs"


@pytest.fixture(scope="module")
def old_pack(first_release):
    return Pack(first_release / "unitvox/models/librispeech-telephone")


@pytest.fixture(scope="module")
def side(shared, tmp_path_factory):
    """Makes a side's file through sox effects."""
    if not (shutil.which("sox") and shutil.which("ffmpeg")):
        pytest.skip("sox and ffmpeg are not installed")
    folder = tmp_path_factory.mktemp("sides")
    for name, source in SIDES.items():
        soundfile.write(
            folder / f"{name}.wav", *soundfile.read(shared / f"corpus/audio/eval/{source}.opus")
        )

    def made(name, effects=""):
        path = folder / f"{name} {effects}.wav"
        script("sox", "-V1", "-R", "-D", "-v", 0.7, folder / f"{name}.wav", path, *effects.split())
        return path

    return made


@pytest.fixture(scope="module")
def corpus(shared, made_once):
    words = sys.executable, shared / "corpus/prepare.py", "--speakers", 12, "wideband"
    return made_once("wideband", partial(script, *words))


def lr(pack, *paths):
    return compare(pack, paths[:-1], paths[-1]).log10_lr_unbounded


def joined(path, *parts):
    soundfile.write(path, np.concatenate(parts), 8000)
    return path


@pytest.mark.long
def test_conditions_that_training_never_saw(corpus, side):
    """A small form of the manual's table. Its 36 targets show only that LRs are not flattened."""
    only = "clean-landline room-and-mobile wideband-and-mobile overdrive reversed"
    words = "--sides", 3, "--only", only, corpus / "eval", corpus / "train"
    header, *lines, _ = map(
        str.split, script(ROOT / "local/check_conditions.sh", *words).stdout.splitlines()
    )
    table = {line[0]: dict(zip(header, line, strict=True)) for line in lines}
    assert list(table) == only.split() and table.pop("reversed")["answered"] == "0.0"
    for row in table.values():
        assert int(row["nontargets"]) > 250 and (row[">100"] == "-" or float(row[">100"]) <= 0.5)
        if row["ordinary"] == "yes":
            assert float(row["answered"]) >= 90 and float(row["cllr"]) < 0.7


@pytest.mark.parametrize("name", ["sharp_band", "room", "clipped", "hold_music", "padded_noise"])
def test_the_first_releases_worst_pairs(pack, shared, name):
    try:
        assert lr(pack, *sorted(shared.glob(f"cases/different/{name}_?.wav"))) < 1
    except OutsideValidationError:
        assert name in ("clipped", "padded_noise")


@pytest.mark.parametrize("rate", [16000, 44100, 48000])
def test_wideband_audio_is_brought_to_the_packs_band(pack, side, rate):
    found = compare(pack, side("w1a", f"rate {rate}"), side("w1b", "rate 8000"))
    assert (
        found.log10_lr > 0
        and f"from {rate / 1000:g} kHz to the pack&#39;s 8 kHz" in case_report(found)
    )
    narrow = lr(pack, side("w1a", "rate 8000"), side("w1b", "rate 8000"))
    assert found.log10_lr_unbounded == pytest.approx(narrow, abs=0.3)


@pytest.fixture(params=["format 2", "format 1"])
def any_pack(request):
    return request.getfixturevalue("pack" if request.param == "format 2" else "old_pack")


@pytest.fixture(scope="module")
def call(side):
    """A side's samples on a slightly noisy line, which packs of both formats accept."""

    def made(name, effects=""):
        samples = soundfile.read(side(name, f"{effects} {TELEPHONE}"))[0]
        noise = np.random.default_rng(len(samples)).normal(size=len(samples))
        return samples + noise * samples.std() / 30

    return made


def tune(seconds, seed):
    """Plucked chords from sox's own synthesiser."""
    rng, notes = np.random.default_rng(seed), []
    for _ in range(2 * seconds):
        chord = [word for step in rng.integers(-20, 12, 2) for word in ("pluck", f"%{step}")]
        words = ["sox", "-V1", "-n", "-r", "8000", "-c", "1", "-t", "f32", "-", "synth", "0.5"]
        notes.append(np.frombuffer(subprocess.check_output([*words, *chord]), np.float32))
    return np.concatenate(notes) / 3


def test_digital_silence_changes_no_measure(any_pack, call, tmp_path):
    known, samples = joined(tmp_path / "k.wav", call("w1a")), call("w1b")
    plain = compare(any_pack, known, joined(tmp_path / "plain.wav", samples))
    padded = compare(
        any_pack, known, joined(tmp_path / "padded.wav", np.zeros(24013), samples, np.zeros(333))
    )
    assert padded.log10_lr_unbounded == pytest.approx(plain.log10_lr_unbounded, abs=1e-4)
    assert padded.questioned.side.quality == pytest.approx(plain.questioned.side.quality)
    noisy = samples + np.random.default_rng(0).normal(size=len(samples)) * samples.std() * 1.5
    with pytest.raises(OutsideValidationError, match="noise"):
        compare(any_pack, known, joined(tmp_path / "noisy.wav", np.zeros(40000), noisy / 3))


def test_music_and_tones_are_left_out(any_pack, call, tmp_path):
    ringing = np.sin(np.arange(48000) * 0.334) * (np.arange(48000) % 24000 < 8000) / 5
    first, second = call("w1a"), call("w2a")
    plain = lr(any_pack, joined(tmp_path / "a.wav", first), joined(tmp_path / "b.wav", second))
    found = compare(
        any_pack,
        joined(tmp_path / "c.wav", tune(10, 0), first),
        joined(tmp_path / "d.wav", ringing, tune(10, 1), second, tune(4, 2)),
    )
    assert found.log10_lr_unbounded == pytest.approx(plain, abs=0.4)
    assert found.questioned.left_out_seconds > 19 and "hold no speech" in " ".join(found.notes)
    for sound in (tune(15, 3), ringing, np.random.default_rng(0).normal(0, 0.1, 80000)):
        with pytest.raises(OutsideValidationError, match="no speech"):
            compare(any_pack, tmp_path / "a.wav", joined(tmp_path / "sound.wav", sound))


def test_reversed_and_synthetic_speech_are_refused(any_pack, call, demo, tmp_path):
    known = joined(tmp_path / "k.wav", call("w1a"))
    with pytest.raises(OutsideValidationError, match="played backwards"):
        compare(any_pack, known, joined(tmp_path / "q.wav", call("w2a", "reverse")))
    with pytest.raises(OutsideValidationError, match="synthetic speech"):
        compare(any_pack, known, demo / "wav/eval00-0.wav")


@pytest.mark.parametrize(
    "edit",
    ["speed 1.005", "speed 0.97", "tempo 1.05", "trim 9 8", "silence -l 1 0.05 1% -1 0.05 1%"],
)
def test_an_edited_copy_is_still_a_copy(any_pack, call, tmp_path, edit):
    paths = joined(tmp_path / "k.wav", call("m1a")), joined(tmp_path / "q.wav", call("m1a", edit))
    with pytest.raises(OutsideValidationError, match="the same recording"):
        compare(any_pack, *paths)


def test_known_recordings_of_different_speakers_are_refused(any_pack, call, tmp_path):
    paths = {name: joined(tmp_path / f"{name}.wav", call(name)) for name in SIDES}
    with pytest.raises(OutsideValidationError, match=r"not seem to be of one speaker: .* against "):
        compare(any_pack, [paths[name] for name in ("m1a", "m2a", "m3a")], paths["m1b"])
    assert compare(any_pack, [paths["m1a"], paths["m1b"]], paths["m2a"]).log10_lr < 0


def test_a_shared_small_vocabulary_is_calibrated_for_or_refused(pack, shared):
    paths, answers = sorted(shared.glob("shifted/spellers/*-a.opus")), []
    for first, second in pairwise(paths[:13]):
        try:
            answers.append(lr(pack, first, second))
        except OutsideValidationError as error:
            assert "words" in str(error)
    assert answers and max(answers) < 2


@pytest.mark.long
def test_a_pack_of_format_1_gives_the_first_releases_lrs(
    first_release, old_pack, call, side, tmp_path
):
    paths = {name: joined(tmp_path / f"{name}.wav", call(name)) for name in ("w1a", "w1b", "w2a")}
    for other in ("w1b", "w2a"):
        words = "compare", "--model", old_pack.folder, paths["w1a"], paths[other], "--json"
        released = sys.executable, "-P", "-m", "unitvox.cli.main", *words
        then = json.loads(script(*released, env={"PYTHONPATH": str(first_release)}).stdout)
        now = json.loads(unitvox(*words).stdout)
        assert "systems" in now.keys() - then.keys()  # so the two are different code
        assert now["log10_lr"] == pytest.approx(then["log10_lr"], abs=0.2)
        assert now["trajectory_log10_lrs"] == pytest.approx(then["trajectory_log10_lrs"], abs=0.3)
        assert now["log10_bounds"] == then["log10_bounds"] and now.keys() >= then.keys()
    few = compare(old_pack, paths["w1a"], paths["w1b"], units="N IY AE", sex="f")
    assert set(few.units) == {"N", "IY", "AE"} and "format 1" in case_report(few)
    with pytest.raises(OutsideValidationError, match="bandwidth"):
        compare(old_pack, side("w1a"), side("w1b"))


@pytest.mark.long
def test_a_long_recording_gains_nothing_from_a_shared_channel(pack, corpus, side, tmp_path):
    """Three minutes a side, of four women through one line."""
    audio, sexes = dict(rows(corpus / "eval/wav.scp")), dict(rows(corpus / "eval/spk2gender"))
    paths, totals = [], {}
    for speaker in [speaker for speaker in sexes if sexes[speaker] == "f"][:4]:
        own = [path for name, path in audio.items() if name.startswith(speaker)][:5]
        paths.append(tmp_path / f"{speaker}.wav")
        line = "gain -6 overdrive 8 rate 8000 sinc 350-3100"
        script("sox", "-V1", "-R", *own, paths[-1], *line.split())
        script("sox", paths[-1], paths[-1].with_suffix(".short.wav"), "trim", 0, 35)
    for ending in (".wav", ".short.wav"):
        own = [path.with_suffix(ending) for path in paths]
        totals[ending] = np.mean([lr(pack, *pair) for pair in pairwise(own)])
    assert totals[".wav"] < min(totals[".short.wav"] + 0.5, 0)
