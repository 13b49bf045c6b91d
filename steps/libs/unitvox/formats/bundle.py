"""Named arrays in one .npz file, never pickled."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from unitvox.arrays import Arrays
from unitvox.errors import InputError
from unitvox.formats.files import atomic


def write_bundle(path: Path, arrays: Mapping[str, Any], compress: bool = False) -> None:
    save = np.savez_compressed if compress else np.savez
    with atomic(path) as stream:
        save(stream, allow_pickle=False, **arrays)


def read_bundle(path: Path) -> Arrays:
    try:
        with open(path, "rb") as stream, np.load(stream, allow_pickle=False) as bundle:
            return dict(bundle)
    except (ValueError, EOFError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged, or holds more than plain arrays: {error}") from None


def nest(prefix: str, arrays: Mapping[str, Any]) -> Arrays:
    """Put a group of arrays under a prefix, so that groups can share a bundle."""
    return {f"{prefix}/{name}": np.asarray(array) for name, array in arrays.items()}


def unnest(prefix: str, arrays: Arrays) -> Arrays:
    start = f"{prefix}/"
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}
