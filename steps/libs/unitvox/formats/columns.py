"""Lists of millions of lines, read in one compiled pass: words become numbers."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unitvox.arrays import Floats, Ints
from unitvox.compiled import compiled
from unitvox.errors import InputError
from unitvox.formats.files import read_text

MAX_BYTES = 1 << 30
_SPACE, _FEED, _RETURN, _MINUS, _POINT, _ZERO = b" \n\r-.0"
_POWERS = 10.0 ** np.arange(16)


@dataclass(frozen=True)
class Columns:
    """The first three fields of each line that is not blank."""

    words: list[str]
    codes: Ints  # (lines, 3) positions in `words`; -1 for a field that is absent, or in `numbers`
    numbers: Floats  # third fields that were asked for as numbers and are plain decimals; else NaN


@compiled
def _scan(
    text: Ints, numeric: bool, codes: Ints, numbers: Floats, slots: Ints, spans: Ints
) -> tuple[int, int]:
    """`text` ends in a line feed. `slots` is a hash table of positions in `spans`, which holds
    where each word first stood. Returns the lines and the words; no lines if `spans` is full."""
    one, mask = np.uint64(1), np.uint64(len(slots) - 1)
    at, line, field, words = np.uint64(0), 0, 0, 0
    while at < len(text):
        if text[at] <= _SPACE:
            if field and (text[at] == _FEED or text[at] == _RETURN):
                line, field = line + 1, 0
            at += one
            continue
        start, key, field = at, np.uint64(0), field + 1
        if numeric and field == 3:
            at += one if text[at] == _MINUS else np.uint64(0)
            whole, digits, point = 0, 0, -1
            while _ZERO <= text[at] < _ZERO + 10 or (text[at] == _POINT and point < 0):
                if text[at] == _POINT:
                    point = digits
                else:
                    whole, digits = 10 * whole + (int(text[at]) - _ZERO), digits + 1
                at += one
            if text[at] <= _SPACE and 0 < digits < len(_POWERS):  # the division is then exact
                size = whole / _POWERS[digits - point if point >= 0 else 0]
                numbers[line] = -size if text[start] == _MINUS else size
                continue
            at = start
        while text[at] > _SPACE:
            key, at = key * np.uint64(33) + text[at], at + one
        if field > 3:
            continue
        slot, length = (key * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(36)) & mask, at - start
        while slots[slot] >= 0:
            first, same = spans[slots[slot], 0], np.uint64(0)
            while same < length and text[first + same] == text[start + same]:
                same += one
            if same == length and length == spans[slots[slot], 1]:
                break
            slot = (slot + one) & mask
        if slots[slot] < 0:
            if words == len(spans):
                return 0, words
            slots[slot], spans[words, 0], spans[words, 1] = words, start, length
            words += 1
        codes[line, field - 1] = slots[slot]
    return line, words


def _read_bytes(path: Path) -> bytes:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 30} GiB; split it")
    data = path.read_bytes() if path.is_file() else b"\0"
    if not data.isascii() or b"\0" in data:  # the usual reader knows encodings and their faults
        data = re.sub(r"[^\S\n ]", " ", read_text(path)).encode()
    return data if data.endswith(b"\n") else data + b"\n"


def read_columns(path: Path, numeric: bool) -> Columns:
    data = _read_bytes(path)
    text, room = np.frombuffer(data, np.uint8), 1 << 15
    most = data.count(b"\n") + (data.count(b"\r") if b"\r" in data else 0)
    codes, numbers = np.full((most, 3), -1, np.int32), np.full(most * numeric, np.nan)
    while True:
        slots, spans = np.full(2 * room, -1, np.int32), np.empty((room, 2), np.uint64)
        lines, count = _scan(text, numeric, codes, numbers, slots, spans)
        if lines or count < room:
            break
        room *= 16
    if not lines:
        raise InputError(f"{path} is empty")
    words = [data[start : start + length].decode() for start, length in spans[:count].tolist()]
    return Columns(words, codes[:lines], numbers[:lines])
