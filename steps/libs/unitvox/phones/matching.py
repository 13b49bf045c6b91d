"""Finding each utterance's phones in alignments that are keyed by utterance or by recording."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePath

from unitvox.arrays import FRAMES_PER_SECOND
from unitvox.errors import InputError, examples, located
from unitvox.formats.datadir import DataDir, Utterance
from unitvox.phones.alignment import Alignment
from unitvox.phones.sources import Entry


def _track(tracks: dict[str, Alignment], utt: Utterance) -> Alignment:
    if len(tracks) == 1:
        return next(iter(tracks.values()))
    names = [utt.speaker]
    if utt.channel is not None:
        names += [chr(ord("A") + utt.channel), str(utt.channel + ("0" not in tracks))]
    if name := next((name for name in names if name in tracks), None):
        return tracks[name]
    if not tracks:
        return Alignment.from_intervals([])
    raise InputError(
        f"it has phones for {examples(tracks)}, and none of those is the speaker "
        f"({utt.speaker}) or the channel of {utt.id}"
    )


def _recordings(data: DataDir) -> dict[str, list[Utterance]]:
    """By id, and by the name of the audio file where that is unique, as aligners name theirs."""
    by_id = defaultdict(list)
    for utt in data.utterances:
        by_id[utt.recording].append(utt)
    stems = {name: PurePath(path).stem for name, path in data.audio.items() if path[-1] != "|"}
    uses = Counter(stems.values())
    return {stem: by_id[name] for name, stem in stems.items() if uses[stem] == 1} | by_id


def match_utterances(
    entries: Iterable[Entry], data: DataDir, frames: Mapping[str, int]
) -> Iterator[tuple[str, Alignment]]:
    """Yield alignments that cover exactly their utterances' frames. Other keys are passed over:
    they belong to other sets."""
    utterances, recordings = {utt.id: utt for utt in data.utterances}, _recordings(data)
    for key, tracks in entries:
        whole = key in utterances
        for utt in [utterances[key]] if whole else recordings.get(key, []):
            with located(f"utterance {utt.id}"):
                alignment = _track(tracks, utt)
                if not whole and (utt.start or utt.end is not None):
                    first = round(utt.start * FRAMES_PER_SECOND)
                    alignment = alignment.window(first, first + frames[utt.id])
                fitted = alignment.fitted(frames[utt.id])
            if frames[utt.id] and len(alignment.labels):
                yield utt.id, fitted
