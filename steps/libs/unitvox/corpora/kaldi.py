"""A corpus from Kaldi data directories."""

from pathlib import Path

from unitvox.corpora.editing import copy_transcripts, read_whole
from unitvox.corpora.librispeech import has_chapters_as_speakers, with_readers
from unitvox.corpora.protocol import split_speakers
from unitvox.corpora.writing import write_sets
from unitvox.formats.datadir import SETS, DataDir
from unitvox.formats.files import new_directory


def _read(path: Path) -> DataDir:
    data = read_whole(path)
    if has_chapters_as_speakers(data):
        print(f"{path} is LibriSpeech with a speaker for each chapter; its readers are recovered")
        return with_readers(data)
    return data


def prepare(out: Path, share: float, *sources: Path) -> None:
    """One directory is split by speaker; three are train, dev and eval already."""
    read = [_read(source) for source in sources]
    sets = split_speakers(read[0], share) if len(read) == 1 else dict(zip(SETS, read, strict=True))
    with new_directory(out) as folder:
        write_sets(folder, sets)
        for name, data in sets.items():
            copy_transcripts(sources, folder / name, data)
