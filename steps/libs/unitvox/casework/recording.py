"""One recording of a case: its audio, the expert's marks, and what is measured of it."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from unitvox.arrays import FRAMES_PER_SECOND, Floats, Mask
from unitvox.casework import quality
from unitvox.casework.analysis import Analyser
from unitvox.errors import InputError, examples, located
from unitvox.formats.archive import read_archive
from unitvox.formats.audio import check_segment, cut, read_audio
from unitvox.formats.files import sha256
from unitvox.formats.labels import Interval, read_tiers
from unitvox.frontend.speech import Speech, computed_speech, imported_speech
from unitvox.phones.alignment import Alignment
from unitvox.phones.network import FRONT_END
from unitvox.phones.sources import read_alignments
from unitvox.phones.tokens import PhoneSpeech

_TURN_SECONDS = 0.5  # regions that are mostly shorter are single sounds, not turns of speech
_PICKED_SHARE = 0.5  # given phones that cover less of the speech are a choice of sounds
_OPTIONS = {"features": "--known-feats, --questioned-feats", "vad": "--known-vad, --questioned-vad"}
_OPTIONS["phones"] = "--known-phones, --questioned-phones"


@dataclass(frozen=True)
class Recording:
    path: str | Path
    channel: int | None = None  # counted from 0
    regions: str | Path | None = None  # a TextGrid whose labelled intervals are compared
    phones: str | Path | None = None  # a TextGrid, CTM or label file that replaces the recogniser
    feats: str | Path | None = None  # an archive of one entry, for a pack of imported features
    vad: str | Path | None = None


@dataclass(frozen=True)
class Analysed:
    recording: Recording
    hashes: dict[str, str]  # SHA-256 of each file that was read, by its path
    samples: Floats  # of the whole recording, at the recogniser's rate
    side: PhoneSpeech
    times: Floats  # of each frame of the side, in the recording
    amounts: Floats
    speech_seconds: float
    quality: quality.Quality
    picked: bool  # only some of its sounds are compared

    @property
    def duration(self) -> float:
        return len(self.samples) / FRONT_END.sample_rate

    def intervals(self, symbols: tuple[str, ...]) -> list[Interval]:
        tokens = self.side.tokens
        starts, ends = self.times[tokens.start], self.times[tokens.end - 1] + 1 / FRAMES_PER_SECOND
        rows = zip(starts.round(4).tolist(), ends.round(4).tolist(), tokens.symbol, strict=True)
        return [Interval(start, end, symbols[symbol]) for start, end, symbol in rows]


def _regions(path: Path, duration: float) -> list[Interval]:
    tiers = read_tiers(path)
    named = [
        tier for name, tier in tiers.items() if re.fullmatch(r"(?i)regions?(_\d+)?", name.strip())
    ]
    if len(chosen := named or list(tiers.values())) != 1:
        raise InputError(
            f"{path} has the tiers {examples(tiers)}; call the marked one, and no other, regions"
        )
    merged: list[Interval] = []
    for region in (interval for interval in chosen[0] if interval.label.strip()):
        with located(f"{path}, region {region.label}"):
            check_segment(region.start, region.end, duration, "is this the recording's TextGrid?")
        merged.append(region)
    if not merged:
        raise InputError(f"{path} marks no region; give a label to each interval that is compared")
    return merged


def _given_phones(path: Path) -> Alignment:
    tracks = [track for _, own in read_alignments([path]) for track in own.values()]
    if len(tracks) != 1:
        raise InputError(f"{path} holds {len(tracks)} tracks of phones; keep just this speaker's")
    return tracks[0]


def _only_entry(path: str | Path) -> Floats:
    if len(entries := list(read_archive(Path(path)))) != 1:
        raise InputError(f"{path} has {len(entries)} entries; it must hold this recording's alone")
    return np.asarray(entries[0][1])


def _frames(turn: Interval, count: int) -> tuple[int, int]:
    first = round(turn.start * FRAMES_PER_SECOND)
    return first, first + count


def _speech(
    recording: Recording, pieces: list[Floats], turns: list[Interval], analyser: Analyser
) -> tuple[Speech, list[int]]:
    if recording.feats is None:
        return computed_speech(pieces, analyser.mfcc)
    vad = None if recording.vad is None else [_only_entry(recording.vad)]
    whole, _ = imported_speech([_only_entry(recording.feats)], vad)
    analyser.check_width(whole)
    spans = [np.arange(*(round(t * FRAMES_PER_SECOND) for t in turn[:2])) for turn in turns]
    spans = [span[span < len(whole.voiced)] for span in spans]
    rows = np.concatenate(spans)
    return Speech(whole.cepstra[rows], whole.voiced[rows]), list(map(len, spans))


def _only_within(side: PhoneSpeech, marked: Mask) -> PhoneSpeech:
    """A token stays if its middle is marked."""
    tokens = side.tokens
    symbol = tokens.symbol * marked[(tokens.start + tokens.end - 1) // 2]
    return replace(side, tokens=replace(tokens, symbol=symbol))


def _analyse(recording: Recording, analyser: Analyser) -> Analysed:
    path, rate = Path(recording.path).absolute(), analyser.mfcc.sample_rate
    given = {"features": recording.feats, "vad": recording.vad, "phones": recording.phones}
    analyser.require({kind: file is not None for kind, file in given.items()}, _OPTIONS)
    rates = {rate, FRONT_END.sample_rate, quality.RATE}
    audio = {r: read_audio(path, r, recording.channel) for r in rates}
    everything = [Interval(0, len(audio[rate]) / rate, "")]
    marks = (
        _regions(Path(recording.regions), everything[0].end) if recording.regions else everything
    )
    # Single sounds are too little to normalise by or to decode, so the whole recording serves.
    sounds = marks is not everything and np.median([m.end - m.start for m in marks]) < _TURN_SECONDS
    turns = everything if sounds else marks
    pieces = {r: [cut(audio[r], r, turn.start, turn.end) for turn in turns] for r in rates}
    speech, frames = _speech(recording, pieces[rate], turns, analyser)
    if recording.phones:
        alignment = _given_phones(Path(recording.phones))
        windows = (alignment.window(*_frames(*pair)) for pair in zip(turns, frames, strict=True))
        alignments = [alignment] if turns is everything else list(windows)
    else:
        alignments = analyser.recognise([FRONT_END(x) for x in pieces[FRONT_END.sample_rate]])
    with located(str(recording.phones or "its phones")):
        side = PhoneSpeech(speech, analyser.tokens(alignments, frames))
    starts = (
        turn.start + np.arange(n) / FRAMES_PER_SECOND for turn, n in zip(turns, frames, strict=True)
    )
    times = np.concatenate(list(starts))
    if sounds:
        edges = np.array([mark[:2] for mark in marks]).ravel()
        side = _only_within(side, np.searchsorted(edges, times, "right") % 2 == 1)
    amounts = side.amounts(analyser.pack.inventory, 0)
    voiced = float(speech.voiced.sum()) / FRAMES_PER_SECOND
    picked = bool(sounds or (recording.phones and 0 < amounts[0] < _PICKED_SHARE * voiced))
    files = filter(None, (recording.path, recording.regions, *given.values()))
    return Analysed(
        recording=recording,
        hashes={str(file): sha256(Path(file)) for file in files},
        samples=audio[FRONT_END.sample_rate],
        side=side,
        times=times,
        amounts=amounts,
        speech_seconds=voiced if picked else float(amounts[0]),
        quality=quality.measure(np.concatenate(pieces[quality.RATE])),
        picked=picked,
    )


def analyse(recording: Recording, analyser: Analyser, role: str) -> Analysed:
    """`role` is known or questioned. Audio that the pack was not validated on is refused."""
    limits = analyser.pack.record["limits"]
    with located(f"{role} recording {recording.path}"):
        analysed = _analyse(recording, analyser)
        if not analysed.speech_seconds:
            raise quality.OutsideValidationError("no speech was found in it")
        if analysed.speech_seconds < limits["seconds"]:
            raise quality.OutsideValidationError(
                f"too little speech: {analysed.speech_seconds:.1f} s, and the pack was validated "
                f"from {limits['seconds']:.1f} s up"
            )
        quality.check_quality(analysed.quality, limits[role])
    return analysed
