"""What lies beside Kaldi alignments and lattices: model, phone table and frame rate."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from unitvox.arrays import Ints
from unitvox.errors import InputError, examples
from unitvox.formats.files import read_text
from unitvox.formats.transitions import TransitionModel, read_symbols, read_transition_model
from unitvox.phones.alignment import Alignment

COMPANIONS = ("final.mdl", "phones.txt", "frame_subsampling_factor")


def numbered_files(folder: Path, stem: str) -> list[Path]:
    """The files STEM.N.gz of one Kaldi run. Those past num_jobs are left from an earlier one."""
    pattern = re.compile(rf"{stem}\.(\d+)(?:\.gz)?")
    matches = ((pattern.fullmatch(path.name), path) for path in sorted(folder.iterdir()))
    found = {int(match[1]): path for match, path in matches if match}
    jobs = sorted(found)
    if found and (folder / "num_jobs").exists():
        jobs = list(range(1, _read_count(folder / "num_jobs") + 1))
        if missing := [f"{stem}.{job}.gz" for job in jobs if job not in found]:
            raise InputError(f"{folder} lacks {examples(missing)}, by its file num_jobs")
    return [found[job] for job in jobs]


def _read_count(path: Path) -> int:
    text = read_text(path).strip()
    if not (text.isdecimal() and 0 < int(text) < 100_000):
        raise InputError(f"{path} must hold one positive whole number")
    return int(text)


@dataclass(frozen=True)
class KaldiDir:
    """Files are sought in the folder, then in its parent, where Kaldi's decoding leaves them."""

    folder: Path
    model_path: Path | None = None
    phones_path: Path | None = None

    def find(self, name: str) -> Path | None:
        places = (self.folder / name, self.folder.resolve().parent / name)
        return next((path for path in places if path.exists()), None)

    @cached_property
    def model(self) -> TransitionModel | None:
        path = self.model_path or self.find("final.mdl")
        return read_transition_model(path) if path else None

    @cached_property
    def symbols(self) -> dict[int, str]:
        path = self.phones_path or self.find("phones.txt")
        if path is None:
            raise InputError(
                f"the phones are numbers, and there is no phones.txt in {self.folder} or its "
                "parent; copy it there from the lang directory"
            )
        return read_symbols(path)

    @cached_property
    def subsampling(self) -> int:
        if path := self.find("frame_subsampling_factor"):
            return _read_count(path)
        if self.model and self.model.is_chain:
            raise InputError(
                f"the model is a chain model, but {self.folder} has no file "
                "frame_subsampling_factor; write the factor, usually 3, into it"
            )
        return 1

    def names(self, phones: list[int]) -> list[str]:
        if unknown := set(phones).difference(self.symbols):
            raise InputError(f"phones.txt lacks the phone ids {examples(sorted(unknown))}")
        return [self.symbols[phone] for phone in phones]

    def alignment(self, phones: Ints, lengths: Ints) -> Alignment:
        if (lengths < 1).any():
            raise InputError("a phone's length is below one frame")
        return Alignment.from_lengths(self.names(phones.tolist()), lengths * self.subsampling)
