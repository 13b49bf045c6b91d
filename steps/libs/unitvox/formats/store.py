"""Archives that parallel jobs write: FOLDER/N/NAME.ark, indexed by NAME.scp beside it.

The index names its archive without a path, so that an experiment can be moved.
"""

from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

from numpy.typing import NDArray

from unitvox.formats.archive import read_location, write_entry
from unitvox.formats.files import read_rows


class StoreWriter(ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self._open: dict[str, list[BinaryIO]] = {}
        folder.mkdir(parents=True, exist_ok=True)

    def add(self, name: str, key: str, value: NDArray[Any]) -> None:
        if name not in self._open:
            paths = (self.folder / f"{name}.{suffix}" for suffix in ("ark", "scp"))
            self._open[name] = [self.enter_context(path.open("wb")) for path in paths]
        archive, index = self._open[name]
        index.write(f"{key} {name}.ark:{write_entry(archive, key, value)}\n".encode())


class Store:
    def __init__(self, folder: Path, name: str) -> None:
        self.locations: dict[str, list[str]] = {}
        for index in sorted(folder.glob(f"*/{name}.scp")):
            for _, (key, location) in read_rows(index):
                self.locations.setdefault(key, []).append(f"{index.parent}/{location}")

    def __contains__(self, key: str) -> bool:
        return key in self.locations

    def __getitem__(self, key: str) -> NDArray[Any]:
        """Where several jobs wrote a part of the entry, their sum."""
        first, *others = map(read_location, self.locations[key])
        return sum(others, first)
