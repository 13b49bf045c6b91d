"""Checks of a data directory that look past its tables, and that change nothing."""

import shlex
import shutil
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from unitvox.errors import InputError, located
from unitvox.formats.archive import location_path
from unitvox.formats.audio import check_channel, check_segment, is_pipe, probe
from unitvox.formats.datadir import DataDir, Utterance, enrolment_file
from unitvox.formats.trials import Trials, read_enrolments, read_trials, require_known

_SHOWN = 5
MAX_SIDES, MAX_TRIALS = 200_000, 5_000_000


def _check_recording(source: str, utterances: list[Utterance], run_pipes: bool) -> None:
    if is_pipe(source) and not run_pipes:
        try:
            program = shlex.split(source)[0]
        except ValueError as error:
            raise InputError(f"`{source}` is no shell command: {error}") from None
        plain = program.replace("/", "").replace("_", "").replace("-", "").isalnum()
        if plain and program not in ("cd", "set", "export", "exit") and not shutil.which(program):
            raise InputError(f"`{source}`: {program}: command not found; add its folder to path.sh")
        return
    duration, channels = probe(source)
    for utt in utterances:
        with located(f"utterance {utt.id}"):
            check_segment(utt.start, utt.end, duration)
    for channel in {utt.channel for utt in utterances}:
        if channels > 1 or channel:
            check_channel(source, channel)


def audio_faults(data: DataDir, run_pipes: bool) -> Iterator[tuple[str, InputError]]:
    """Each recording that cannot be used, and why."""
    by_recording = defaultdict(list)
    for utt in data.utterances:
        by_recording[utt.recording].append(utt)
    for recording, utterances in by_recording.items():
        try:
            _check_recording(data.audio[recording], utterances, run_pipes)
        except (InputError, OSError) as error:
            yield recording, InputError(str(error))


def check_data(path: Path, data: DataDir, audio: bool, run_pipes: bool) -> None:
    if len(data.sides) > MAX_SIDES:
        raise InputError(f"{path} has {len(data.sides)} sides; the limit is {MAX_SIDES} in a set")
    for name, table in (("feats.scp", data.feats), ("vad.scp", data.vad)):
        for utt, location in table.items():
            with located(f"{path / name}, utterance {utt}"):
                if not location_path(location).is_file():
                    raise InputError(f"{location_path(location)} does not exist")
    if audio and (faults := list(audio_faults(data, run_pipes))):
        lines = [f"{path / 'wav.scp'}, recording {name}: {fault}" for name, fault in faults]
        more = f"\n... and {len(lines) - _SHOWN} more recordings" if len(lines) > _SHOWN else ""
        raise InputError("\n".join(lines[:_SHOWN]) + more)


def read_condition_files(path: Path, data: DataDir) -> Trials:
    """Read a trial list, and check it against the sides and its enrolment list."""
    trials, enrolment = read_trials(path), enrolment_file(path)
    if len(trials.models) > MAX_TRIALS:
        raise InputError(f"{path} is over the limit of {MAX_TRIALS} trials; split it")
    if enrolment:
        require_known(path, trials.models, read_enrolments(enrolment, data.sides), "model")
    require_known(path, trials.tests + ([] if enrolment else trials.models), data.sides, "side")
    return trials
