"""Audio from files and wav.scp pipes, as one channel at a chosen rate."""

import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from unitvox.errors import InputError, located
from unitvox.formats.datadir import Utterance

Samples = NDArray[np.float32]

FULL_SCALE = 32768.0  # samples have Kaldi's range, that of 16-bit integers
MAX_HOURS, MAX_UTTERANCE_HOURS = 6, 3
MAX_OVERSHOOT_SECONDS = 0.5
_SIXTEEN_BITS = ("PCM_16", "ULAW", "ALAW")
_BLOCK = 1 << 20
_UNKNOWN_LENGTH = 0x7FFF0000  # streaming writers put a size above this in a WAV header


class ChannelError(InputError):
    """The audio is sound, but its channel has to be chosen."""


def is_pipe(source: str) -> bool:
    return source.endswith("|")


def sphere_pipe(path: str, channel: int) -> str:
    """The wav.scp pipe that decodes one channel (from 0) of any SPHERE file."""
    return f"sph2pipe -f wav -p -c {channel + 1} {shlex.quote(path)} |"


def sphere_header(path: Path) -> dict[str, str]:
    """The fields of a NIST SPHERE header; empty for any other file."""
    with open(path, "rb") as stream:
        head = stream.read(1024)
    if not head.startswith(b"NIST_1A"):
        return {}
    return dict(re.findall(r"(?m)^(\w+) -\w+ (\S+)", head.decode("latin-1")))


def _is_truncated(sound: soundfile.SoundFile, sphere: dict[str, str]) -> bool:
    """libsndfile opens a file that was cut short, and says so only in its log."""
    log = sound.extra_info
    sizes = re.findall(r"(?m)^ *(?:data|SSND) *: (\d+) \(should be (\d+)\)", log)
    declared = sphere.get("sample_count", "")
    return (
        any(int(found) + 1 < int(stated) < _UNKNOWN_LENGTH for stated, found in sizes)
        or (declared.isdecimal() and sound.frames * sound.channels < int(declared))
        or (declared.isdecimal() and sound.frames < int(declared) < sound.frames * sound.channels)
        or (sound.format == "OGG" and ("end-of-stream" in log.lower() or sound.frames > 2**62))
    )


@contextmanager
def _open_file(path: Path) -> Iterator[soundfile.SoundFile]:
    if not path.is_file():
        raise InputError("no such file (a relative path counts from the current directory)")
    if path.stat().st_size == 0:
        raise InputError("the audio is empty")
    sphere = sphere_header(path)
    if "shorten" in sphere.get("sample_coding", ""):
        raise InputError(
            "shorten-compressed SPHERE needs sph2pipe; in wav.scp, write "
            f"`{sphere_pipe(str(path), 0)}` (-c 2 for the second channel)"
        )
    try:
        with soundfile.SoundFile(path) as sound:
            if _is_truncated(sound, sphere):
                raise InputError("the file is truncated; copy it again")
            if sound.frames == 0:
                raise InputError("the audio is empty")
            if MAX_HOURS * 3600 * sound.samplerate < sound.frames < 2**62:
                raise InputError(f"longer than the limit of {MAX_HOURS} hours; split it")
            yield sound
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"damaged, truncated or not a known audio format ({error.error_string}); "
            "copy it again, or convert it to WAV or FLAC"
        ) from None


@contextmanager
def _open(source: str | Path) -> Iterator[soundfile.SoundFile]:
    """A Path is always a file, whatever its name."""
    with located(str(source)):
        if isinstance(source, Path) or not is_pipe(source):
            with _open_file(Path(source)) as sound:
                yield sound
            return
        with tempfile.NamedTemporaryFile() as spool:
            command = ["bash", "-o", "pipefail", "-c", source[:-1]]
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, stdout=spool, stderr=subprocess.PIPE, check=False
            )
            if done.returncode:
                said = done.stderr.decode(errors="replace").strip()[-1000:]
                raise InputError(f"the pipe failed with status {done.returncode}: {said}")
            with _open_file(Path(spool.name)) as sound:
                yield sound


def probe(source: str, channels: Iterable[int | None] = ()) -> float:
    """Check the header and, on the first seconds, the choice of channels. Returns the duration."""
    with _open(source) as sound:
        for channel in channels:
            if channel or (channel is None and sound.channels > 1):
                start = sound.read(5 * sound.samplerate, dtype="float32", always_2d=True)
                _one_channel(start, channel)
        return float(sound.frames / sound.samplerate)


def _one_channel(block: Samples, channel: int | None) -> Samples:
    count = block.shape[1]
    if channel is not None and channel >= count:
        raise InputError(f"channel {channel} was asked for, but it has {count}, counted from 0")
    if channel is None and count > 1 and (block != block[:, :1]).any():
        raise ChannelError(
            f"it has {count} different channels; choose one, counting from 0, with the channel "
            "option or a fifth column in segments"
        )
    return np.ascontiguousarray(block[:, channel or 0])


def read_audio(source: str | Path, rate: int, channel: int | None = None) -> Samples:
    """Read a path or a `command |`, resampling in blocks so that only the result is held."""
    with _open(source) as sound:
        resampler = None
        if sound.samplerate != rate:
            resampler = soxr.ResampleStream(sound.samplerate, rate, 1)
        kind = "int16" if sound.subtype in _SIXTEEN_BITS else "float32"  # the quickest to read
        pieces, count, last = [], 0, False
        while not last:
            block = sound.read(_BLOCK, dtype=kind, always_2d=True)
            count += len(block)
            last = len(block) < _BLOCK
            mono = _one_channel(block, channel).astype(np.float32, copy=False)
            pieces.append(resampler.resample_chunk(mono, last) if resampler else mono)
        if count + sound.samplerate // 10 < sound.frames < 2**62:  # MP3 lengths are estimates
            raise InputError(f"truncated: {count} of {sound.frames} samples; copy it again")
        samples = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
        if kind == "float32":
            samples *= FULL_SCALE
            if not np.isfinite(samples).all():
                raise InputError("some samples are NaN or infinite")
    return samples


def check_segment(
    start: float, end: float | None, duration: float, mend: str = "correct segments"
) -> None:
    if start >= duration or (end is not None and end > duration + MAX_OVERSHOOT_SECONDS):
        raise InputError(
            f"it runs from {start:g} to {end or -1:g} s, but the audio lasts {duration:g} s; {mend}"
        )
    if (end or duration) - start > MAX_UTTERANCE_HOURS * 3600:
        raise InputError(f"over the limit of {MAX_UTTERANCE_HOURS} hours; cut it up in segments")


def cut(samples: Samples, rate: int, start: float, end: float | None) -> Samples:
    """The samples of a segment; None for `end` is the end of the audio."""
    check_segment(start, end, len(samples) / rate)
    return samples[round(start * rate) : None if end is None else round(end * rate)]


def read_side(side: list[Utterance], audio: Mapping[str, str], rate: int) -> Iterator[Samples]:
    """Each utterance's samples. A recording is read once for a run of its utterances."""
    held, samples = None, np.empty(0, np.float32)
    for utt in side:
        with located(f"utterance {utt.id}"):
            if held != (utt.recording, utt.channel):
                held = utt.recording, utt.channel
                samples = read_audio(audio[utt.recording], rate, utt.channel)
            piece = cut(samples, rate, utt.start, utt.end)
        yield piece
