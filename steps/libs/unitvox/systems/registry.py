"""Every system by name. It imports no mathematics, so that steps start quickly."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from unitvox.errors import InputError
from unitvox.formats.files import read_json
from unitvox.settings import Settings

Kind = Literal["frames", "phones", "trajectories", "1best", "lattice", "embeddings"]  # of samples
Combine = Literal["sum", "best", "phones", "diphones", "both", "fusion"]

PAUSES = "pauses"  # the column of a score's share that lies in no phone

# Where run.sh keeps each kind of sample.
FOLDERS: dict[Kind, str] = {
    "frames": "feats",
    "phones": "units/tokens",
    "trajectories": "units/trajectories",
    "1best": "ngrams/1best",
    "lattice": "ngrams/lattice",
    "embeddings": "units/embeddings",
}


@dataclass(frozen=True)
class Backend:
    """What turns samples into raw scores. `systems.base` describes its module."""

    module: str
    scorer: str
    reads: Kind
    # The module's training functions, in order. Jobs share out all but the last.
    passes: tuple[str, ...]
    train_settings: tuple[str, ...] = ()
    enrol_settings: tuple[str, ...] = ()
    score_settings: tuple[str, ...] = ()
    max_train_sides: int | None = None
    by_unit: bool = False  # its columns are units
    symmetric: bool = False  # swapping the two sides leaves the score as it is
    learns_sessions: bool = False  # it needs training speakers with several
    evidence: str = ""  # module:class of its PhoneEvidence, with which it joins model packs
    # Where run.sh keeps its pretrained model. A pack takes that, and no trained background.
    pretrained: str = ""
    revision: int = 1  # raise it when the same input gives other models or scores


def _llr(reads: Kind) -> Backend:
    return Backend(
        "ngram", "LlrScorer", reads, ("count", "pool"), enrol_settings=("smoothing_weights",)
    )


def _svm(reads: Kind) -> Backend:
    passes = ("count", "gather")
    return Backend(
        "svm", "SvmScorer", reads, passes, enrol_settings=("svm_c",), max_train_sides=25_000
    )


BACKENDS = {
    "gmm": Backend(
        "gmm",
        "GmmScorer",
        "frames",
        passes=(),  # steps/train_ubm.sh has them, and their settings
        enrol_settings=("relevance",),
        score_settings=("top_gaussians",),
    ),
    "traj": Backend(
        "trajectory",
        "TrajectoryScorer",
        "trajectories",
        ("sample", "fit", "collect"),
        train_settings=("traj_config", "phone_gaussians", "diphone_gaussians"),
        enrol_settings=("traj_relevance",),
        by_unit=True,
    ),
    "ngram-llr-1best": _llr("1best"),
    "ngram-llr-lattice": _llr("lattice"),
    "ngram-svm-1best": _svm("1best"),
    "ngram-svm-lattice": _svm("lattice"),
    "units": Backend(
        "units",
        "UnitScorer",
        "phones",
        ("sample", "fit", "gather", "compensate"),
        train_settings=("units_ceps", "units_gaussians", "session_rank"),
        by_unit=True,
        symmetric=True,
        learns_sessions=True,
        evidence="unitvox.systems.unit_evidence:UnitEvidence",
    ),
    "network": Backend(
        "network_scorer",
        "NetworkScorer",
        "embeddings",
        ("gather", "fit"),
        by_unit=True,
        symmetric=True,
        learns_sessions=True,
        evidence="unitvox.systems.network_evidence:NetworkEvidence",
        pretrained="units/network",
    ),
}


def backend_named(name: str) -> Backend:
    if name not in BACKENDS:
        raise InputError(f"there is no back end {name}; choose from {' '.join(BACKENDS)}")
    return BACKENDS[name]


@dataclass(frozen=True)
class System:
    """What users select: one back end's columns, or other systems, combined and calibrated."""

    combine: Combine
    backend: str = ""
    parts: tuple[str, ...] = ()
    description: str = ""  # one line that explains the name
    headline: int = 0  # its rank in the report's main plots, 1 first; 0 keeps it out of them
    family: str = ""  # baseline, trajectory, ngram, phone or fusion: which tables it joins
    label: str = ""  # its row in a paper's tables, if not its name


def _trajectories(combine: Combine, units: str, headline: int = 0) -> System:
    description = f"A GMM-UBM of cepstral trajectories for each unit, fused over {units}"
    return System(combine, "traj", (), description, headline, "trajectory", units.capitalize())


def _ngrams(backend: str, method: str, decoding: str, headline: int = 0) -> System:
    scoring = {"LLR": "a smoothed log-likelihood ratio", "SVM": "a support vector machine"}[method]
    description = f"Phone n-gram frequencies from the {decoding} decoding, scored by {scoring}"
    return System("best", backend, (), description, headline, "ngram", f"{method}, {decoding}")


SYSTEMS = {
    "gmm": System(
        "sum",
        "gmm",
        description="The reference: a GMM-UBM on the cepstra of all speech frames, with no phones",
        headline=6,
        family="baseline",
        label="GMM",
    ),
    "traj-phone": _trajectories("phones", "phones"),
    "traj-diphone": _trajectories("diphones", "diphones"),
    "traj": _trajectories("both", "phones and diphones", headline=5),
    "ngram-llr-1best": _ngrams("ngram-llr-1best", "LLR", "1-best"),
    "ngram-llr-lattice": _ngrams("ngram-llr-lattice", "LLR", "lattice"),
    "ngram-svm-1best": _ngrams("ngram-svm-1best", "SVM", "1-best"),
    "ngram-svm-lattice": _ngrams("ngram-svm-lattice", "SVM", "lattice", headline=7),
    "gmm+ngram": System(
        "fusion",
        parts=("gmm", "ngram-svm-lattice"),
        description="The GMM-UBM and the SVM on lattice n-grams, fused as in the lattice paper",
        headline=4,
        family="fusion",
        label="GMM + SVM",
    ),
    "units": System(
        "sum",
        "units",
        description="Each phone's cepstra, less what varies between sessions, summed over phones",
        headline=3,
        family="phone",
    ),
    "network": System(
        "sum",
        "network",
        description="A pretrained speaker network, whose score is split over phones and pauses",
        headline=2,
        family="phone",
    ),
    "fused": System(  # its parts are all the others that are selected
        "fusion",
        description="A logistic fusion of all the systems of this run that are not fusions",
        headline=1,
        family="fusion",
    ),
}


def _needs_lattices(system: System) -> bool:
    return any(BACKENDS[name].reads == "lattice" for name in _backends_of(system))


def _backends_of(system: System) -> set[str]:
    return {system.backend, *(SYSTEMS[part].backend for part in system.parts)} - {""}


def packed_backends(settings: Settings) -> list[str]:
    """Those whose background models come from the pack --background."""
    if not settings.background:
        return []
    # A pack of format 1 has only `units`, and does not say so.
    return read_json(Path(settings.background, "pack.json")).get("systems", ["units"])


def _wanted(settings: Settings) -> set[str]:
    """--systems, with the network if there is one."""
    names = set(settings.systems)
    has_network = bool(settings.network) or "network" in packed_backends(settings)
    if names == {"fused"}:
        names |= {name for name, system in SYSTEMS.items() if system.backend} - {"network"}
    return names | {"network"} if has_network else names


def select_systems(
    settings: Settings, has_train: bool = True
) -> tuple[dict[str, System], list[str]]:
    """The systems to build, parts first, and those that are left out for want of lattices."""
    if unknown := [name for name in settings.systems or ["(none)"] if name not in SYSTEMS]:
        raise InputError(f"--systems: there is no {unknown[0]}; choose from {' '.join(SYSTEMS)}")
    if taken := [name for name in settings.outside if name in SYSTEMS]:
        raise InputError(f"--outside: {taken[0]} is a built-in system; choose another name")
    names = _wanted(settings)
    if not has_train:
        trained = packed_backends(settings)
        if settings.network and "network" not in trained:
            raise InputError("--network needs train, or as --background a pack that has it")
        names = {name for name in names if _backends_of(SYSTEMS[name]) <= set(trained)}
        if not names - {"fused"}:
            raise InputError(f"--systems: without train, there is only {' '.join(trained)}")
    no_lattices = bool(settings.ali_dir and not settings.lat_dir)
    left_out = [n for n in SYSTEMS if n in names and no_lattices and _needs_lattices(SYSTEMS[n])]
    names.difference_update(left_out)
    names |= {part for name in names for part in SYSTEMS[name].parts}
    if not names - {"fused"}:
        raise InputError(f"{' '.join(left_out)} need lattices; give --lat-dir beside --ali-dir")
    chosen = {name: system for name, system in SYSTEMS.items() if name in names - {"fused"}}
    chosen |= {name: System("sum", name) for name in settings.outside}
    if "fused" in names:
        chosen["fused"] = System("fusion", parts=tuple(n for n in chosen if chosen[n].backend))
    return chosen, left_out
