"""The acoustic model in numpy: residual blocks of a depthwise convolution and a perceptron.

It steps 30 ms at a time and gives the HMM state scores of three 10 ms frames at each step. A
second, small output tells natural speech from reversed and synthetic speech.
"""

import math

import numpy as np

from unitvox.arrays import Arrays, Floats, Mask
from unitvox.compiled import compiled
from unitvox.frontend.mfcc import Mfcc
from unitvox.phones.arpabet import PHONES, STATES_PER_PHONE

FRONT_END = Mfcc(sample_rate=8000, num_mel_bins=40, low_freq=40.0, high_freq=-200.0)
NUM_OUTPUTS = len(PHONES) * STATES_PER_PHONE
STRIDE = 3
INPUT_FRAMES = 9
KERNEL = 5
EPSILON = 1e-5
VOICES = ("natural", "reversed", "synthetic")
NATURAL, REVERSED, SYNTHETIC = range(len(VOICES))
_CACHE_LINE = 64  # bytes
_PARTS = ("taps", "up.weight", "up.bias", "down.weight", "down.bias")  # of a block


def network_input(log_mel: Floats, speech: Mask) -> Floats:
    """Remove the speech frames' mean spectrum, and put a floor under silences. It works in place,
    as a side may be hours long."""
    counted = speech if speech.any() else ~speech
    log_mel -= log_mel.mean(axis=0, dtype=np.float64, where=counted[:, None]).astype(np.float32)
    np.maximum(log_mel, -7, out=log_mel)
    log_mel *= 0.4
    return log_mel


def _rms_normalise(rows: Floats) -> Floats:
    power = np.einsum("ij,ij->i", rows, rows) / np.float32(rows.shape[1])
    return np.asarray(rows * (1 / np.sqrt(power + np.float32(EPSILON)))[:, None])


def _aligned(array: Floats) -> Floats:
    """A copy in single precision that starts on a cache line, which vector loads then never
    straddle."""
    room = np.empty(array.size * 4 + _CACHE_LINE, np.uint8)
    copy = room[-room.ctypes.data % _CACHE_LINE :][: array.size * 4].view(np.float32)
    copy[:] = array.ravel()
    return copy.reshape(array.shape)


@compiled
def _convolve_and_normalise(padded: Floats, taps: Floats, mixed: Floats) -> None:
    width = mixed.shape[1]
    for t in range(len(mixed)):
        power = np.float32(0)
        for c in range(width):
            value = np.float32(0)
            for k in range(KERNEL):
                value += padded[t + k, c] * taps[k, c]
            mixed[t, c] = value
            power += value * value
        scale = np.float32(1 / np.sqrt(power / width + EPSILON))
        for c in range(width):
            mixed[t, c] *= scale


@compiled
def _add_rectified(
    wide: Floats, up_bias: Floats, down: Floats, down_bias: Floats, hidden: Floats
) -> None:
    """hidden += max(wide + up_bias, 0) @ down + down_bias, for an even number of steps.

    Seven in ten of the rectified values are zero, and neighbouring steps share most of the rest.
    So it lists the units that are active in a pair of steps, and reads only their rows of `down`.
    """
    units, width = down.shape
    active = np.empty(units + 6, np.uint32)
    even, odd = np.empty(units + 6, np.float32), np.empty(units + 6, np.float32)
    for t in range(0, len(wide), 2):
        count = 0
        for unit in range(units):
            x = max(wide[t, unit] + up_bias[unit], np.float32(0))
            y = max(wide[t + 1, unit] + up_bias[unit], np.float32(0))
            place = np.uint64(count)
            active[place], even[place], odd[place] = unit, x, y
            count += int(x + y > 0)
        for k in range(count, count + 6):
            active[k] = even[k] = odd[k] = 0
        for c in range(width):
            hidden[t, c] += down_bias[c]
            hidden[t + 1, c] += down_bias[c]
        for k in range(0, count, 6):
            a0, a1, a2, a3, a4, a5 = active[k : k + 6]
            x0, x1, x2, x3, x4, x5 = even[k : k + 6]
            y0, y1, y2, y3, y4, y5 = odd[k : k + 6]
            for c in range(width):
                w0, w1, w2 = down[a0, c], down[a1, c], down[a2, c]
                w3, w4, w5 = down[a3, c], down[a4, c], down[a5, c]
                hidden[t, c] += x0 * w0 + x1 * w1 + x2 * w2 + x3 * w3 + x4 * w4 + x5 * w5
                hidden[t + 1, c] += y0 * w0 + y1 * w1 + y2 * w2 + y3 * w3 + y4 * w4 + y5 * w5


class Network:
    def __init__(self, weights: Arrays) -> None:
        """Matrices have shape (inputs, outputs)."""
        self.weights = {name: _aligned(array) for name, array in weights.items()}
        self.depth = sum(name.endswith(".taps") for name in weights)

    def _linear(self, name: str, rows: Floats) -> Floats:
        result = rows @ self.weights[f"{name}.weight"]
        result += self.weights[f"{name}.bias"]
        return np.asarray(result)

    def _hidden(self, windows: Floats) -> Floats:
        steps, edge = len(windows), KERNEL // 2
        first = self._linear("input", windows.reshape(steps, -1))
        padded = _aligned(np.pad(first, ((edge, edge + steps % 2), (0, 0))))
        hidden, beyond = padded[edge:-edge], padded[edge + steps :]
        mixed = np.empty_like(hidden)
        for block in range(self.depth):
            taps, up, up_bias, down, down_bias = (self.weights[f"{block}.{n}"] for n in _PARTS)
            _convolve_and_normalise(padded, taps, mixed)
            _add_rectified(mixed @ up, up_bias, down, down_bias, hidden)
            beyond[:] = 0  # with the step that made their number even
        return _rms_normalise(hidden[:steps])

    def logits(self, inputs: Floats, first: int, last: int) -> tuple[Floats, Floats]:
        """Of an utterance's `network_input`, from frame `first` to before `last`: a row for each
        frame over the states, and one over VOICES, which is zero without the second output."""
        reach, margin = self.depth * (KERNEL // 2), (INPUT_FRAMES - STRIDE) // 2
        start = max(first // STRIDE - reach, 0)
        end = min(math.ceil(last / STRIDE) + reach, math.ceil(len(inputs) / STRIDE))
        frames = STRIDE * np.arange(start, end)[:, None] + np.arange(INPUT_FRAMES) - margin
        hidden = self._hidden(inputs.take(frames, axis=0, mode="clip"))
        wanted = slice(first - start * STRIDE, last - start * STRIDE)
        voices = np.zeros((len(hidden), len(VOICES)), np.float32)
        if "voice.weight" in self.weights:
            voices = self._linear("voice", hidden)
        states = self._linear("output", hidden).reshape(-1, NUM_OUTPUTS)
        return states[wanted], np.repeat(voices, STRIDE, axis=0)[wanted]
