"""Kaldi's queue files, which turn a runner's options into a scheduler's."""

import re
import shlex
from pathlib import Path

from unitvox.errors import InputError
from unitvox.formats.files import read_text


def submit_command(path: Path, options: dict[str, str]) -> list[str]:
    """The file's `command`, then the words of the `option` line that matches each option."""
    command: list[str] = []
    rules: dict[tuple[str, str], list[str]] = {}
    defaults: dict[str, str] = {}
    for line, text in enumerate(read_text(path).split("\n"), 1):
        try:
            kind, *words = shlex.split(text, comments=True) or [""]
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
        pair = re.fullmatch(r"([\w-]+)=(.+)", words[0]) if words else None
        if kind == "command" and words:
            command = words
        elif kind == "option" and pair:
            rules[pair[1].replace("-", "_"), pair[2]] = words[1:]
        elif kind == "default" and pair and len(words) == 1:
            defaults[pair[1].replace("-", "_")] = pair[2]
        elif kind:
            raise InputError(
                f"{path}, line {line}: expected `command ...`, `option name=value ...` or "
                "`default name=value`"
            )
    if not command:
        raise InputError(f"{path} has no line `command ...`")
    for name, value in (defaults | options).items():
        if (rule := rules.get((name, value), rules.get((name, "*")))) is None:
            raise InputError(
                f"{path} does not say what --{name.replace('_', '-')} {value} means; "
                f"add a line `option {name}=* ...`"
            )
        command += [word.replace("$0", value) for word in rule]
    return command
