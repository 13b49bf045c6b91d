"""One side's frames, with its utterances end to end."""

from dataclasses import dataclass

import numpy as np

from unitvox.arrays import FRAMES_PER_SECOND, Floats, Mask

_CUT_MARGIN = 1.5  # a side is cut only if it is this many times longer than the cut


@dataclass(frozen=True)
class Speech:
    cepstra: Floats  # (frames, coefficients), not normalised, c0 first
    voiced: Mask  # the frames that hold speech

    def window(self, first: int, last: int) -> "Speech":
        return Speech(self.cepstra[first:last], self.voiced[first:last])

    def statics(self, count: int) -> Floats:
        """From c1 on, as many as there are up to `count`."""
        return self.cepstra[:, 1 : 1 + count]


def usable_seconds(frames: float, least: float) -> float:
    """An amount of speech; below `least` it counts as none."""
    seconds = float(frames) / FRAMES_PER_SECOND
    return seconds if seconds >= least else 0.0


def cut_window(voiced: Mask, seconds: float) -> tuple[int, int] | None:
    """The frames of a cut that starts with the first speech; None if the side is too short."""
    first, length = (
        int(np.argmax(voiced)) if voiced.any() else 0,
        round(seconds * FRAMES_PER_SECOND),
    )
    return (first, first + length) if len(voiced) - first > _CUT_MARGIN * length else None
