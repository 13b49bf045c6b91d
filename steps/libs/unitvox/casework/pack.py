"""A model pack: pack.json, and plain arrays in .npz files whose hashes it lists."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from unitvox import __version__
from unitvox.arrays import Arrays, Mask
from unitvox.casework.reference import Reference
from unitvox.casework.validation import Validation, score_trials, validate
from unitvox.errors import InputError
from unitvox.formats.bundle import read_bundle, unnest, write_bundle
from unitvox.formats.files import read_json, sha256, write_json
from unitvox.phones.inventory import Inventory, Labelling
from unitvox.settings import Settings
from unitvox.systems.units import UnitScorer

FORMAT = 1
SHIPPED = Path(__file__).resolve().parents[1] / "models"


def write_pack(folder: Path, record: Mapping[str, Any], parts: Mapping[str, Arrays]) -> None:
    for name, arrays in parts.items():
        write_bundle(folder / f"{name}.npz", arrays, compress=True)
    hashes = {name: sha256(folder / f"{name}.npz") for name in parts}
    write_json(
        folder / "pack.json",
        {**record, "format": FORMAT, "version": __version__, "parts": hashes},
        indent=1,
    )


class Pack:
    """Open a pack by its folder, or a shipped one by its name. Parts are read when first used."""

    def __init__(self, model: str | Path) -> None:
        shipped = {path.name: path for path in SHIPPED.glob("*")}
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
            if self.record["format"] > FORMAT:
                raise InputError(f"{model} is from a later release of unitvox; upgrade to use it")
            self.settings = Settings(self.record["settings"])
            self.inventory = Inventory.from_record(self.record["inventory"])
            self.labelling = Labelling(**self.record["inventory"]["labelling"])
            self.origin: dict[str, str] = self.record["origin"]
            self.parts: dict[str, str] = self.record["parts"]
        except (KeyError, TypeError) as error:
            raise InputError(f"{self.folder / 'pack.json'} is damaged: {error!r}") from None

    @property
    def digest(self) -> str:
        """It covers every part, through the hashes that pack.json lists."""
        return sha256(self.folder / "pack.json")

    def part(self, name: str) -> Arrays:
        if sha256(path := self.folder / f"{name}.npz") != self.parts.get(name):
            raise InputError(f"{path} is damaged, or belongs to another pack; copy the pack again")
        return read_bundle(path)

    @cached_property
    def scorer(self) -> UnitScorer:
        return UnitScorer(self.part("units"), self.settings)

    @cached_property
    def reference(self) -> Reference:
        return Reference(**self.part("reference"))

    @cached_property
    def _stored(self) -> Arrays:
        return self.part("validation")

    def validation(self, size: int, sex: str, phones: Mask | None) -> Validation:
        """For `size` known recordings. What the pack does not hold ready is fitted now."""
        if phones is None and (stored := unnest(f"{size}{sex}", self._stored)):
            return Validation.from_arrays(stored)
        trials = score_trials(self.scorer, self.reference, size, phones)
        return validate(trials, sex, self.settings.unit_calibration == "counts")
