"""Time-marked labels: CTM, HTK label files and MLFs, and Praat TextGrids."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from praatio import textgrid
from praatio.utilities.errors import PraatioException

from unitvox.errors import InputError
from unitvox.formats.files import read_rows

_HTK_SECONDS = 1e-7
_MAX_SECONDS = 1e6
_PHONE_TIER = re.compile(r"(?:(.*) - )?phones?(_\d+)?", re.IGNORECASE)  # a repeated name gains _2


class Interval(NamedTuple):
    start: float  # seconds
    end: float
    label: str


Tracks = dict[str, list[Interval]]  # by channel or by speaker; "" where there is neither


def _times(path: Path, line: int, first: str, second: str, unit: float) -> tuple[float, float]:
    try:
        times = float(first) * unit, float(second) * unit
        if all(0 <= time < _MAX_SECONDS for time in times):
            return times
    except ValueError:
        pass
    raise InputError(f"{path}, line {line}: `{first} {second}` are not two times, as in 0.25 1.5")


def read_ctm(path: Path) -> Iterator[tuple[str, Tracks]]:
    entries: dict[str, Tracks] = defaultdict(lambda: defaultdict(list))
    for line, fields in read_rows(path):
        if fields[0].startswith(";;"):
            continue
        if len(fields) < 5:
            raise InputError(f"{path}, line {line}: expected `id channel start duration phone`")
        start, duration = _times(path, line, fields[2], fields[3], 1)
        entries[fields[0]][fields[1]].append(Interval(start, start + duration, fields[4]))
    yield from entries.items()


def _htk_interval(path: Path, line: int, fields: list[str]) -> Interval:
    if len(fields) < 3:
        raise InputError(f"{path}, line {line}: no phone durations; expected `start end phone`")
    if "." in fields[1]:
        raise InputError(f"{path}, line {line}: HTK times are whole numbers of 100 ns")
    centre = re.fullmatch(r"(?:[^-+]+-)?([^-+]+)(?:\+[^-+]+)?", fields[2])  # of a triphone a-b+c
    label = centre[1] if centre else fields[2]
    return Interval(*_times(path, line, fields[0], fields[1], _HTK_SECONDS), label)


def read_htk(path: Path) -> Iterator[tuple[str, Tracks]]:
    """Read one label file, or a master label file of many."""
    rows = list(read_rows(path))
    if not rows or rows[0][1] != ["#!MLF!#"]:
        yield path.stem, {"": [_htk_interval(path, *row) for row in rows]}
        return
    key = None
    intervals: list[Interval] = []
    for line, fields in rows[1:]:
        if key is None:
            key = PurePosixPath(" ".join(fields).strip('"').replace("\\", "/")).stem
        elif fields == ["."]:
            yield key, {"": intervals}
            key, intervals = None, []
        else:
            intervals.append(_htk_interval(path, line, fields))
    if key is not None:
        raise InputError(f"{path}: the labels of {key} have no closing `.`; the file is truncated")


def read_tiers(path: Path) -> Tracks:
    """Every interval tier of a TextGrid, by name."""
    try:
        grid = textgrid.openTextgrid(
            str(path),
            includeEmptyIntervals=True,
            reportingMode="silence",
            duplicateNamesMode="rename",
        )
    except (PraatioException, ValueError, LookupError, AttributeError, TypeError) as error:
        raise InputError(
            f"{path}: not a readable TextGrid ({error}); save it from Praat as a text file"
        ) from None
    tiers = {}
    for tier in grid.tiers:
        if isinstance(tier, textgrid.IntervalTier):
            tiers[tier.name] = [Interval(*entry) for entry in tier.entries]
            if not all(0 <= i.start <= i.end < _MAX_SECONDS for i in tiers[tier.name]):
                raise InputError(f"{path}: tier {tier.name} has times that are out of range")
    return tiers


def read_textgrid(path: Path) -> Iterator[tuple[str, Tracks]]:
    """Read the phone tiers, by speaker."""
    tiers = read_tiers(path)
    matches = ((_PHONE_TIER.fullmatch(name.strip()), tier) for name, tier in tiers.items())
    tracks = {(match[1] or "") + (match[2] or ""): tier for match, tier in matches if match}
    if not tracks:
        raise InputError(
            f"{path} has no interval tier called phones, phone or `SPEAKER - phones`; "
            f"its tiers are: {', '.join(tiers)}"
        )
    yield path.stem, tracks


def write_textgrid(path: Path, intervals: list[Interval], duration: float) -> None:
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("phones", intervals, 0, duration))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)
