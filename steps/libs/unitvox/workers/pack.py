"""Model packs: making one from background models and reference speakers, and unpacking one."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from unitvox.arrays import Arrays
from unitvox.casework import building
from unitvox.casework.analysis import Analyser
from unitvox.casework.building import REFERENCE, TRAIN
from unitvox.casework.model import Systems
from unitvox.casework.pack import Pack
from unitvox.casework.rendering import SideFiles, SpeakerTakes, side_files
from unitvox.dirs.features import View
from unitvox.dirs.phones import read_labels, read_phones
from unitvox.dirs.samples import Samples
from unitvox.errors import InputError, examples
from unitvox.formats.bundle import nest, numbered_bundles, read_bundle, unnest, write_bundle
from unitvox.formats.datadir import DataDir, read_data_dir
from unitvox.formats.files import atomic, read_json, write_json, write_table, writing_at_once
from unitvox.formats.step_dir import input_of, inputs_of, read_note
from unitvox.jobs.progress import track
from unitvox.jobs.sharing import Part
from unitvox.phones.alignment import Alignment
from unitvox.phones.recogniser import read_weights
from unitvox.settings import PATHS, PHONE_MODEL, Settings, directory_settings
from unitvox.systems.evidence import make_evidence
from unitvox.systems.network_evidence import untrained_background
from unitvox.systems.registry import BACKENDS

_NOT_FOR_A_PACK = (
    *PATHS, "systems", "outside", "other_speakers", "replace_data", "network", "quantise_network",
)  # fmt: skip


def _speakers(samples: Samples) -> set[str]:
    return {side["speaker"] for side in samples.features.sides.values()}


def _data_dir(samples: Samples) -> Path:
    """The user's tables, with any imported features; or the features, if those were edited."""
    features = samples.features
    given = inputs_of(features.folder, "data")
    return given[0] if features.is_as_written and given[0].is_dir() else features.folder


def _background(folder: Path, phones: Sequence[str]) -> Arrays:
    """A split network has no back end, and in a pack it needs none."""
    arrays = read_bundle(folder / "final.npz")
    return untrained_background(arrays, phones) if read_note(folder, "sha256", "") else arrays


class _Materials:
    """A network, and background models that came from a pack, are kept as they are. With no
    others, there is no `train`."""

    def __init__(self, settings: Settings, reference: Path, backgrounds: list[Path]) -> None:
        self.settings = settings
        self.backgrounds = {read_note(folder, "backend"): folder for folder in backgrounds}
        self.reference = Samples(reference).require("phones", "a pack")
        self.trained = [n for n, folder in self.backgrounds.items() if inputs_of(folder, "samples")]
        if any(BACKENDS[name].pretrained for name in self.trained):
            raise InputError("for a network, give the output of split_network.sh as its background")
        self.train = None
        if self.trained:
            self.train = Samples(input_of(self.backgrounds[self.trained[0]], "samples")).tokens

    @cached_property
    def _decoded_by(self) -> Path | None:
        """The recogniser's directory, unless the phones were imported."""
        origins = inputs_of(input_of(self.reference.folder, "phones"), "alignments")
        feats = [self.reference.features.folder]
        return origins[0] if origins and inputs_of(origins[0], "feats") == feats else None

    @cached_property
    def record(self) -> dict[str, Any]:
        features = self.reference.features
        imported = {
            "features": not features.are_computed,
            "vad": not features.are_computed and (_data_dir(self.reference) / "vad.scp").exists(),
            "phones": not self._decoded_by,
        }
        overlap = len(_speakers(self.train) & _speakers(self.reference)) if self.train else None
        return {
            "population": self.settings.population or "the speakers of the pack's development set",
            "sex": "",
            "systems": list(self.backgrounds),
            "origin": {kind: "imported" if flag else "built-in" for kind, flag in imported.items()},
            "many_conditions": not imported["features"],
            "train_overlap": overlap,
            "settings": {k: v for k, v in vars(self.settings).items() if k not in _NOT_FOR_A_PACK},
            "width": features.width,
            "inventory": read_json(self.reference.inventory_dir / "inventory.json"),
        }

    @cached_property
    def recogniser(self) -> Arrays | None:
        if not self._decoded_by:
            return None
        return read_weights(Path(directory_settings(self._decoded_by).phone_model or PHONE_MODEL))

    def systems(self) -> Systems:
        folders, phones = self.backgrounds.items(), self.reference.inventory.phones
        return {
            name: make_evidence(name, _background(at, phones), self.settings)
            for name, at in folders
        }


def _side_reader(samples: Samples, analyser: Analyser) -> Callable[[str], SideFiles]:
    data = read_data_dir(_data_dir(samples), analyser.origin["features"] == "imported")
    data = data.with_channel(analyser.settings.channel)
    if analyser.origin["phones"] != "imported":
        return partial(side_files, data, phones=None)
    folder = input_of(samples.folder, "phones")
    labels, stored = read_labels(folder), {utt: tokens for utt, *tokens in read_phones(folder)}

    def read(side: str) -> SideFiles:
        phones = {}
        for utt in (utt.id for utt in data.sides[side] if utt.id in stored):
            numbers, lengths = stored[utt]
            phones[utt] = {"": Alignment.from_lengths([labels[k] for k in numbers], lengths)}
        return side_files(data, side, phones)

    return read


def _other_speakers(materials: _Materials, analyser: Analyser) -> Iterable[tuple[str, DataDir]]:
    for name, path in materials.settings.other_speakers.items():
        data = read_data_dir(Path(path)).with_channel(materials.settings.channel)
        if "imported" in analyser.origin.values() or not data.audio:
            raise InputError("--other-speakers needs audio, and the built-in features and phones")
        if seen := sorted(_speakers(materials.reference).intersection(data.speakers.values())):
            raise InputError(f"--other-speakers: {path} has speakers of dev: {examples(seen)}")
        yield f"other {name}", data


def _plan(materials: _Materials, analyser: Analyser) -> list[SpeakerTakes]:
    """A reference speaker who is in train too is left out of train, if that has others."""
    groups = [(REFERENCE, materials.reference, _speakers(materials.reference))]
    if train := materials.train:
        spare = _speakers(train) - _speakers(materials.reference)
        groups.append((TRAIN, train, spare or _speakers(train)))
    planned = []
    for group, samples, speakers in groups:
        people = {
            side: person
            for side, person in building.people_of(samples.features.data).items()
            if samples.is_usable(View(side)) and person.speaker in speakers
        }
        planned += building.plan_takes(group, people, _side_reader(samples, analyser), analyser)
    for group, data in _other_speakers(materials, analyser):
        files = partial(side_files, data, phones=None)
        planned += building.plan_takes(group, building.people_of(data), files, analyser)
    return sorted(planned, key=lambda speaker: -len(speaker.takes))


def render_takes(
    settings: Settings, part: Part, reference: Path, backgrounds: list[Path], out: Path
) -> None:
    """Analyse reference and training speakers through simulated channels, into OUT (.npz)."""
    materials = _Materials(settings, reference, backgrounds)
    analyser, systems = Analyser(materials.record, materials.recogniser), materials.systems()
    learning = {name: systems[name] for name in materials.trained}
    tables: dict[str, list[Arrays]] = {TRAIN: [], REFERENCE: []}  # other speakers join the latter
    own = part.of(list(enumerate(_plan(materials, analyser))))
    for position, speaker in track(own, lambda numbered: len(numbered[1].takes)):
        role, used = (TRAIN, learning) if speaker.group == TRAIN else (REFERENCE, systems)
        if table := speaker.rows(analyser, used):
            tables[role].append(table | {"position": np.full(len(table["cut"]), position)})
    train, rest = (nest(role, building.join_tables(own)) for role, own in tables.items())
    write_bundle(out, train | rest)


def _in_order(table: Arrays) -> Arrays:
    """One that does not depend on the number of jobs."""
    return table and building.rows_of(table, np.argsort(table.pop("position"), kind="stable"))


def _read_takes(folder: Path) -> list[Arrays]:
    """Those of the training speakers, and the rest."""
    parts = [read_bundle(path) for path in numbered_bundles(folder)]
    tables = [building.join_tables(unnest(role, p) for p in parts) for role in (TRAIN, REFERENCE)]
    del parts  # or the takes would be held three times
    return list(map(_in_order, tables))


def write_pack(
    settings: Settings, reference: Path, backgrounds: list[Path], takes: Path, out: Path
) -> None:
    """Fit a model pack to the N.npz of render-takes in the folder TAKES."""
    materials = _Materials(settings, reference, backgrounds)
    train, rest = _read_takes(takes)
    if not rest or REFERENCE not in rest["group"] or (materials.train and not train):
        raise InputError(
            "no speech was found in train or dev for the model pack; set --pack-copies 0"
        )
    systems = materials.systems()
    if trained := {name: systems[name] for name in materials.trained}:
        systems = {**systems, **building.retrained(trained, train)}
    with tempfile.TemporaryDirectory(prefix=".pack", dir=takes) as folder:
        with writing_at_once():  # pack.json lists the hashes of the other files
            building.fit_pack(Path(folder), materials.record, systems, rest, materials.recogniser)
        for path in sorted(Path(folder).iterdir(), key=lambda path: path.suffix == ".json"):
            with path.open("rb") as original, atomic(out / path.name) as copy:
                shutil.copyfileobj(original, copy)


def unpack_inventory(pack: Path, out: Path) -> None:
    """Write a model pack's inventory of units."""
    opened = Pack(pack)
    write_json(out / "inventory.json", opened.record["inventory"])
    write_table(out / "units.txt", ([unit] for unit in opened.inventory.units))


def unpack_background(pack: Path, backend: str, out: Path) -> None:
    """Write one of a model pack's background models to the directory OUT."""
    opened = Pack(pack)
    if backend not in opened.record["systems"]:
        raise InputError(f"{pack} has no {backend}, only {' '.join(opened.record['systems'])}")
    write_bundle(out / "final.npz", opened.part(backend))
    write_table(out / "width", [[opened.record["width"]]])
