"""The reference speakers' sides, from which any kind of comparison can be validated."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unitvox.arrays import Arrays, Floats, Ints, Mask, groups
from unitvox.evaluation.combination import Labelled
from unitvox.evaluation.folds import FOLDS
from unitvox.phones.inventory import Inventory
from unitvox.phones.tokens import PhoneSpeech
from unitvox.settings import Settings
from unitvox.systems.cohort import contributions
from unitvox.systems.contours import trajectories
from unitvox.systems.units import UnitScorer

MAX_SIDES, _SIDES_PER_SPEAKER = 600, 16
CONTOUR = Settings({"num_ceps": 3, "traj_frames": 25, "dct_order": 5})  # what reports draw
KNOWN, QUESTIONED = 1, 2  # bits of a side's role
_STEP = 0.02  # standard deviations: shifts are stored as small integers


class Person(NamedTuple):
    speaker: str
    session: str
    sex: str


def choose_sides(people: dict[str, Person]) -> list[str]:
    """As many as a pack keeps: speakers with several sessions first, spread over those."""
    by_speaker: dict[str, list[str]] = {}
    for side in sorted(people, key=lambda side: (people[side], side)):
        by_speaker.setdefault(people[side].speaker, []).append(side)
    each = max(4, min(_SIDES_PER_SPEAKER, 2 * MAX_SIDES // len(by_speaker)))
    shuffled = np.random.default_rng(0).permutation(list(by_speaker)).tolist()
    shuffled.sort(key=lambda s: len({people[side].session for side in by_speaker[s]}) < 2)
    chosen: list[str] = []
    for sides in map(by_speaker.__getitem__, shuffled):
        picks = np.linspace(0, len(sides) - 1, min(each, len(sides))).round().astype(int)
        if len(chosen) + len(picks) <= MAX_SIDES:
            chosen += [sides[pick] for pick in picks]
    return sorted(chosen)


def mean_contours(sides: list[PhoneSpeech], inventory: Inventory) -> Floats:
    """Each phone's mean trajectory (phones, DCT terms x cepstra); NaN where it has no token."""
    parts = [trajectories(side, inventory, CONTOUR) for side in sides]
    unit, values = (
        np.concatenate([getattr(p, name) for p in parts]) for name in ("unit", "values")
    )
    missing = np.full(values.shape[1], np.nan)
    by_phone = groups(unit, len(inventory.phones))
    return np.array([values[rows].mean(axis=0) if len(rows) else missing for rows in by_phone])


@dataclass(frozen=True)
class Reference:
    """A row for each side, followed by rows for its cuts. Speakers are only numbered."""

    counts: Floats  # (rows, gaussians)
    shifts: Ints  # (rows, gaussians, dimensions)
    amounts: Floats  # (rows, 1 + phones) seconds of speech, then tokens
    contours: Floats
    cut: Floats
    role: Ints
    speaker: Ints
    session: Ints
    sex: NDArray[np.str_]

    def arrays(self) -> Arrays:
        return vars(self)

    def least_seconds(self) -> float:
        """The least speech that validation covers: 5 % of its shortest kind of sample have less."""
        kinds = (self.amounts[self.cut == cut, 0] for cut in np.unique(self.cut))
        return round(min(float(np.percentile(seconds, 5)) for seconds in kinds), 2)

    def statistics(self) -> Floats:
        return np.dstack([self.counts.astype(np.float32), self.shifts * np.float32(_STEP)])


def reference_rows(
    views: Iterable[tuple[float, PhoneSpeech]], person: Person, role: int,
    scorer: UnitScorer, inventory: Inventory,
) -> list[dict[str, Any]]:  # fmt: skip
    """The rows of one side, given whole and then cut. Too little speech gives none."""
    rows = []
    for cut, side in views:
        amounts = side.amounts(inventory, scorer.settings.min_speech)[: 1 + len(inventory.phones)]
        if amounts[0]:
            statistics = scorer.summarise(side)
            row = {"counts": statistics[:, 0].astype(np.float16), "amounts": amounts.astype("f4")}
            row["shifts"] = np.clip(np.rint(statistics[:, 1:] / _STEP), -127, 127).astype(np.int8)
            row["contours"] = (mean_contours([side], inventory) * (cut == 0)).astype(np.float16)
            session = f"{person.speaker} {person.session}"
            rows.append(row | person._asdict() | {"session": session, "cut": cut, "role": role})
    return rows


def as_columns(rows: list[dict[str, Any]]) -> Arrays:
    return {name: np.array([row[name] for row in rows]) for name in (rows[0] if rows else [])}


def build_reference(named: Arrays) -> Reference:
    columns = {field.name: named[field.name] for field in fields(Reference)}
    for name in ("speaker", "session"):
        columns[name] = np.unique(columns[name], return_inverse=True)[1]
    return Reference(**columns)


def _models(reference: Reference, size: int) -> list[list[int]]:
    """Known sides in sets of `size`, each set leaving out one session to test."""
    known = np.flatnonzero((reference.cut == 0) & (reference.role & KNOWN > 0))
    if size == 1:
        return [[row] for row in known.tolist()]
    models = set()
    for session, speaker in set(zip(reference.session, reference.speaker, strict=True)):
        others = known[
            (reference.speaker[known] == speaker) & (reference.session[known] != session)
        ]
        if len(others) >= size:
            models.add(tuple(others[np.arange(size) * len(others) // size].tolist()))
    return sorted(map(list, models))


def reference_trials(reference: Reference, size: int) -> tuple[list[list[int]], Ints, Labelled]:
    """Same-sex pairs of a model and a row, whose targets share no session. Where too few speakers
    have `size` sides to spare, models have as many as most of them do."""

    def speakers_with(count: int) -> int:
        return len({reference.speaker[model[0]] for model in _models(reference, count)})

    enough = len(np.unique(reference.speaker)) / 3
    size = next(
        (n for n in range(min(size, _SIDES_PER_SPEAKER), 1, -1) if speakers_with(n) >= enough), 1
    )
    models = _models(reference, size)
    first = np.array([model[0] for model in models])
    allowed = (reference.sex[first, None] == reference.sex) & (reference.role & QUESTIONED > 0)
    allowed &= np.array([~np.isin(reference.session, reference.session[m]) for m in models])
    if size == 1:  # a pair whose sides could swap roles counts once
        allowed &= (first[:, None] < np.arange(len(reference.cut))) | (reference.role == QUESTIONED)
    pairs = np.argwhere(allowed)
    speakers = np.column_stack(
        [reference.speaker[first][pairs[:, 0]], reference.speaker[pairs[:, 1]]]
    )
    return (
        models,
        pairs,
        Labelled(speakers[:, 0] == speakers[:, 1], speakers, reference.cut[pairs[:, 1]]),
    )


def _cohorts(members: Ints, speakers: Ints) -> Iterator[tuple[Mask, Mask]]:
    """Trials, and a cohort without their speakers. A member from train is numbered -1."""
    if (members < 0).all():
        yield np.ones(len(speakers), bool), members < 0
        return
    folds = np.sort(speakers % FOLDS, axis=1)
    for both in combinations_with_replacement(range(FOLDS), 2):
        yield (folds == both).all(axis=1), (members < 0) | ~np.isin(members % FOLDS, both)


def score_reference(
    scorer: UnitScorer, statistics: Floats, models: list[list[int]], pairs: Ints, speakers: Ints
) -> Floats:
    """Shape (pairs, phones)."""
    vectors = scorer.sessions.compensate(statistics)
    scores = np.zeros((len(pairs), len(scorer.columns)), np.float32)
    for trials, kept in _cohorts(scorer.cohort_speakers, speakers):
        if trials.any():
            (own, model), (tests, test) = (
                np.unique(c, return_inverse=True) for c in pairs[trials].T
            )
            sets = [models[k] for k in own], tests[:, None].tolist()
            rows = [scorer.rows(statistics, vectors, sides, scorer.cohort[kept]) for sides in sets]
            scores[trials] = contributions(
                rows[0], rows[1], np.column_stack([model, test]), scorer.edges
            )
    return scores
