"""One fresh, randomly distorted copy of a training side."""

import numpy as np
import soxr

from unitvox.arrays import Floats, Ints
from unitvox.frontend.channel import RATE, simulate_channel
from unitvox.frontend.vad import LENIENT, detect_speech
from unitvox.phones.network import FRONT_END, network_input
from unitvox.training.labels import SAMPLE_RATE

_PAUSE = 1  # the network output for the middle of a silence


def augment(samples: Floats, labels: Ints, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """Turn 16 kHz samples and their frame labels into network inputs and labels."""
    speed = rng.uniform(0.87, 1.15)  # moves formants and pitch too, like another speaker
    narrow = soxr.resample(samples, SAMPLE_RATE * speed, RATE, quality="LQ")
    if rng.random() < 0.85:
        narrow = simulate_channel(narrow, rng)
    if rng.random() < 0.05:  # lines that send nothing in pauses
        source = (np.arange(len(narrow)) * speed * 100 / RATE).astype(int)
        narrow[labels.take(source, mode="clip") == _PAUSE] = 0
    cepstra = FRONT_END(narrow)
    log_mel, speech = FRONT_END.log_mel(cepstra), detect_speech(FRONT_END.level(cepstra), LENIENT)
    pieces = rng.integers(2, 12) if rng.random() < 0.3 else 1  # short recordings' means are noisy
    split = zip(np.array_split(log_mel, pieces), np.array_split(speech, pieces), strict=True)
    inputs = np.concatenate([network_input(*piece) for piece in split if len(piece[0])])
    # A frame's centre lies 1.25 frame shifts after its start.
    source = np.rint((np.arange(len(inputs)) + 1.25) * speed - 1.25).astype(int)
    return inputs.astype(np.float16), labels.take(source, mode="clip")
