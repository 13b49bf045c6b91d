"""Put the recipe inside the wheel, for `unitvox run` and `unitvox init`."""

from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class RecipeHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        if version == "editable":
            return
        root = Path(self.root)
        for pattern in self.metadata.config["tool"]["unitvox"]["recipe"]:
            for path in root.glob(pattern):
                target = f"unitvox/recipe/{path.relative_to(root).as_posix()}"
                build_data["force_include"][str(path)] = target
