"""An open loop of three-state phone HMMs: the best path, and a pruned phone lattice."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from unitvox.arrays import Floats, Ints, Mask
from unitvox.compiled import compiled
from unitvox.formats.lattice import Lattice

_IMPOSSIBLE = -1e30
# A segment is its phone, the frames at which its three states begin, and the frame after it.
_PHONE, _START, _SECOND, _THIRD, _END = range(5)


@dataclass(frozen=True)
class Trellis:
    """For each permitted boundary and phone, the best segment of that phone that ends there.

    The first boundary is where the search stood before, and has no segments.
    """

    times: Ints  # (boundaries,) frames
    best: Floats  # (boundaries,) score of the best path up to there
    score: Floats  # (boundaries, phones) that of the best path that ends in the phone
    entries: Ints  # (boundaries, 3, phones) the frames at which its states were entered


@compiled
def _viterbi(
    scores: Floats,
    frame: int,
    permitted: Mask,
    penalty: float,
    paths: tuple[Floats, Floats, Floats],
    entered: tuple[Ints, Ints, Ints, Ints, Ints, Ints],
    trellis: tuple[Floats, Floats, Ints],
) -> None:
    """`scores` begin at `frame`. For the best path into each state N of each phone, `startN` is
    the frame at which it entered the first state, `midN` the second, and `lateN` the third."""
    first, second, third = paths
    start1, start2, start3, mid2, mid3, late3 = entered
    best, ending, entries = trellis
    node = 0
    for row in range(len(scores)):
        t = frame + row
        entering = best[node] - penalty if permitted[t] else _IMPOSSIBLE
        for p in range(len(first)):
            move3, move2, move1 = second[p] > third[p], first[p] > second[p], entering > first[p]
            third[p] = max(third[p], second[p]) + scores[row, 3 * p + 2]
            start3[p] = start2[p] if move3 else start3[p]
            mid3[p] = mid2[p] if move3 else mid3[p]
            late3[p] = t if move3 else late3[p]
            second[p] = max(second[p], first[p]) + scores[row, 3 * p + 1]
            start2[p] = start1[p] if move2 else start2[p]
            mid2[p] = t if move2 else mid2[p]
            first[p] = max(first[p], entering) + scores[row, 3 * p]
            start1[p] = t if move1 else start1[p]
        if permitted[t + 1]:
            node += 1
            peak = _IMPOSSIBLE
            for p in range(len(first)):
                ending[node, p] = third[p]
                entries[node, 0, p], entries[node, 1, p] = start3[p], mid3[p]
                entries[node, 2, p] = late3[p]
                peak = max(peak, third[p])
            best[node] = peak


def search_blocks(blocks: Iterable[Floats], permitted: Mask, penalty: float) -> Iterator[Trellis]:
    """A trellis for each block of an utterance's scores (frames, 3 x phones). Phones may meet
    where `permitted` (all frames + 1) is set, as it must be at both ends."""
    frame, time, best = 0, 0, 0.0
    for scores in blocks:
        phones = scores.shape[1] // 3
        if not frame:
            paths = tuple(np.full((3, phones), _IMPOSSIBLE))
            entered = tuple(np.zeros((6, phones), np.int32))
        ends = frame + 1 + np.flatnonzero(permitted[frame + 1 : frame + 1 + len(scores)])
        times, count = np.append(time, ends).astype(np.int32), len(ends) + 1
        arrays = np.full(count, best), np.empty((count, phones)), np.empty((count, 3, phones), "i4")
        _viterbi(scores, frame, permitted, penalty, paths, entered, arrays)
        yield (trellis := Trellis(times, *arrays))
        frame, time, best = frame + len(scores), times[-1], trellis.best[-1]


def search(scores: Floats, permitted: Mask, penalty: float) -> Trellis:
    """Of a whole utterance."""
    return next(search_blocks([scores], permitted, penalty))


@compiled
def _within_beam(
    times: Ints, best: Floats, score: Floats, entries: Ints, beam: float
) -> tuple[Ints, Floats]:
    """Segments on some path within `beam` of the best, latest first, and the score of each."""
    node_at = np.zeros(times[-1] + 1, np.int32)
    for node in range(len(times)):
        node_at[times[node]] = node
    backward = np.full(len(times), _IMPOSSIBLE)
    backward[-1] = 0.0
    segments, acoustic = np.empty((score.size, 5), np.int32), np.empty(score.size)
    count = 0
    for node in range(len(times) - 1, 0, -1):
        for p in range(score.shape[1]):
            if score[node, p] + backward[node] < best[-1] - beam - 1e-6:
                continue
            source = node_at[entries[node, 0, p]]
            acoustic[count] = score[node, p] - best[source]
            backward[source] = max(backward[source], acoustic[count] + backward[node])
            segments[count, _PHONE], segments[count, _END] = p, times[node]
            for state in range(3):
                segments[count, _START + state] = entries[node, state, p]
            count += 1
            if beam == 0:  # a tie must not give a second path
                break
    return segments[:count], acoustic[:count]


@compiled
def _transition_ids(segments: Ints) -> Ints:
    """The ids of `left_to_right_model`, with self-loops after the forward transition."""
    ids, at = np.empty((segments[:, _END] - segments[:, _START]).sum(), np.int32), 0
    for row in range(len(segments)):
        for state in range(3):
            loop = 2 * (3 * segments[row, _PHONE] + state) + 1
            for frame in range(segments[row, _START + state + 1] - segments[row, _START + state]):
                ids[at] = loop if frame else loop + 1
                at += 1
    return ids


def _best_segments(trellis: Trellis) -> Ints:
    """One for each boundary but the first."""
    nodes, phones = np.arange(1, len(trellis.times)), trellis.score[1:].argmax(axis=1)
    return np.column_stack([phones, trellis.entries[nodes, :, phones], trellis.times[1:]])


def best_path(trellises: Iterable[Trellis]) -> tuple[Ints, Ints]:
    """The transition-id of each frame, and the frames at which phones start. It holds only one
    trellis at a time."""
    segments = np.concatenate(list(map(_best_segments, trellises)), dtype=np.int32)
    before = np.searchsorted(segments[:, _END], segments[:, _START], "right") - 1
    path = [len(segments) - 1]
    while (row := before.item(path[-1])) >= 0:
        path.append(row)
    segments = segments[path[::-1]]
    return _transition_ids(segments), segments[:, _START]


def make_lattice(trellis: Trellis, beam: float) -> Lattice:
    """An arc for each segment in the beam. The loop is open, so graph costs are zero."""
    segments, acoustic = _within_beam(
        trellis.times, trellis.best, trellis.score, trellis.entries, beam
    )
    # numpy sorts 16-bit integers by their digits, several times as fast.
    starts = segments[:, _START].astype(np.min_scalar_type(trellis.times[-1]))
    order = np.argsort(starts, kind="stable")
    segments, acoustic = segments.take(order, axis=0), acoustic[order]
    used = np.zeros(trellis.times[-1] + 1, bool)
    used[0] = True
    used[segments[:, _END]] = True
    state_at = np.cumsum(used, dtype=np.int32) - 1
    count = segments[:, _END] - segments[:, _START]
    return Lattice(
        states=int(used.sum()),
        start=0,
        source=state_at[segments[:, _START]],
        target=state_at[segments[:, _END]],
        label=segments[:, _PHONE] + 1,
        graph=np.zeros(len(acoustic), np.float32),
        acoustic=(-acoustic).astype(np.float32),
        first=np.cumsum(count, dtype=np.int32) - count,
        count=count,
        ids=_transition_ids(segments),
    )
