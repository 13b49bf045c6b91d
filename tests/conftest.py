import fcntl
import os
import shutil
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest
import threadpoolctl
from hypothesis import HealthCheck, settings

from support import ROOT, SMALL, fork_server, recipe, script
from unitvox.threads import use_one_thread

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("UNITVOX_EXAMPLES", "60")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure(config):
    """The processes that share out the tests start later, and inherit the environment."""
    use_one_thread()
    threadpoolctl.threadpool_limits(1)
    if not hasattr(config, "workerinput"):
        stack = ExitStack()
        config.add_cleanup(stack.close)
        os.environ["UNITVOX_FORKS"] = tempfile.mkdtemp()
        stack.enter_context(fork_server(os.environ["UNITVOX_FORKS"]))


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and os.environ.get("UNITVOX_LONG") != "1":
        pytest.skip("it is long: UNITVOX_LONG=1 runs it")


def _folder_from(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    return Path(os.environ[variable]).resolve()


@pytest.fixture(scope="session")
def shared():
    """Real speech, and files that Kaldi and other tools wrote."""
    return _folder_from("UNITVOX_TEST_DATA")


@pytest.fixture(scope="session")
def kaldi_files(shared):
    return shared / "kaldi"


@pytest.fixture(scope="session")
def kaldi():
    """Runs a shell command with Kaldi's programs on PATH."""
    path = f"{_folder_from('UNITVOX_KALDI')}:{os.environ['PATH']}"
    return lambda command, cwd=None: (
        script("bash", "-eo", "pipefail", "-c", command, env={"PATH": path}, cwd=cwd).stdout
    )


def _shared_root(tmp_path_factory):
    root = tmp_path_factory.getbasetemp()
    return root.parent if "PYTEST_XDIST_WORKER" in os.environ else root


def _made_once(tmp_path_factory, name, make):
    folder = _shared_root(tmp_path_factory) / f"shared_{name}"
    folder.mkdir(exist_ok=True)
    with open(folder / "lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            make(folder / name)
            (folder / "done").touch()
    return folder / name


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Takes a name and make(path), and gives that path. Only the first of the processes that share
    out the tests calls `make`."""
    return partial(_made_once, tmp_path_factory)


@pytest.fixture(scope="session")
def demo(made_once):
    return made_once("demo", partial(script, ROOT / "local/make_demo.sh"))


@pytest.fixture(scope="session")
def exp(demo, made_once):
    """A finished run of every system on the demo corpus. Tests must leave it as it is."""
    return made_once("exp", partial(recipe, *SMALL, "--data", demo, "--exp"))


@pytest.fixture
def data_copy(demo, tmp_path):
    return Path(shutil.copytree(demo, tmp_path / "data", ignore=shutil.ignore_patterns("wav")))


@pytest.fixture
def exp_copy(exp, tmp_path):
    return Path(shutil.copytree(exp, tmp_path / "exp"))


@pytest.fixture(scope="session")
def mini(demo, made_once):
    """Three speakers of each of the demo's sets, with their trials. It serves tests that ask
    whether two runs agree, and not whether their scores are good."""

    def make(folder):
        for name in ("train", "dev", "eval"):
            script(ROOT / "utils/subset_data_dir.sh", "--first", 3, demo / name, folder / name)

    return made_once("mini", make)


@pytest.fixture(scope="session")
def mini_exp(mini, made_once):
    """A finished run on `mini`. Tests must leave it as it is."""
    return made_once("mini_exp", partial(recipe, *SMALL, "--data", mini, "--exp"))


@pytest.fixture
def mini_copy(mini, tmp_path):
    return Path(shutil.copytree(mini, tmp_path / "data"))


@pytest.fixture
def mini_exp_copy(mini_exp, tmp_path):
    return Path(shutil.copytree(mini_exp, tmp_path / "exp"))


@pytest.fixture(scope="session")
def browser():
    program = shutil.which("chromium") or pytest.skip("chromium is not installed")
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser):
    """Opens a file, and afterwards checks that it asked for nothing else and logged no error."""
    page, requests, errors = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda note: note.type == "error" and errors.append(note.text))

    def opened(path):
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert len([url for url in requests if not url.startswith("data:")]) == 1
    assert not errors
