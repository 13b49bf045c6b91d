"""What varies between one speaker's sides, and its removal from a side's statistics.

Statistics have shape (sides, gaussians, 1 + dimensions): a count, then the shift of the mean in
standard deviations, shrunk by its reliability, count / (count + RELEVANCE).
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import scipy  # it loads scipy.linalg only on use

from unitvox.arrays import Floats, Ints, groups
from unitvox.systems.cohort import length_normalised

RELEVANCE = 16
_BLOCK = 128


def reliability(statistics: Floats) -> Floats:
    return statistics[..., 0] / (statistics[..., 0] + np.float32(RELEVANCE))


@dataclass(frozen=True)
class SessionModel:
    usual: Floats  # (gaussians,) the mean reliability in train
    centre: Floats  # (gaussians, dimensions) the mean shift in train
    directions: Floats  # (rank, gaussians x dimensions), in units of the remaining variation

    def _centred(self, statistics: Floats) -> tuple[Floats, Floats]:
        """Each side's shifts as one vector, and each Gaussian's precision against the usual."""
        precision = reliability(statistics) / self.usual
        shifts = statistics[..., 1:] - precision[..., None] * self.centre
        return shifts.reshape(len(shifts), -1), precision

    @cached_property
    def _information(self) -> Floats:
        """What each Gaussian, and last the prior, tells of the session factor. Each row is a
        symmetric matrix in LAPACK's rectangular full packed form, which holds half of it."""
        blocks = self.directions.reshape(len(self.directions), *self.centre.shape).swapaxes(0, 1)
        matrices = chain((block @ block.T for block in blocks), [np.eye(len(self.directions))])
        return np.array([scipy.linalg.lapack.strttf(matrix)[0] for matrix in matrices])

    def _factors(self, shifts: Floats, precision: Floats) -> Floats:
        rank, lapack = len(self.directions), scipy.linalg.lapack
        factors: Floats = shifts @ self.directions.T
        if rank:
            weights = np.pad(precision, ((0, 0), (0, 1)), constant_values=1)
            # A comparison of a few phones has heard few of the Gaussians.
            heard = np.flatnonzero(weights.any(axis=0))
            used = heard if 2 * len(heard) < weights.shape[1] else slice(None)
            posteriors = weights[:, used] @ self._information[used]
            for posterior, row in zip(posteriors, factors, strict=True):
                cholesky = lapack.spftrf(rank, posterior, overwrite_a=True)[0]
                row[:] = lapack.spftrs(rank, cholesky, row[:, None])[0][:, 0]
        return factors

    def separate(self, statistics: Floats) -> tuple[Floats, Floats]:
        """The centred shifts less each side's most probable session effect, and that effect's
        factors, which are for shifts of length one.

        The estimate weighs each Gaussian by its count, so sounds that a short sample lacks
        neither steer it nor gain anything from it.
        """
        rank, rest = len(self.directions), np.empty((len(statistics), self.centre.size), "f4")
        factors = np.empty((len(statistics), rank), np.float32)
        for first in range(0, len(statistics), _BLOCK):
            rows = slice(first, first + _BLOCK)
            shifts, precision = self._centred(statistics[rows])
            found = self._factors(shifts, precision)
            effect = (found @ self.directions).reshape(len(found), *self.centre.shape)
            effect *= precision[..., None]
            np.subtract(shifts, effect.reshape(shifts.shape), out=rest[rows])
            factors[rows] = found / np.maximum(np.linalg.norm(shifts, axis=1, keepdims=True), 1e-20)
        return rest, factors

    def compensate(self, statistics: Floats) -> Floats:
        """Vectors of length one, less each side's most probable session effect."""
        return length_normalised(self.separate(statistics)[0])


def fit_sessions(statistics: Floats, speakers: Ints, rank: int) -> SessionModel:
    """Take the strongest within-speaker directions, measured against the weakest of them."""
    from sklearn.utils.extmath import randomized_svd  # a slow import, which scoring does not need

    usual = np.maximum(reliability(statistics).mean(axis=0), 1e-3)
    centre = statistics[..., 1:].mean(axis=0)
    model = SessionModel(usual, centre, np.zeros((0, centre.size), np.float32))
    repeated = [rows for rows in groups(speakers, speakers.max() + 1) if len(rows) > 1]
    # The last direction must be a typical one, so at most half of what the data can show is used.
    rank = min(rank, sum(len(rows) - 1 for rows in repeated) // 2, centre.size // 2)
    if rank < 2:
        return model
    residuals, first = np.empty((sum(map(len, repeated)), centre.size), np.float32), 0
    for rows in repeated:
        vectors = length_normalised(model._centred(statistics[rows])[0])
        residuals[first : first + len(rows)] = vectors - vectors.mean(axis=0)
        first += len(rows)
    _, sizes, directions = randomized_svd(
        residuals, rank, n_oversamples=100, n_iter=4, random_state=0
    )
    excess = np.sqrt(np.maximum(sizes**2 / max(sizes[-1] ** 2, 1e-4) - 1, 0))
    return SessionModel(usual, centre, (directions * excess[:, None]).astype(np.float32))
