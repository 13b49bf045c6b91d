"""The records under EXP/state that say what is finished, and from what it was made.

state/outputs/NAME holds plan.json (the attempt under way), a marker for each finished task, the
files that rounds pass on, and at last done.json.
"""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from unitvox.errors import InputError, examples
from unitvox.formats.files import read_json, write_json, write_text
from unitvox.jobs.outputs import Output
from unitvox.settings import option

Record = dict[str, Any]


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def read_record(path: Path) -> Record:
    """Empty if it is missing or damaged: the work is then done again."""
    try:
        return dict(read_json(path))
    except InputError:
        return {}


class State:
    def __init__(self, exp: Path) -> None:
        self.exp = exp
        self.root = exp / "state" / "outputs"

    def folder(self, name: str) -> Path:
        return self.root / name

    def marker(self, name: str, round_: int, index: int) -> Path:
        return self.folder(name) / f"task.{round_}.{index}.json"

    def stamp(self, name: str) -> Record:
        return read_record(self.folder(name) / "done.json")

    def stamps(self) -> Iterator[tuple[str, Record]]:
        for path in sorted(self.root.rglob("done.json")):
            yield path.parent.relative_to(self.root).as_posix(), read_record(path)

    def damaged(self, record: Record) -> list[str]:
        """The files that are gone, or no longer have the size that they were written with."""
        paths = ((self.exp / name, size) for name, size in record["files"].items())
        return [str(p) for p, size in paths if not p.is_file() or p.stat().st_size != size]

    def fault(self, output: Output) -> str | None:
        """Why the output cannot be used as it stands, or None."""
        if not (stamp := self.stamp(output.name)):
            return "is missing or unfinished"
        if stamp["fingerprint"] == output.fingerprint:
            damaged = self.damaged(stamp)
            return f"has missing or damaged files ({examples(damaged)})" if damaged else None
        for name, value in output.settings.items():
            if (before := stamp["settings"].get(name, value)) != value:
                return f"was made with {option(name, before)}, not {option(name, value)}"
        if changed := {path for path, _ in stamp["sources"].items() ^ output.sources.items()}:
            return f"was made before its input changed ({examples(sorted(changed))})"
        return "was made from other inputs"

    def outdated(self) -> set[str]:
        """The finished outputs whose inputs have since been removed or made anew."""
        stamps = dict(self.stamps())
        stale = {name for name, stamp in stamps.items() if not stamp}
        while more := {
            name
            for name in stamps.keys() - stale
            for source, fingerprint in stamps[name]["inputs"].items()
            if source in stale or stamps.get(source, {}).get("fingerprint") != fingerprint
        }:
            stale |= more
        return stale

    def discard(self, name: str, also: tuple[str, ...] = ()) -> None:
        """The records go first, so that an interruption leaves nothing that looks finished."""
        folder = self.folder(name)
        for path in (folder / "done.json", folder / "plan.json", folder):
            remove(path)
        for owned in (name, *also):
            remove(self.exp / owned)

    def begin(self, output: Output, shards: int) -> Record:
        """Take up the attempt under way, with its own number of shards, or start a new one."""
        path = self.folder(output.name) / "plan.json"
        plan = read_record(path)
        if plan.get("fingerprint") != output.fingerprint:
            self.discard(output.name, output.also)
            attempt = os.urandom(8).hex()
            plan = {"fingerprint": output.fingerprint, "attempt": attempt, "shards": shards}
            write_json(path, plan)
        remove(path.with_name("done.json"))
        return plan

    def is_current(self, name: str, attempt: str) -> bool:
        return read_record(self.folder(name) / "plan.json").get("attempt") == attempt

    def has_finished(self, task: Record) -> bool:
        marker = read_record(self.marker(task["output"], task["round"], task["index"]))
        return marker.get("attempt") == task["attempt"] and not self.damaged(marker)

    def finish(self, output: Output) -> None:
        folder = self.folder(output.name)
        markers = [read_json(path) for path in folder.glob("task.*.json")]
        files = {name: size for marker in markers for name, size in marker["files"].items()}
        if output.describes_itself and output.settings and (self.exp / output.name).is_dir():
            lines = (option(*setting) + "\n" for setting in output.all_settings.items())
            write_text(self.exp / output.name / "settings.conf", "".join(lines))
        stamp = {
            "stage": output.stage,
            "fingerprint": output.fingerprint,
            "settings": output.settings,
            "sources": output.sources,
            "also": output.also,
            "inputs": {source.name: source.fingerprint for source in output.inputs},
            "files": {name: size for name, size in files.items() if not name.startswith("state/")},
            "cpu_seconds": sum(marker["cpu_seconds"] for marker in markers),
            "peak_bytes": max(marker["peak_bytes"] for marker in markers),
        }
        write_json(folder / "done.json", stamp)
        remove(folder / "passed")
