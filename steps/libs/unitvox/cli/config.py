"""Print a config file as one --name=value a line, for utils/parse_options.sh."""

import sys
from pathlib import Path

from unitvox.errors import run_command
from unitvox.settings import read_config


def main() -> None:
    for name, value in read_config(Path(sys.argv[1])):
        print(f"--{name}={value}")


if __name__ == "__main__":
    sys.exit(run_command(main))
