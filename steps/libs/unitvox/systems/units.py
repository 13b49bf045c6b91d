"""The `units` system: session-compensated statistics for each phone, against a cohort.

Its score is the sum of its columns, one for each phone. docs/units.md explains the method.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from unitvox.arrays import Arrays, Floats, Ints, Mask, groups, ranges
from unitvox.frontend.normalise import add_deltas
from unitvox.phones.tokens import PhoneSpeech
from unitvox.settings import Settings
from unitvox.systems.base import Scorer, Shard
from unitvox.systems.cohort import contributions, normalised_rows, unit_length
from unitvox.systems.mixture import Mixture, stack, unstack
from unitvox.systems.sessions import RELEVANCE, SessionModel, fit_sessions, reliability
from unitvox.systems.unit_mixtures import collect_mixtures, fit_mixtures, sample_rows

MAX_COHORT = 1200
_MAX_SIDES = 20_000  # that the session model learns from
_SAMPLE_TOKENS = 3000  # of each phone, for its mixture
_COHORT_STEP = 0.3  # of a typical value; the cohort is stored as small integers
_MODELS = 64  # enrolled at once


def _frames(side: PhoneSpeech, settings: Settings) -> tuple[Ints, Floats]:
    """The phone and the features of every frame that lies in a speech token."""
    features = add_deltas(side.normalised(slice(settings.units_ceps)))
    phone, start, end = side.tokens.phones()
    return np.repeat(phone, end - start), features[ranges(start, end - start)]


def _statistics(side: PhoneSpeech, mixtures: list[Mixture], settings: Settings) -> Floats:
    """In the form that `systems.sessions` describes."""
    phone, frames = _frames(side, settings)
    parts = []
    for mixture, rows in zip(mixtures, groups(phone, len(mixtures)), strict=True):
        parts.append(totals := mixture.statistics(frames[rows], 1))
        counts = totals[:, :1]
        totals[:, 1:] -= counts * mixture.means
        totals[:, 1:] /= np.sqrt(mixture.variances) * (counts + RELEVANCE)
    return np.concatenate(parts, dtype=np.float32)


def _tokens(shard: Shard[PhoneSpeech]) -> Floats:
    return np.maximum(shard.amounts[:, 1 : 1 + shard.phones].sum(axis=0), 1)


def sample(shard: Shard[PhoneSpeech]) -> Arrays:
    share = _SAMPLE_TOKENS / _tokens(shard)
    return sample_rows(shard, lambda side: _frames(side, shard.settings), share)


def fit(shard: Shard[PhoneSpeech]) -> Arrays:
    """Common phones get more Gaussians, by the square root of their tokens."""
    share = np.sqrt(_tokens(shard))
    sizes = np.rint(shard.settings.units_gaussians * share / share.sum()).astype(int)
    return fit_mixtures(shard, np.maximum(sizes, 1))


def _by_turns(speakers: Ints) -> Ints:
    """All positions, with every speaker's first side before anyone's second."""
    turn = np.empty(len(speakers))
    for rows in groups(speakers, speakers.max() + 1):
        turn[rows] = np.random.default_rng(len(rows)).permutation(len(rows))
    return np.argsort(turn, kind="stable")


def _training_sides(speakers: Ints) -> Ints:
    """Past the limit, whole speakers are left out."""
    shuffled = np.random.default_rng(0).permutation(speakers.max() + 1)[speakers]
    return np.sort(np.argsort(shuffled, kind="stable")[:_MAX_SIDES])


def gather(shard: Shard[PhoneSpeech]) -> Arrays:
    mixtures, wanted = collect_mixtures(shard), set(_training_sides(shard.speakers).tolist())
    found = {
        k: _statistics(side, mixtures, shard.settings) for k, side in shard.sides() if k in wanted
    }
    return stack(mixtures) | {
        "position": np.array(list(found), int),
        "statistics": np.array(list(found.values())),
    }


def encode_cohort(sessions: SessionModel, statistics: Floats) -> Ints:
    vectors = sessions.compensate(statistics)
    steps = np.rint(vectors * (np.sqrt(vectors.shape[1]) / _COHORT_STEP))
    return np.clip(steps, -127, 127).astype(np.int8)


def _session_model(background: Arrays) -> SessionModel:
    return SessionModel(
        background["usual"], background["centre"], background["directions"].astype("f4")
    )


def compensate(shard: Shard[PhoneSpeech]) -> Arrays:
    """The background holds reduced precision, so a model pack gives the recipe's own scores."""
    sides, statistics = _training_sides(shard.speakers), np.empty(0, np.float32)
    for part in shard.passed():
        if len(part["position"]):
            if not statistics.size:
                statistics = np.empty((len(sides), *part["statistics"].shape[1:]), np.float32)
            statistics[np.searchsorted(sides, part["position"])] = part["statistics"]
    model = fit_sessions(statistics, shard.speakers[sides], shard.settings.session_rank)
    background = (
        stack(unstack(part)) | vars(model) | {"units": np.array(shard.units[: shard.phones])}
    )
    background["directions"] = model.directions.astype(np.float16)
    members = np.sort(_by_turns(shard.speakers[sides])[:MAX_COHORT])
    cohort = encode_cohort(_session_model(background), statistics[members])
    return background | {"cohort": cohort}


class UnitScorer(Scorer[PhoneSpeech]):
    def __init__(self, background: Arrays, settings: Settings) -> None:
        super().__init__(background, settings)
        self.columns, self.mixtures = background["units"].tolist(), unstack(background)
        self.sessions = _session_model(background)
        self.cohort = unit_length(background["cohort"].astype(np.float32))
        # A member from train has no reference speaker, and is numbered -1.
        self.cohort_speakers = background.get("cohort_speakers", np.full(len(self.cohort), -1))
        self.first_gaussian = np.append(0, np.cumsum(background["sizes"]))
        self.edges = self.first_gaussian * background["means"].shape[1]

    def summarise(self, sample: PhoneSpeech) -> Floats:
        return _statistics(sample, self.mixtures, self.settings)

    def gaussians(self, phones: Mask) -> Mask:
        return np.repeat(phones, self.background["sizes"])

    def rows(
        self, statistics: Floats, vectors: Floats, models: Sequence[Sequence[int]], cohort: Floats
    ) -> Floats:
        """Normalised rows for models made of these sides, whose compensated vectors are given.
        A side weighs in a model by how much speech it has."""
        shares = reliability(statistics)
        weights = shares.mean(axis=1)
        pooled = np.array([weights[list(own)] @ vectors[list(own)] for own in models])
        has = np.add.reduceat(shares, self.first_gaussian[:-1], axis=1) > 0
        present = np.array([has[list(own)].any(axis=0) for own in models])
        return normalised_rows(unit_length(pooled), present, cohort, self.edges)

    def _rows_of(self, models: Sequence[Sequence[Floats]]) -> Floats:
        statistics = np.array([side for sides in models for side in sides])
        own = np.split(np.arange(len(statistics)), np.cumsum(list(map(len, models)))[:-1])
        return self.rows(
            statistics, self.sessions.compensate(statistics), [o.tolist() for o in own], self.cohort
        )

    def enrol(self, models: Iterable[Iterable[Floats]]) -> Iterator[Floats]:
        waiting = iter(models)
        while batch := [list(sides) for sides in islice(waiting, _MODELS)]:
            yield from self._rows_of(batch)

    def score(self, models: Floats, tests: Sequence[Floats], pairs: Ints) -> Floats:
        return contributions(models, self._rows_of([[test] for test in tests]), pairs, self.edges)
