"""Fitting a pack's cohort, calibration and bounds to a lab's own reference speakers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from unitvox.casework import quality
from unitvox.casework.analysis import NO_PHONES, Analyser
from unitvox.casework.pack import Pack, write_pack
from unitvox.casework.reference import (
    KNOWN,
    QUESTIONED,
    Person,
    Reference,
    as_columns,
    build_reference,
    choose_sides,
    reference_rows,
)
from unitvox.casework.validation import Validation, score_trials, validations
from unitvox.corpora.validate import check_data
from unitvox.errors import InputError, examples
from unitvox.formats.audio import read_side
from unitvox.formats.datadir import DataDir, read_data_dir
from unitvox.formats.files import new_directory
from unitvox.frontend.speech import cut_windows, side_speech
from unitvox.phones.alignment import Alignment
from unitvox.phones.finding import alignment_files
from unitvox.phones.matching import match_utterances
from unitvox.phones.network import FRONT_END
from unitvox.phones.sources import Entry, read_alignments
from unitvox.phones.tokens import PhoneSpeech
from unitvox.systems.units import UnitScorer, encode_cohort

MIN_SPEAKERS, _MIN_REPEATED = 20, 10
_OPTIONS = {"features": "feats.scp", "vad": "vad.scp", "phones": "--ali-dir"}


@dataclass(frozen=True)
class Source:
    """A data directory of reference speakers, in one recording condition."""

    path: Path
    ali_dir: Path | None = None
    channel: int | None = None


def _side(
    data: DataDir, side: str, entries: dict[str, Any] | None, analyser: Analyser
) -> PhoneSpeech:
    utts = data.sides[side]
    speech, frames = side_speech(utts, data, analyser.mfcc)
    analyser.check_width(speech)
    alignments: list[Alignment]
    if entries is not None:
        own = DataDir(utts, {u.recording: data.audio[u.recording] for u in utts if data.audio})
        keys = {u.id for u in utts} | set(own.audio) | {Path(p).stem for p in own.audio.values()}
        listed: list[Entry] = [(key, entries[key]) for key in sorted(keys) if key in entries]
        found = dict(
            match_utterances(listed, own, {u.id: n for u, n in zip(utts, frames, strict=True)})
        )
        alignments = [found.get(utt.id, NO_PHONES) for utt in utts]
    elif analyser.shares_front_end:
        alignments = analyser.recognise(np.split(speech.cepstra, np.cumsum(frames)[:-1]))
    else:
        audio = read_side(utts, data.audio, FRONT_END.sample_rate)
        alignments = analyser.recognise([FRONT_END(samples) for samples in audio])
    return PhoneSpeech(speech, analyser.tokens(alignments, frames))


def _people(source: Source, pack: Pack, sex: str) -> tuple[DataDir, dict[str, Person]]:
    data = read_data_dir(source.path, pack.origin["features"] == "imported").with_channel(
        source.channel
    )
    given = {"features": bool(data.feats), "vad": bool(data.vad), "phones": bool(source.ali_dir)}
    Analyser(pack).require(given, _OPTIONS)
    if sex and not data.sex:
        raise InputError(f"--sex needs {source.path / 'spk2gender'}")
    check_data(source.path, data, run_pipes=False)
    people = {
        s: Person(spk, min(data.sessions(s)), data.sex.get(spk, ""))
        for s, spk in data.speakers.items()
    }
    return data, {side: person for side, person in people.items() if sex in ("", person.sex)}


def _check_speakers(known: list[Person], questioned: list[Person]) -> None:
    speakers = {person.speaker for person in known} & {person.speaker for person in questioned}
    sessions: dict[str, set[str]] = {speaker: set() for speaker in speakers}
    for person in (person for person in known + questioned if person.speaker in speakers):
        sessions[person.speaker].add(person.session)
    repeated = sum(len(own) > 1 for own in sessions.values())
    if len(speakers) < MIN_SPEAKERS or repeated < _MIN_REPEATED:
        raise InputError(
            f"there are {len(speakers)} usable reference speakers, {repeated} of them with several "
            f"sessions; calibration needs at least {MIN_SPEAKERS}, and {_MIN_REPEATED} of those"
        )


def _condition(
    source: Source, data: DataDir, people: dict[str, Person], role: int, pack: Pack
) -> tuple[list[dict[str, Any]], list[Person], dict[str, list[float]]]:
    """Its reference rows, the people of its usable sides, and the range of its audio."""
    analyser, sides = Analyser(pack), choose_sides(people)
    entries = dict(read_alignments(alignment_files(source.ali_dir))) if source.ali_dir else None

    def work(side: str) -> tuple[list[dict[str, Any]], quality.Quality | None]:
        whole = _side(data, side, entries, analyser)
        cuts = cut_windows(
            whole.speech.voiced, pack.settings.test_cuts if role & QUESTIONED else []
        )
        views = [(cut, whole.window(first, last)) for cut, first, last in cuts]
        rows = reference_rows([(0, whole), *views], people[side], role, pack.scorer, pack.inventory)
        return rows, quality.measure_side(data, side) if rows and not data.feats else None

    progress = tqdm(sides, desc=str(source.path), unit="side", mininterval=2, delay=2)
    results = dict(
        zip(sides, Parallel(-1, prefer="threads")(map(delayed(work), progress)), strict=True)
    )
    if empty := [side for side, (rows, _) in results.items() if not rows]:
        print(f"{source.path}: {len(empty)} sides have too little speech: {examples(empty, 20)}")
    if len(sides) < len(people):
        print(f"{source.path}: a pack keeps {len(sides)} of its {len(people)} sides")
    limits = quality.limits_of([measured for _, measured in results.values() if measured])
    usable = [people[side] for side, (rows, _) in results.items() if rows]
    return [row for rows, _ in results.values() for row in rows], usable, limits


def _with_cohort(pack: Pack, reference: Reference) -> UnitScorer:
    """The lab's sides join the cohort from train, in place of any earlier lab's."""
    background, whole = pack.scorer.background, reference.cut == 0
    kept = background["cohort"][pack.scorer.cohort_speakers < 0]
    own = encode_cohort(pack.scorer.sessions, reference.statistics()[whole])
    speakers = np.append(np.full(len(kept), -1), reference.speaker[whole])
    return UnitScorer(
        background | {"cohort": np.vstack([kept, own]), "cohort_speakers": speakers}, pack.settings
    )


def calibrate(
    pack: Pack, known: Source, questioned: Source | None, out: Path, sex: str, population: str
) -> Validation:
    """With `questioned`, the same speakers in another condition are the questioned side."""
    roles = (
        [(known, KNOWN), (questioned, QUESTIONED)] if questioned else [(known, KNOWN | QUESTIONED)]
    )
    with new_directory(out) as folder:
        listed = [_people(source, pack, sex) for source, _ in roles]
        _check_speakers(list(listed[0][1].values()), list(listed[-1][1].values()))
        common = set.intersection(*({p.speaker for p in people.values()} for _, people in listed))
        sexes = {p.speaker: p.sex for _, people in listed for p in people.values() if p.sex}
        parts = []
        for (source, role), (data, people) in zip(roles, listed, strict=True):
            people = {
                s: p._replace(sex=sexes.get(p.speaker, ""))
                for s, p in people.items()
                if p.speaker in common
            }
            parts.append(_condition(source, data, people, role, pack))
        _check_speakers(parts[0][1], parts[-1][1])
        reference = build_reference(as_columns([row for rows, _, _ in parts for row in rows]))
        scorer = _with_cohort(pack, reference)
        stored = validations(
            score_trials(scorer, reference, 1, None), pack.settings.unit_calibration == "counts"
        )
        record = pack.record | {
            "population": population or "the reference speakers that the pack was calibrated on",
            "sex": sex,
            "limits": {
                "seconds": reference.least_seconds(),
                "known": parts[0][2],
                "questioned": parts[-1][2],
            },
        }
        arrays = {"units": scorer.background, "reference": reference.arrays(), "validation": stored}
        if "recogniser" in pack.parts:
            arrays["recogniser"] = pack.part("recogniser")
        write_pack(folder, record, arrays)
    return Pack(out).validation(1, "", None)
