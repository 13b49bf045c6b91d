"""What the scripts under local/ and utils/ run: MODULE:FUNCTION ARGUMENT...

The scripts own the options and their defaults. Each argument is converted by its annotation.
"""

import importlib
import inspect
import sys
from pathlib import Path
from typing import Any

from unitvox.errors import located, run_command
from unitvox.settings import flag, number
from unitvox.threads import use_one_thread


def _convert(parameter: inspect.Parameter, text: str) -> Any:
    converters: dict[object, Any] = {
        str: str,
        bool: flag,
        int: number(int, 0, 1e9),
        float: number(float, 0, 1e9),
        Path: Path,
        Path | None: lambda text: Path(text) if text else None,
    }
    with located(f"--{parameter.name.replace('_', '-')}"):
        return converters[parameter.annotation](text)


def main(target: str, *words: str) -> None:
    module, name = target.split(":")
    function = getattr(importlib.import_module(f"unitvox.{module}"), name)
    parameters = list(inspect.signature(function).parameters.values())
    function(*(_convert(parameters[min(k, len(parameters) - 1)], w) for k, w in enumerate(words)))


if __name__ == "__main__":
    use_one_thread()
    sys.exit(run_command(lambda: main(*sys.argv[1:])))
