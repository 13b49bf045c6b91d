"""Whether audio is like that which a pack was validated on."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from unitvox.arrays import Floats
from unitvox.errors import InputError
from unitvox.formats.audio import read_side
from unitvox.formats.datadir import DataDir

RATE = 16000  # measured here, whatever the pack's own rate
Limits = Mapping[str, list[float]]  # for each field of Quality, the lowest and highest seen

_WINDOW, _MOST_FRAMES = 512, 4000
# The band's edges lie this far below the peak of the loud frames' spectrum.
_LOW_DECIBELS, _BAND_DECIBELS = 20, 45
_LOW_MARGIN_HZ, _HIGH_RATIO, _NOISE_MARGIN_DB = 180, 1.15, 4
_COPY_LIKENESS = 0.33  # beyond chance; a copy through another line mostly has over 0.4
_COPY_COEFFICIENTS, _COPY_SMOOTHING, _COPY_FRAMES = 8, 31, 300


class OutsideValidationError(InputError):
    """The pack cannot give these recordings a likelihood ratio."""


class Quality(NamedTuple):
    low_hz: float
    high_hz: float
    snr_db: float  # loud frames against quiet ones


def measure(samples: Floats) -> Quality:
    frames = sliding_window_view(np.pad(samples, (0, _WINDOW)), _WINDOW)[::_WINDOW]
    frames = frames[:: -(-len(frames) // _MOST_FRAMES)]
    frames = frames - frames.mean(axis=1, keepdims=True)
    power = np.abs(fft.rfft(frames * np.hanning(_WINDOW).astype(np.float32))) ** 2 + 1e-9
    energy = power[:, 3:].sum(axis=1)  # hum and rumble lie below
    quiet, middle, loud = np.percentile(energy, [5, 50, 95])
    spectrum = np.convolve(power[energy >= middle].mean(axis=0), np.ones(3), "same")
    band = np.flatnonzero(spectrum >= spectrum[3:].max() * 10 ** (-_BAND_DECIBELS / 10))
    strong = np.flatnonzero(spectrum[2:] >= spectrum[3:].max() * 10 ** (-_LOW_DECIBELS / 10)) + 2
    step = RATE / _WINDOW
    return Quality(
        float(strong[0] * step), float(band[-1] * step), float(10 * np.log10(loud / quiet))
    )


def measure_side(data: DataDir, side: str) -> Quality:
    return measure(np.concatenate(list(read_side(data.sides[side], data.audio, RATE))))


def limits_of(measured: list[Quality]) -> dict[str, list[float]]:
    """One odd recording in a hundred does not widen them."""
    if not measured:
        return {}
    ranges = np.percentile(measured, [1, 99], axis=0).T.round(1).tolist()
    return dict(zip(Quality._fields, ranges, strict=True))


def check_quality(quality: Quality, limits: Limits) -> None:
    if not limits:
        return
    (_, low), (least, most), (noisiest, _) = (limits[name] for name in Quality._fields)
    mend = "`unitvox calibrate` fits a pack to recordings like it"
    if quality.snr_db < noisiest - _NOISE_MARGIN_DB:
        raise OutsideValidationError(
            f"too much noise: speech is {quality.snr_db:.0f} dB above it, and the pack was "
            f"validated from {noisiest:.0f} dB up; {mend}"
        )
    too_narrow = quality.low_hz > low + _LOW_MARGIN_HZ or quality.high_hz < least / _HIGH_RATIO
    if too_narrow or quality.high_hz > most * _HIGH_RATIO:
        raise OutsideValidationError(
            f"its bandwidth is {quality.low_hz:.0f} to {quality.high_hz:.0f} Hz, and the pack was "
            f"validated on bands that start below {low:.0f} Hz and end between {least:.0f} and "
            f"{most:.0f} Hz; {mend}"
        )


def _movements(cepstra: Floats) -> Floats:
    """The quick changes of the spectrum's shape, which a gain, filter or codec leaves alone."""
    tracks = cepstra[:, :_COPY_COEFFICIENTS].astype(np.float64)
    padded = np.pad(tracks, ((_COPY_SMOOTHING // 2,) * 2, (0, 0)), "edge")
    tracks -= sliding_window_view(padded, _COPY_SMOOTHING, axis=0).mean(axis=2)
    tracks /= tracks.std(axis=0) + 1e-9
    return np.asarray(tracks / (np.linalg.norm(tracks, axis=1, keepdims=True) + 1e-9))


def share_audio(first: Floats, second: Floats) -> bool:
    """Whether one side's cepstra repeat the other's at some lag, as a copy or an excerpt does."""
    size = fft.next_fast_len(len(first) + len(second), real=True)

    def correlate(a: Floats, b: Floats) -> Floats:
        products = fft.rfft(a, size, axis=0) * fft.rfft(b, size, axis=0).conj()
        return np.asarray(fft.irfft(products.sum(axis=1), size))

    overlap = correlate(np.ones((len(first), 1)), np.ones((len(second), 1))).round()
    lags = overlap >= min(_COPY_FRAMES, len(first), len(second))
    likeness = correlate(_movements(first), _movements(second))[lags] / overlap[lags]
    return bool((likeness > _COPY_LIKENESS + 4 / np.sqrt(overlap[lags])).any())
