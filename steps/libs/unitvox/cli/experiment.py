"""The Python behind utils/run_functions.sh: opening an experiment, and closing each stage."""

import os
import shlex
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from unitvox.errors import InputError, run_command
from unitvox.formats.datadir import SETS
from unitvox.formats.files import read_text, write_text
from unitvox.formats.model_source import find_model, is_published, require_extra
from unitvox.jobs import experiment
from unitvox.jobs.identity import SetChange, refuse_other_corpus
from unitvox.jobs.inputs import refuse_overlap, refuse_place
from unitvox.jobs.locks import lock_for_script, wait_for_release
from unitvox.jobs.results import withdraw
from unitvox.jobs.sharing import parse_jobs
from unitvox.jobs.signatures import data_signature
from unitvox.jobs.stamp import Stamp, read_record
from unitvox.settings import Settings, input_paths, option, read_config, settings_from_words
from unitvox.systems.registry import BACKENDS, FOLDERS, System, packed_backends, select_systems

_RUN_LOCK = 9  # the descriptor on which run.sh keeps the lock file open


def config(path: str) -> None:
    """Print a config file as one --name=value a line, for utils/parse_options.sh."""
    for name, value in read_config(Path(path)):
        print(f"--{name}={value}")


def place(data: str, exp: str, *changes: str) -> None:
    """What run.sh asks before it creates anything in a directory."""
    given = input_paths(settings_from_words(changes), Path(data).resolve() if data else None)
    refuse_place(Path(exp).resolve(), given)


def _sets(data: Path, settings: Settings) -> list[str]:
    sets = [name for name in SETS if (data / name).is_dir()]
    if missing := [n for n in SETS if n not in sets and not (n == "train" and settings.background)]:
        raise InputError(
            f"{data} lacks {' and '.join(missing)}: it must hold the data directories train, dev "
            "and eval, or with --background dev and eval. local/prepare_kaldi_dir.sh splits one "
            "directory into those"
        )
    return sets


def _by_set(option_name: str, given: str, sets: list[str]) -> dict[str, str]:
    """DIR/SET, or one directory for all."""
    has_folder = [(Path(given) / name).is_dir() for name in sets]
    if given and any(has_folder) and not all(has_folder):
        raise InputError(f"{option_name}: {given} has a folder for some of the sets, but not all")
    return {name: f"{given}/{name}" if given and all(has_folder) else given for name in sets}


def _refuse_harm(
    exp: Path, data: Path, sets: list[str], settings: Settings, systems: Iterable[str]
) -> None:
    """Nothing in the experiment changes until the run is known to be harmless."""
    kept = {name: Stamp(exp / "data" / name) for name in sets}
    then = {name: _earlier_signature(stamp) for name, stamp in kept.items()}
    now = {n: data_signature(data / n, settings.import_feats, then[n]) for n in sets}
    made = [stamp.folder.relative_to(exp) for stamp in experiment.stamps(exp)]
    scored = {*systems, *(path.parts[1] for path in made if path.parts[0] == "llrs")}
    decodes = not (settings.ali_dir or settings.lat_dir)
    written = [str(path) for path in made if decodes or path.parts[0] != "phones"]
    written += ["state", "model", *(f"scores/{name}" for name in scored)]
    refuse_overlap(exp, experiment.OWNED, {"--data": data}, ())
    files = {file for signature in now.values() for file in signature if os.path.isabs(file)}
    refuse_overlap(exp, written, input_paths(settings, data), files)
    has_results = any(path.parts[0] not in ("data", "protocol", "checks") for path in made)
    if has_results and then != now and not settings.replace_data:
        changes = [
            SetChange(stamp.folder, then[name], data / name, now[name])
            for name, stamp in kept.items()
            if then[name]
        ]
        earlier = Path(experiment.read_experiment(exp)["data"])
        refuse_other_corpus(exp, changes, earlier, data, not os.environ.get("UNITVOX_DEFAULT_EXP"))


def _earlier_signature(prepared: Stamp) -> dict[str, str]:
    marks = read_record(prepared.records / "inputs.json")
    return {name.removeprefix("0/"): mark for name, mark in marks.items()}


def _variables(
    exp: Path, sets: list[str], settings: Settings, systems: dict[str, System]
) -> dict[str, str | list[str] | dict[str, str]]:
    """What run.sh loops over."""
    backends = [name for name in BACKENDS if any(s.backend == name for s in systems.values())]
    for name, path in settings.outside.items():
        if not all(Path(path, folder).is_dir() for folder in ("dev", "eval")):
            raise InputError(f"--outside {name}: {path} must hold the folders dev and eval")

    packed = [name for name in backends if BACKENDS[name].evidence and settings.pack_copies]
    trained_anew = [name for name in BACKENDS if BACKENDS[name].pretrained and "train" in sets]

    def scores_of(system: System) -> str:
        by_unit = system.backend in BACKENDS and BACKENDS[system.backend].by_unit
        selects_units = by_unit and system.combine != "sum"
        return f"{exp}/{'unit_scores' if selects_units else 'raw_scores'}/{system.backend}"

    return {
        "sets": sets,
        "backends": backends,
        "unit_backends": [name for name in backends if BACKENDS[name].by_unit],
        "packed": [f"{exp}/{BACKENDS[n].pretrained or f'background/{n}'}" for n in packed],
        "background": settings.background,
        "unpacked": [name for name in packed_backends(settings) if name not in trained_anew],
        "kinds": [BACKENDS[name].reads for name in backends],
        "samples": {name: f"{exp}/{FOLDERS[BACKENDS[name].reads]}" for name in backends},
        "ali_dir": _by_set("--ali-dir", settings.ali_dir, sets),
        "lat_dir": _by_set("--lat-dir", settings.lat_dir, sets),
        "outside": settings.outside,
        "systems": [name for name, system in systems.items() if system.backend],
        "reported": list(systems),
        "fusions": [name for name, system in systems.items() if system.parts],
        "combine": {name: system.combine for name, system in systems.items()},
        "scores": {name: scores_of(system) for name, system in systems.items()},
        "parts": {name: " ".join(system.parts) for name, system in systems.items()},
    }


def _declaration(name: str, value: str | list[str] | dict[str, str]) -> str:
    if isinstance(value, dict):
        pairs = " ".join(f"[{shlex.quote(key)}]={shlex.quote(v)}" for key, v in value.items())
        return f"declare -gA {name}=({pairs})"
    return f"{name}={shlex.quote(value) if isinstance(value, str) else f'({shlex.join(value)})'}"


def open_(given: str, folder: str, nj: str, *changes: str) -> None:
    """Take the experiment for this run, and print its variables for bash."""
    exp, settings, jobs = Path(folder).resolve(), settings_from_words(changes), parse_jobs(nj)
    refuse_place(exp, input_paths(settings, Path(given).resolve() if given else None))
    lock_for_script(_RUN_LOCK, exp)
    data = experiment.find_data(exp, Path(given).resolve() if given else None)
    sets = _sets(data, settings)
    systems, left_out = select_systems(settings, "train" in sets)
    if "network" in systems:  # stage 3 would be late to learn that it cannot be had
        if not (settings.network or "network" in packed_backends(settings)):
            raise InputError("--systems: network needs a model; give --network FILE, or campplus")
        require_extra()
        if settings.network and not is_published(settings.network):
            find_model(settings.network)
    variables = _variables(exp, sets, settings, systems)
    if experiment.read_experiment(exp).get("format", experiment.FORMAT) < experiment.FORMAT:
        from unitvox.workers.upgrade import upgrade

        upgrade(exp)
    _refuse_harm(exp, data, sets, settings, systems)
    experiment.claim(exp, data)
    conf, lines = exp / "state" / "run.conf", [option(*item) for item in vars(settings).items()]
    if not conf.exists() or read_text(conf).splitlines() != lines:
        write_text(conf, "".join(f"{line}\n" for line in lines))
    variables |= {"exp": str(exp), "data": str(data), "nj": str(jobs), "conf": str(conf)}
    variables |= {"left_out": " ".join(left_out)}
    print("\n".join(_declaration(*item) for item in variables.items()))


def close_stage(folder: str, stage: str, started: str, state: str) -> None:
    """`state` is done or failed."""
    exp = Path(folder)
    if state != "done":  # the other steps are cancelling their jobs
        wait_for_release([stamp.records / "lock" for stamp in experiment.stamps(exp)])
    seconds = experiment.end_stage(exp, int(stage), float(started), state)
    if seconds:
        withdraw(exp, int(stage))
    if state == "done":
        print(f"  done in {seconds:.1f} s" if seconds else "  up to date")


if __name__ == "__main__":
    actions: dict[str, Callable[..., None]] = {
        "config": config,
        "place": place,
        "open": open_,
        "close-stage": close_stage,
    }
    sys.exit(run_command(lambda: actions[sys.argv[1]](*sys.argv[2:])))
