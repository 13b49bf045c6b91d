"""A model pack: pack.json, and plain arrays in .npz files whose hashes it lists."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unitvox import __version__
from unitvox.arrays import Arrays, Mask
from unitvox.casework import adaptation, format1
from unitvox.casework.analysis import Analyser
from unitvox.casework.model import Model, Systems
from unitvox.casework.reference import Reference
from unitvox.casework.refusals import OutsideValidationError
from unitvox.casework.validation import Validation, score_trials, validate
from unitvox.errors import InputError
from unitvox.formats.bundle import read_bundle, unnest, write_bundle
from unitvox.formats.files import read_json, sha256, write_json
from unitvox.settings import SHIPPED_PACKS
from unitvox.systems.evidence import make_evidence
from unitvox.systems.network_evidence import NetworkEvidence
from unitvox.threads import available_cores

if TYPE_CHECKING:
    from unitvox.network.network import Network

FORMAT = 2
ADAPTED_FORMAT = 3  # with a lab's different-speaker pairs, which earlier releases would ignore
_MOST_THREADS = 4  # each needs about 0.1 GB


def write_pack(folder: Path, record: Mapping[str, Any], parts: Mapping[str, Arrays]) -> None:
    for name, arrays in parts.items():
        write_bundle(folder / f"{name}.npz", arrays, compress=True)
    hashes = {name: sha256(folder / f"{name}.npz") for name in parts}
    number = ADAPTED_FORMAT if "lab" in parts else FORMAT
    write_json(
        folder / "pack.json",
        {**record, "format": number, "version": __version__, "parts": hashes},
        indent=1,
    )


def load_sides(systems: Systems, reference: Reference, stored: Arrays) -> Arrays:
    """The reference's takes as the table that `Model.samples` takes."""
    summaries = {name: system.load(unnest(name, stored)) for name, system in systems.items()}
    general = {name: column for name, column in stored.items() if "/" not in name}
    return general | summaries | {"amounts": reference.amounts}


class Pack:
    """Open a pack by its folder, or a shipped one by its name. Large parts are read when used."""

    def __init__(self, model: str | Path) -> None:
        shipped = {path.name: path for path in SHIPPED_PACKS.glob("*")}
        self.folder = Path(model)
        if not (self.folder / "pack.json").is_file():
            if str(model) not in shipped:
                raise InputError(
                    f"{model} is no model pack; give the folder EXP/model of a run with the units "
                    f"system, or a shipped pack: {', '.join(shipped)}"
                )
            self.folder = shipped[str(model)]
        self.name, self.record = str(model), read_json(self.folder / "pack.json")
        try:
            if self.record["format"] > ADAPTED_FORMAT:
                raise InputError(f"{model} is from a later release of unitvox; upgrade to use it")
            if self.is_format1:
                self.record = format1.record(self.record)
            self.parts: dict[str, str] = self.record["parts"]
            self.recogniser = self.part("recogniser") if "recogniser" in self.parts else None
            self.analyser = Analyser(self.record, self.recogniser)
        except (KeyError, TypeError) as error:
            raise InputError(f"{self.folder / 'pack.json'} is damaged: {error!r}") from None
        self.settings, self.origin = self.analyser.settings, self.analyser.origin
        self.inventory, self.labelling = self.analyser.inventory, self.analyser.labelling
        # Those used so far, by known recordings, sex and mask of phones.
        self.validations: dict[tuple[int, str, bytes], Validation] = {}

    @property
    def is_format1(self) -> bool:
        return bool(self.record["format"] == 1)

    @property
    def digest(self) -> str:
        """It covers every part, through the hashes that pack.json lists."""
        return sha256(self.folder / "pack.json")

    def population(self, sex: str) -> str:
        only = {"f": "; women only", "m": "; men only"}.get(sex or self.record["sex"], "")
        return f"{self.record['population']}{only}"

    @property
    def cautions(self) -> list[str]:
        """What a reader of its LRs must know."""
        cautions = []
        if not self.record["many_conditions"]:
            cautions.append(
                "The pack was validated in one recording condition only. Two recordings that share "
                "another room, line or text can get far too high an LR from it."
            )
        if lab := self.record.get("lab"):
            cautions.append(
                f"Only the different-speaker side is the lab's: its {lab['speakers']} speakers set "
                "how far LRs are lowered, the upper bound, and which audio is accepted. The "
                "same-speaker side, the lower bound and all validation figures are those of "
                f"{lab['base_population']}."
            )
        for role, words in self.record.get("case_conditions", {}).items():
            cautions.append(
                f"The {role} reference audio went through simulated conditions: {words}."
            )
        if self.is_format1:
            cautions.append("The pack is of format 1; `unitvox calibrate` renews it.")
        if self.record["train_overlap"]:
            cautions.append(
                f"{self.record['train_overlap']} reference speakers also helped to train the pack, "
                "so its validation is optimistic."
            )
        return cautions

    def as_dict(self) -> dict[str, Any]:
        keys = "population", "format", "many_conditions", "train_overlap", "network"
        recorded = {key: self.record[key] for key in keys if key in self.record}
        return {"name": self.name, "sha256": self.digest} | recorded

    def part(self, name: str) -> Arrays:
        if sha256(path := self.folder / f"{name}.npz") != self.parts.get(name):
            raise InputError(f"{path} is damaged, or belongs to another pack; copy the pack again")
        return read_bundle(path)

    @cached_property
    def systems(self) -> Systems:
        names = self.record["systems"]
        return {name: make_evidence(name, self.part(name), self.settings) for name in names}

    def network(self, expected: Path | None = None) -> Network | None:
        """Its own, if it has one. That must have been read from the file `expected`."""
        if not isinstance(system := self.systems.get("network"), NetworkEvidence):
            return None
        if expected and (found := sha256(expected)) != system.network.sha256:
            raise InputError(
                f"{self.name} was built with the network of SHA-256 {system.network.sha256}, and "
                f"{expected} has {found}; leave out --network, or start from a pack without one"
            )
        return system.network

    @cached_property
    def model(self) -> Model:
        if self.is_format1:
            return Model(self.systems, self.reference.token_rates())
        return Model.from_arrays(self.systems, self.part("model"))

    @cached_property
    def reference(self) -> Reference:
        arrays = self.part("reference")
        return format1.reference(arrays) if self.is_format1 else Reference(**arrays)

    @cached_property
    def lab(self) -> tuple[Reference, Arrays] | None:
        """The sides of the few speakers that it was adapted to, if any."""
        if "lab" not in self.parts:
            return None
        reference = Reference(**self.part("lab"))
        return reference, load_sides(self.systems, reference, self.part("lab_summaries"))

    def summaries(self) -> Arrays:
        """Of the reference's takes, as they are stored."""
        return (
            format1.summaries(self.part("reference")) if self.is_format1 else self.part("summaries")
        )

    @cached_property
    def _stored(self) -> Arrays:
        arrays = self.part("validation")
        return format1.validations(arrays) if self.is_format1 else arrays

    def validation(self, size: int, sex: str, phones: Mask | None) -> Validation:
        """For `size` known recordings. What the pack does not hold ready is fitted now."""
        sex = sex or (self.record["sex"] if self.lab else "")
        key = size, sex, b"" if phones is None else phones.tobytes()
        if key not in self.validations:
            stored = unnest(f"{size}{sex}", self._stored) if phones is None else {}
            found = Validation.from_arrays(stored) if stored else self.fit(size, sex, phones)
            if self.lab:
                pairs = adaptation.different_pairs(self.model, *self.lab, found.size, sex, phones)
                found = adaptation.adapted(found, pairs)
            self.validations[key] = found
        return self.validations[key]

    def fit(self, size: int, sex: str, phones: Mask | None) -> Validation:
        """As the stored validations were fitted. Threads share it out, and do not alter it."""
        sides = load_sides(self.systems, self.reference, self.summaries())
        by_counts = self.settings.unit_calibration == "counts"
        with ThreadPoolExecutor(min(available_cores(), _MOST_THREADS)) as pool:
            scored = score_trials(self.model, self.reference, sides, size, sex, phones, pool.map)
            validation = scored and validate(scored, self.reference, by_counts, pool.map)
        if not validation:
            raise OutsideValidationError(
                "the pack's reference speakers are too few to validate a comparison of this kind"
                + (f" (sex {sex})" if sex else "")
                + "; `unitvox calibrate` fits it to more"
            )
        return validation
