"""What tells that a file outside the experiment has changed."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

from unitvox.formats.datadir import TABLES
from unitvox.formats.files import read_rows, sha256


def contents(paths: Iterable[Path]) -> dict[str, str]:
    """For small files: their content, by their name, so that they can be copied or moved."""
    return {path.name: sha256(path)[:20] for path in paths if path.is_file()}


def stamps(paths: Iterable[Path | str], earlier: Mapping[str, str]) -> dict[str, str]:
    """For audio and archives: size and time. One that has since been put away counts as it was."""
    signatures = {}
    for path in map(os.path.abspath, paths):
        if os.path.isfile(path):
            status = os.stat(path)
            signatures[path] = f"{status.st_size} {status.st_mtime_ns}"
        elif path in earlier:
            signatures[path] = earlier[path]
    return signatures


def _files_of(entry: str) -> list[str]:
    if not entry.endswith("|"):
        return [entry, re.sub(r"(:\d+)?(\[.*\])?$", "", entry)]
    try:
        return shlex.split(entry[:-1])
    except ValueError:  # stage 0 reports it
        return []


def data_signatures(path: Path, features: bool, earlier: Mapping[str, str]) -> dict[str, str]:
    """A data directory's tables, and the files that they point to."""
    features = features or not (path / "wav.scp").exists()
    tables = [path / name for name in TABLES if features or name not in ("feats.scp", "vad.scp")]
    scps = [table for table in tables if table.suffix == ".scp" and table.is_file()]
    entries = (fields[-1] for table in scps for _, fields in read_rows(table, 1))
    return contents(tables) | stamps({file for e in entries for file in _files_of(e)}, earlier)
