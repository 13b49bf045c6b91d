"""Which files under a path are its alignments or lattices, and what lies beside them."""

import re
from pathlib import Path

from unitvox.errors import InputError, examples
from unitvox.formats.files import read_text

# In order of preference: aligners leave transcripts called .lab beside their TextGrids.
TIMED_SUFFIXES = (".textgrid", ".ctm", ".mlf", ".rec", ".lab")
_NOT_ALIGNMENTS = ("phones.txt", "words.txt")
_COMPANIONS = ("final.mdl", "phones.txt", "frame_subsampling_factor")


def numbered_files(folder: Path, stem: str) -> list[Path]:
    """The files STEM.N.gz of one Kaldi run. Those past num_jobs are left from an earlier one."""
    pattern = re.compile(rf"{stem}\.(\d+)(?:\.gz)?")
    matches = ((pattern.fullmatch(path.name), path) for path in sorted(folder.iterdir()))
    found = {int(match[1]): path for match, path in matches if match}
    jobs = sorted(found)
    if found and (folder / "num_jobs").exists():
        jobs = list(range(1, read_count(folder / "num_jobs") + 1))
        if missing := [f"{stem}.{job}.gz" for job in jobs if job not in found]:
            raise InputError(f"{folder} lacks {examples(missing)}, by its file num_jobs")
    return [found[job] for job in jobs]


def read_count(path: Path) -> int:
    text = read_text(path).strip()
    if not (text.isdecimal() and 0 < int(text) < 100_000):
        raise InputError(f"{path} must hold one positive whole number")
    return int(text)


def alignment_files(path: Path) -> list[Path]:
    """The file itself, or a folder's alignments in the first form that it has."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path} does not exist")
    if numbered := numbered_files(path, "ali"):
        return numbered
    below = [file for file in sorted(path.rglob("*")) if file.is_file() and file.name[0] != "."]
    for suffix in TIMED_SUFFIXES:
        if files := [file for file in below if label_suffix(file) == suffix]:
            return files
    archives = [
        file
        for file in below
        if file.parent == path
        and file.suffix in (".ark", ".txt", ".gz")
        and not file.name.startswith(("lat.", *_NOT_ALIGNMENTS))
    ]
    if not archives:
        raise InputError(
            f"{path} holds no alignments: expected ali.N.gz, .TextGrid, .ctm, .mlf or .lab files, "
            "or the archives of ali-to-phones"
        )
    return archives


def label_suffix(path: Path) -> str:
    return ".ctm" if path.name.split(".")[0] == "ctm" else path.suffix.lower()


def lattice_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path} does not exist")
    single = [file for name in ("lat.gz", "lat.ark", "lat.txt") if (file := path / name).exists()]
    if files := numbered_files(path, "lat") or single[:1]:
        return files
    raise InputError(f"{path} holds no lattices: expected lat.1.gz, lat.2.gz and so on")


def find_beside(folder: Path, name: str) -> Path | None:
    """In the folder, or else in its parent, where Kaldi's decoding leaves the model."""
    places = (folder / name, folder.resolve().parent / name)
    return next((path for path in places if path.exists()), None)


def companions(file: Path) -> list[Path]:
    return [path for name in _COMPANIONS if (path := find_beside(file.parent, name))]
