from support import ROOT, rows, script, unitvox, write
from unitvox.formats.datadir import read_data_dir


def test_fixing_lists_what_it_drops_and_leaves_the_original(demo, tmp_path):
    wav = demo / "wav/dev00-0.wav"
    broken = write(
        tmp_path / "broken",
        wav_scp=f"r {wav}\nr {wav}\nlost /nowhere.wav\nunused {wav}\n",
        segments="a r 0 1\nb r 1 2\nlate r 1 999\nodd r 2 1\nc lost 0 1\n"
        "alone r 0 1\ntwice r 0 1\n",
        utt2spk="a s\nb s\nlate s\nodd s\nc s\ntwice s\ntwice t\n",
        spk2utt="stale x\n",
        text="a one\nc two\n",
    )
    before = {path: path.read_bytes() for path in broken.iterdir()}
    assert "duplicate id" in unitvox("validate-data", broken, fails=True).stderr
    script(ROOT / "utils/fix_data_dir.sh", broken, tmp_path / "fixed")
    assert "2 utterances" in unitvox("validate-data", tmp_path / "fixed").stdout
    assert {row[0] for row in rows(tmp_path / "fixed/dropped")} == {
        "late",
        "odd",
        "c",
        "alone",
        "twice",
    }
    assert rows(tmp_path / "fixed/text") == [["a", "one"]]
    assert before == {path: path.read_bytes() for path in broken.iterdir()}


def test_a_subset_keeps_its_trials(demo, tmp_path):
    script(
        ROOT / "utils/subset_data_dir.sh", "--sex", "f", "--first", 2, demo / "dev", tmp_path / "s"
    )
    assert "8 sides, 2 speakers, 68 trials" in unitvox("validate-data", tmp_path / "s").stdout
    assert (
        "unknown option --frist"
        in script(
            ROOT / "utils/subset_data_dir.sh",
            "--frist",
            2,
            demo / "dev",
            tmp_path / "t",
            fails=True,
        ).stderr
    )


def test_splitting_and_combining_undo_each_other(demo, tmp_path):
    script(ROOT / "utils/split_data_dir.sh", demo / "dev", 3, tmp_path / "parts")
    parts = sorted((tmp_path / "parts").iterdir())
    assert [len(rows(part / "spk2utt")) for part in parts] == [4, 4, 4]
    script(ROOT / "utils/combine_data_dirs.sh", *parts, tmp_path / "all")
    assert read_data_dir(tmp_path / "all").sides == read_data_dir(demo / "dev").sides
    write(tmp_path / "other", wav_scp="dev00-0 /other.wav\n", utt2spk="dev00-0 dev00\n")
    done = script(
        ROOT / "utils/combine_data_dirs.sh",
        demo / "dev",
        tmp_path / "other",
        tmp_path / "x",
        fails=True,
    )
    assert "another meaning: dev00-0" in done.stderr
