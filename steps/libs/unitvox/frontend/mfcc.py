"""Mel cepstra, framed as Kaldi frames them: 25 ms every 10 ms, whole frames only.

scipy and python_speech_features load on first use: most workers only read cepstra.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unitvox.arrays import Floats
from unitvox.errors import InputError
from unitvox.settings import Settings

_PREEMPHASIS = 0.97
_LIFTER = 22
_BLOCK = 1024  # frames transformed at once: their spectra stay in the processor's cache
_GROUP = 8  # mel bands in a block of the filterbank
_FLOOR = 1e-6  # under the quantisation noise of 16-bit audio in any band


@dataclass(frozen=True)
class Mfcc:
    """As many cepstra as mel bands, c0 first, so that log-mel energies can be recovered."""

    sample_rate: int
    num_mel_bins: int
    low_freq: float
    high_freq: float  # zero or less counts down from half the sample rate, as in Kaldi

    @classmethod
    def from_settings(cls, settings: Settings) -> Mfcc:
        return cls(
            settings.sample_rate, settings.num_mel_bins, settings.low_freq, settings.high_freq
        )

    @cached_property
    def window(self) -> Floats:
        """Kaldi's default ("povey") window."""
        return (np.hanning(self.sample_rate // 40) ** 0.85).astype(np.float32)

    @cached_property
    def fft_size(self) -> int:
        return 1 << (len(self.window) - 1).bit_length()

    @cached_property
    def _padded_window(self) -> Floats:
        return np.pad(self.window, (0, self.fft_size - len(self.window)))

    @cached_property
    def filterbank(self) -> Floats:
        """Shape (FFT bins, bands)."""
        import python_speech_features as psf

        nyquist = self.sample_rate / 2
        high = self.high_freq if self.high_freq > 0 else nyquist + self.high_freq
        if not self.low_freq < high <= nyquist:
            raise InputError(
                f"--low-freq and --high-freq give {self.low_freq:g} to {high:g} Hz, "
                f"which is no band below {nyquist:g} Hz"
            )
        bank = psf.get_filterbanks(
            self.num_mel_bins, self.fft_size, self.sample_rate, self.low_freq, high
        )
        if not bank.any(axis=1).all():
            raise InputError(f"--num-mel-bins={self.num_mel_bins} leaves a band empty; lower it")
        return np.ascontiguousarray(bank.T, np.float32)

    @cached_property
    def _band_groups(self) -> list[tuple[slice, slice, Floats]]:
        """The filterbank in blocks, which skip most of its zeros. Each has a group of bands, the
        span of squared real and imaginary parts that they cover, and their weights there."""
        # A packed spectrum lacks the imaginary parts of its first and last bins, which are zero.
        weights, groups = np.repeat(self.filterbank, 2, axis=0)[1:-1], []
        for first in range(0, self.num_mel_bins, _GROUP):
            bands = slice(first, first + _GROUP)
            used = np.flatnonzero(weights[:, bands].any(axis=1))
            parts = slice(used[0], used[-1] + 1)
            groups.append((bands, parts, weights[parts, bands].copy()))
        return groups

    @cached_property
    def _to_cepstra(self) -> Floats:
        import python_speech_features as psf
        from scipy.fft import dct

        basis = dct(np.eye(self.num_mel_bins), norm="ortho")
        # The usual lifter of 22 crosses zero near c23, so longer cepstra get a longer lifter.
        return np.asarray(psf.lifter(basis, max(_LIFTER, self.num_mel_bins)), np.float32)

    @cached_property
    def _to_log_mel(self) -> Floats:
        return np.linalg.inv(self._to_cepstra.astype(np.float64)).astype(np.float32)

    def log_mel(self, cepstra: Floats) -> Floats:
        return cepstra @ self._to_log_mel

    def level(self, cepstra: Floats) -> Floats:
        """Each frame's mean log-mel energy, in nepers."""
        return cepstra[:, 0] / np.float32(np.sqrt(self.num_mel_bins))

    def _energies(self, samples: Floats, energies: Floats) -> None:
        """Fill in the mel energies of the frames that exactly cover `samples`."""
        from scipy.fftpack import rfft
        from scipy.linalg.blas import sger as rank_one_update

        width, shift, count = len(self.window), self.sample_rate // 100, len(energies)
        # Kaldi emphasises inside each frame. Only the first sample would differ, and the window
        # is zero there.
        emphasised = np.zeros((count - 1) * shift + self.fft_size, np.float32)
        inside = emphasised[1 : len(samples)]
        np.multiply(samples[:-1], np.float32(-_PREEMPHASIS), out=inside)
        inside += samples[1:]
        shape, strides = (count, self.fft_size), (shift * emphasised.itemsize, emphasised.itemsize)
        frames = np.ndarray(shape, np.float32, emphasised, 0, strides) * self._padded_window
        # Each frame's mean, as the sum over its five blocks of half a shift.
        halves = samples.reshape(-1, shift // 2) @ np.full(shift // 2, 1 / width, np.float32)
        means = np.correlate(halves, np.ones(5, np.float32))[::2]
        # Subtract that, pre-emphasised and windowed, in place.
        rank_one_update(_PREEMPHASIS - 1, self._padded_window, means, a=frames.T, overwrite_a=True)
        spectra = rfft(frames, overwrite_x=True)
        squares = np.square(spectra, out=spectra)
        for bands, parts, weights in self._band_groups:
            np.matmul(squares[:, parts], weights, out=energies[:, bands])

    def __call__(self, samples: Floats) -> Floats:
        """Shape (frames, bands). Audio shorter than a frame gives no rows."""
        width, shift = len(self.window), self.sample_rate // 100
        count = max(0, (len(samples) - width) // shift + 1)
        energies = np.empty((count, self.num_mel_bins), np.float32)
        if not count:
            return energies
        for first in range(0, count, _BLOCK):
            last = min(first + _BLOCK, count) - 1
            covered = samples[first * shift : last * shift + width].astype(np.float32, copy=False)
            self._energies(covered, energies[first : last + 1])
        energies += np.float32(_FLOOR)
        return _fill_digital_silence(np.log(energies, out=energies)) @ self._to_cepstra


def _fill_digital_silence(log_mel: Floats) -> Floats:
    """Give frames with no signal at all the spectrum of the utterance's quietest sound.

    Their logarithm would otherwise be an outlier that does not move with the recording's gain.
    """
    level = log_mel @ np.full(log_mel.shape[1], 1 / log_mel.shape[1], np.float32)
    silent = level < np.log(2 * _FLOOR)
    if silent.any() and not silent.all():
        quiet = ~silent & (level <= np.percentile(level[~silent], 5))
        log_mel[silent] = log_mel[quiet].mean(axis=0)
    return log_mel
