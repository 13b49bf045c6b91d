"""Reading binary input whose size fields cannot be trusted."""

import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from isal import igzip, isal_zlib

from unitvox.errors import InputError, located

Stream = io.BufferedReader

MAX_ENTRY_BYTES = 1 << 30
_MAX_KEY = 1024
_PIECE = 1 << 24


@contextmanager
def open_stream(path: Path) -> Iterator[Stream]:
    """Open a file, gzipped or not. Errors raised while it is open gain its name."""
    with open(path, "rb") as raw, located(str(path)):
        try:
            gzipped = raw.peek(2)[:2] == b"\x1f\x8b"
            yield io.BufferedReader(igzip.open(raw)) if gzipped else raw
        except (EOFError, isal_zlib.error, gzip.BadGzipFile) as error:  # type: ignore[misc]
            raise InputError(f"truncated or corrupt gzip data ({error})") from None


def read_exact(stream: Stream, size: int) -> bytes:
    """Read in pieces, so that a corrupt size allocates no more than the file holds."""
    if not 0 <= size <= MAX_ENTRY_BYTES:
        raise InputError(f"corrupt size field: {size} bytes, where the limit is {MAX_ENTRY_BYTES}")
    pieces = []
    while size:
        piece = stream.read(min(size, _PIECE))
        if not piece:
            raise InputError("the data ends early: the file is truncated or corrupt")
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)


def peek(stream: Stream) -> bytes:
    """The next byte, left unread; empty at the end."""
    return stream.peek(1)[:1]


def read_word(stream: Stream) -> str | None:
    """Read an archive key or a Kaldi token, and one space after it. None at the end."""
    while peek(stream).isspace():
        stream.read(1)
    word = b""
    while (byte := peek(stream)) and not byte.isspace():
        word += stream.read(1)
        if len(word) > _MAX_KEY or byte < b" ":
            raise InputError(f"not a Kaldi file, or corrupt: found {word[:20]!r} instead of a name")
    if byte in (b" ", b"\t"):
        stream.read(1)
    return word.decode("utf-8-sig", errors="replace") or None
