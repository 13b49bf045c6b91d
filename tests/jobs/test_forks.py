"""A fork must be what a new Python is, and end when that would."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest

from support import (
    FRESH,
    ROOT,
    SMALL,
    fork_server,
    is_alive,
    program,
    recipe,
    script,
    start,
    wait_until,
    write,
)

PROBE = """
import json, os, signal, sys, time
if __name__ == "__main__":
    if sys.argv[1] == "wait":
        print(os.getpid(), os.getppid(), flush=True)
        time.sleep(300)
    seen = {
        "words": sys.argv[1:],
        "input": [sys.stdin.read(), open(sys.argv[1]).read()],
        "descriptors": sorted(os.listdir("/proc/self/fd")),
        "place": [os.getcwd(), os.umask(0), os.getpgrp(), os.environ["WORD"]],
        "signals": [str(signal.getsignal(n)) for n in (signal.SIGINT, signal.SIGTERM)],
        "forked": "unitvox.cli.forks.preload" in sys.modules,
    }
    print(json.dumps(seen))
    sys.exit(3)
"""


@pytest.fixture
def served(tmp_path):
    """The words that start a client, and its environment."""
    modules = write(tmp_path / "modules", **{"probe.py": PROBE})
    env = {"PYTHONPATH": f"{ROOT / 'steps/libs'}:{modules}", "PYTHONUTF8": "1"}
    deep = write(tmp_path / ("too long for a socket " * 6))
    with fork_server(deep, env):
        client = "env", "-u", "PYTHONDONTWRITEBYTECODE", sys.executable, "-I", "-S", "-X", "utf8"
        yield (*client, deep / "client.py"), env | {"UNITVOX_FORKS": str(deep)}


def probed(launch, env, cwd, background=""):
    call = '"$@" probe <(echo side) "żółć $(printf "\\377")" <<<main'
    lines = f"umask 027; WORD=é {call} {background or '; (exit $?)'}"
    done = script("bash", "-c", lines, "-", *launch, env=env, cwd=cwd, fails=True)
    assert done.returncode == 3
    return json.loads(done.stdout)


@pytest.mark.parametrize("background", ["", "& wait $!"])
def test_a_fork_sees_what_a_new_python_does(served, tmp_path, background):
    client, env = served
    new = probed((sys.executable, "-P", "-m"), env, tmp_path, background)
    assert new["input"] == ["main\n", "side\n"] and not new["forked"]
    assert probed(client, env, tmp_path, background) == new | {"forked": True}


@pytest.mark.parametrize("cause", ["other modules", "other session", "no server"])
def test_what_a_fork_cannot_stand_for_is_a_new_python(served, tmp_path, cause):
    client, env = served
    if cause == "other modules":
        env["PYTHONPATH"] += f":{tmp_path}"
    elif cause == "other session":
        client = "setsid", "--wait", *client
    else:
        env["UNITVOX_FORKS"] = str(tmp_path / "gone")
    assert not probed(client, env, tmp_path)["forked"]


@pytest.mark.parametrize(
    ("whom", "number", "status"),
    [
        ("client", signal.SIGTERM, 128 + signal.SIGTERM),
        ("client", signal.SIGKILL, -signal.SIGKILL),
        ("fork", signal.SIGKILL, 128 + signal.SIGKILL),
        ("server", signal.SIGKILL, 1),
    ],
)
def test_a_client_and_its_fork_end_together(served, whom, number, status):
    client, env = served
    running = start(*client, "probe", "wait", env=env)
    fork, server = map(int, running.stdout.readline().split())
    os.kill({"client": running.pid, "fork": fork, "server": server}[whom], number)
    assert running.wait() == status
    wait_until(lambda: not is_alive(fork))


def test_a_run_has_its_own_server_which_other_runners_never_learn_of(mini, tmp_path):
    temporary, seen = write(tmp_path / "tmp"), tmp_path / "seen"
    lines = f'echo "$(ls "$TMPDIR"/*/socket)|${{UNITVOX_FORKS:-}}" >>{seen}; exec run_local.sh "$@"'
    runner = program(tmp_path / "runner", f"#!/bin/bash\n{lines}\n")
    words = "--data", mini, "--exp", tmp_path / "e", *SMALL, "--stop-stage", 1, "--cmd", runner
    recipe(*words, env=FRESH | {"TMPDIR": str(temporary)})
    (line,) = set(seen.read_text().splitlines())
    socket, told = line.split("|")
    assert Path(socket).parents[1] == temporary and not told
    assert not list(temporary.iterdir())
