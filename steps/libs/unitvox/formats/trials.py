"""Trial lists, enrolment lists and score files. Scores meet trials by id, never by line."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unitvox.arrays import Floats, Mask
from unitvox.errors import InputError, examples
from unitvox.formats.files import read_rows, read_table, read_text, write_text

MAX_LIST_BYTES = 2 << 30
_WORDS = {"target": True, "tgt": True, "true": True, "nontarget": False, "non-target": False}
_WORDS |= {"imp": False, "impostor": False, "false": False}
_DIGITS = {"1": True, "0": False}
_LINE_END = "\0"  # read_text has made sure that no file holds it


@dataclass(frozen=True)
class Trials:
    models: list[str]
    tests: list[str]
    labels: Mask | None  # True for a target


def _columns(path: Path, fewest: int, form: str) -> list[list[str]]:
    """The first three columns, or as many as the first line has."""
    if path.exists() and path.stat().st_size > MAX_LIST_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_LIST_BYTES >> 30} GiB; split it")
    # One split of the whole text is several times faster than one for each line.
    words = (read_text(path).strip() + "\n").replace("\n", f" {_LINE_END} ").split()
    width = words.index(_LINE_END)
    if width == 0:
        raise InputError(f"{path} is empty")
    ends = words[width :: width + 1]
    regular = len(words) == len(ends) * (width + 1)
    if width >= fewest and regular and ends.count(_LINE_END) == words.count(_LINE_END) == len(ends):
        return [words[column :: width + 1] for column in range(min(width, 3))]
    rows = []
    for number, fields in read_rows(path):
        if len(fields) < fewest or min(len(fields), 3) != min(width, 3):
            raise InputError(
                f"{path}, line {number}: expected `{form}` on every line, separated by spaces or "
                f"tabs; found `{' '.join(fields)[:80]}`"
            )
        rows.append(fields[:3])
    return [list(column) for column in zip(*rows, strict=True)]


def _pair_codes(models: list[str], tests: list[str], codes: dict[str, int]) -> np.ndarray:
    """One integer for each pair of ids; `codes` grows as new ids appear."""
    for name in {*models, *tests}.difference(codes):
        codes[name] = len(codes)
    first, second = (
        np.fromiter(map(codes.get, ids), np.int64, len(ids)) for ids in (models, tests)
    )
    return first << 32 | second


def _refuse_repeats(path: Path, models: list[str], tests: list[str], pairs: np.ndarray) -> None:
    if (np.diff(np.sort(pairs)) == 0).any():
        counts = Counter(zip(models, tests, strict=True))
        repeated = [" ".join(pair) for pair, count in counts.items() if count > 1]
        raise InputError(
            f"{path}: {len(repeated)} trials are listed more than once: {examples(repeated)}; "
            "keep one line for each"
        )


def _labels(column: list[str], meanings: dict[str, bool]) -> Mask | None:
    words = set(column)
    if any(word.lower() not in meanings for word in words):
        return None
    targets = {word for word in words if meanings[word.lower()]}
    return np.fromiter(map(targets.__contains__, column), bool, len(column))


def read_trials(path: Path) -> Trials:
    """Read `model test [label ...]`, or VoxCeleb's `1 model test`."""
    first, second, *rest = _columns(path, 2, "model test [target|nontarget]")
    if not rest:
        trials = Trials(first, second, None)
    elif (labels := _labels(rest[0], _WORDS)) is not None:
        trials = Trials(first, second, labels)
    else:
        leading, trailing = _labels(first, _DIGITS), _labels(rest[0], _DIGITS)
        if leading is not None and trailing is None:
            trials = Trials(second, rest[0], leading)
        elif trailing is not None and leading is None:
            trials = Trials(first, second, trailing)
        else:
            line, fields = next(row for row in read_rows(path) if row[1][2].lower() not in _WORDS)
            raise InputError(
                f"{path}, line {line}: `{fields[2]}` is no label; write target or nontarget"
            )
    pairs = _pair_codes(trials.models, trials.tests, {})
    _refuse_repeats(path, trials.models, trials.tests, pairs)
    return trials


def require_known(path: Path, ids: list[str], known: Collection[str], kind: str) -> None:
    if unknown := set(ids).difference(known):
        count = sum(name in unknown for name in ids)
        raise InputError(
            f"{path} names an unknown {kind} {count} times: {examples(sorted(unknown))}; "
            f"known ones look like {examples(list(known)[:2])}"
        )


def read_enrolments(path: Path, sides: Collection[str]) -> dict[str, list[str]]:
    """Read lines of a model and its sides."""
    models = read_table(path, "model side...", 1, None)
    require_known(path, [side for listed in models.values() for side in listed], sides, "side")
    for model, listed in models.items():
        if len(set(listed)) < len(listed):
            raise InputError(f"{path}: model {model} lists a side twice; keep one")
    return {model: sorted(listed) for model, listed in models.items()}


def _is_number(text: str) -> bool:
    try:
        return not np.isnan(float(text))
    except ValueError:
        return False


def read_scores(path: Path, trials: Trials) -> Floats:
    """Read `model test score` and return the trials' scores in their order."""
    models, tests, texts = _columns(path, 3, "model test score")
    try:
        scores = np.fromiter(map(float, texts), np.float64, len(texts))
    except ValueError:
        scores = np.array([np.nan])
    if np.isnan(scores).any():
        bad = [" ".join(row) for row in zip(models, tests, texts, strict=True)]
        bad = [row for row, text in zip(bad, texts, strict=True) if not _is_number(text)]
        raise InputError(
            f"{path}: {len(bad)} scores are NaN or not numbers like -1.25: {examples(bad)}"
        )
    if models == trials.models and tests == trials.tests:
        return scores
    codes: dict[str, int] = {}
    scored = _pair_codes(models, tests, codes)
    _refuse_repeats(path, models, tests, scored)
    wanted = _pair_codes(trials.models, trials.tests, codes)
    order, asked = np.argsort(scored), np.argsort(wanted)
    rows = np.empty(len(wanted), np.int64)
    rows[asked] = order.take(np.searchsorted(scored[order], wanted[asked]), mode="clip")
    if len(missing := np.flatnonzero(scored[rows] != wanted)):
        shown = examples(f"{trials.models[row]} {trials.tests[row]}" for row in missing[:4])
        raise InputError(f"{path} lacks {len(missing)} of the {len(wanted)} trials: {shown}")
    return scores[rows]


def write_scores(path: Path, trials: Trials, scores: Floats) -> None:
    rows = zip(trials.models, trials.tests, scores.tolist(), strict=True)
    write_text(path, "".join(f"{model} {test} {score:.6f}\n" for model, test, score in rows))
