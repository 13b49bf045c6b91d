"""Mean-only MAP adaptation, and log-likelihood ratios against the UBM (Reynolds et al. 2000)."""

import numpy as np

from unitvox.arrays import Floats, Ints
from unitvox.compiled import compiled
from unitvox.systems.mixture import moments

_LANES = 8
_BLOCK_VALUES = 1 << 16


def adapt(statistics: Floats, means: Floats, relevance: float) -> Floats:
    """The speaker's means, from first-order statistics."""
    return (statistics[:, 1:] + relevance * means) / (statistics[:, :1] + relevance)


def _padded(values: Floats) -> Floats:
    return np.pad(values.astype(np.float32), ((0, 0), (0, -values.shape[1] % _LANES)))


def ratio_weights(adapted: Floats, means: Floats, variances: Floats) -> Floats:
    """With shared variances, each Gaussian's log ratio is linear in the frame: a row of these
    weights times the frame's first-order `moments`."""
    slope = (adapted - means) / variances
    return _padded(np.column_stack([-(slope * (adapted + means)).sum(axis=1) / 2, slope]))


@compiled
def _log_terms(
    models: Floats, wanted: Ints, values: Floats, index: Ints, prior: Floats, terms: Floats
) -> None:
    """terms (wanted, top + 1, frames): each selected Gaussian's share of the likelihood ratio, as
    a logarithm less the frame's largest, which goes in the last row."""
    frames, top = index.shape
    for row in range(0, len(wanted), 2):  # two models share each reading of a frame
        other = min(row + 1, len(wanted) - 1)
        first, second = models[wanted[row]], models[wanted[other]]
        for t in range(frames):
            for place in range(top):
                gaussian = np.uint64(index[t, place])
                first_total = second_total = prior[t, place]
                for d in range(values.shape[1]):
                    first_total += first[gaussian, d] * values[t, d]
                    second_total += second[gaussian, d] * values[t, d]
                terms[row, place, t], terms[other, place, t] = first_total, second_total
    for row in range(len(wanted)):
        out = terms[row]
        for t in range(frames):
            out[top, t] = out[0, t]
        for place in range(1, top):
            for t in range(frames):
                out[top, t] = out[place, t] if out[place, t] > out[top, t] else out[top, t]
        for place in range(top):
            for t in range(frames):
                gap = out[place, t] - out[top, t]
                out[place, t] = gap if gap > np.float32(-80) else np.float32(-80)


def mean_log_ratios(
    models: Floats, wanted: Ints, frames: Floats, index: Ints, log_posterior: Floats, starts: Ints
) -> Floats:
    """Shape (wanted, groups): the mean log-likelihood ratio of each group of frames.

    `models` stacks `ratio_weights`; `index` and `log_posterior` select among their rows; groups
    begin at `starts`, and none is empty.
    """
    values, top = _padded(moments(frames, 1)), index.shape[1]
    step = 2 * max(1, _BLOCK_VALUES // index.size // 2)
    terms = np.empty((step, top + 1, len(frames)), np.float32)
    totals = np.empty((len(wanted), len(starts)))
    for first in range(0, len(wanted), step):
        block = terms[: len(wanted) - first]
        _log_terms(models, wanted[first : first + step], values, index, log_posterior, block)
        shares = np.exp(block[:, :top], out=block[:, :top])
        ratios = np.log(shares.sum(axis=1)) + block[:, top]
        totals[first : first + step] = np.add.reduceat(ratios, starts, axis=1)
    return totals / np.diff(starts, append=len(frames))
