"""Random rooms, handsets, noise and codecs, for augmentation and simulated corpora."""

import io

import numpy as np
import soundfile
from scipy import fft

from unitvox.arrays import Floats
from unitvox.formats.audio import FULL_SCALE

RATE = 8000
_CODECS = ("PCM_16", "ULAW", "ALAW", "GSM610", "IMA_ADPCM")
_CODEC_ODDS = (0.2, 0.25, 0.1, 0.35, 0.1)
_FREQS = np.linspace(0, RATE / 2, 513)  # where responses are drawn


def _curve(decibels: float, rng: np.random.Generator) -> Floats:
    """A gain that wanders through a few random points, on a random slope."""
    knots = rng.integers(4, 14)
    gain = rng.normal(0, decibels, knots) + np.linspace(-1, 1, knots) * rng.normal(0, decibels)
    return np.interp(_FREQS, np.linspace(0, RATE / 2, knots), 10 ** (gain / 20))


def _room(size: int, rng: np.random.Generator) -> Floats:
    length = int(rng.uniform(0.1, 0.6) * RATE)
    tail = rng.standard_normal(length) * np.logspace(0, -3, length)
    tail *= 10 ** (-rng.uniform(3, 18) / 20) / np.linalg.norm(tail)
    tail[0] = 1
    return np.asarray(fft.rfft(tail.astype(np.float32), size))


def _pass_band(rng: np.random.Generator) -> Floats:
    low, high, order = rng.uniform(50, 420), rng.uniform(3000, 4000), rng.integers(2, 7)
    below = (low / np.maximum(_FREQS, 1)) ** (2 * order)
    above = (_FREQS / high) ** (12 * order)
    return np.asarray(1 / np.sqrt(1 + below + above))


def simulate_channel(samples: Floats, rng: np.random.Generator) -> Floats:
    """Pass 8 kHz speech through one random telephone channel, keeping its timing."""
    size = fft.next_fast_len(len(samples) + RATE, real=True)
    steps = np.arange(size // 2 + 1) * (len(_FREQS) - 1) // (size // 2)
    speech = fft.rfft(samples, size) * _curve(4, rng).astype(np.float32)[steps]
    if rng.random() < 0.2:
        speech *= _room(size, rng)
    colour = _curve(4, rng) * (1 + _FREQS / 200) ** -rng.uniform(0, 1.2)
    noise = rng.standard_normal(2 * len(steps), np.float32).view(np.complex64)
    noise *= colour.astype(np.float32)[steps]
    noise *= np.linalg.norm(speech) / np.linalg.norm(noise) * 10 ** (-rng.uniform(10, 42) / 20)
    band = _pass_band(rng).astype(np.float32)[steps]
    line = fft.irfft((speech + noise) * band, size)[: len(samples)]
    line *= 10 ** (rng.uniform(-20, 3) / 20) / max(np.abs(line).max(), 1e-9)
    coded = io.BytesIO()
    codec = rng.choice(_CODECS, p=_CODEC_ODDS)
    soundfile.write(coded, np.clip(line, -1, 1), RATE, codec, format="WAV")
    coded.seek(0)
    return np.asarray(soundfile.read(coded, len(samples), dtype="float32")[0] * FULL_SCALE)
