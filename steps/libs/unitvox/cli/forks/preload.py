"""What the server imports before it forks, so that no fork has to."""

import sys
from contextlib import suppress
from functools import cache
from importlib import import_module

from unitvox.cli.main import WORKERS

# What a module imports only when it comes to use it. pyarrow and ONNX Runtime start threads, which
# a fork would lack, so they stay out.
_LATER = {
    "unitvox.cli.step": "unitvox.jobs.resume unitvox.jobs.call unitvox.jobs.submit "
    "unitvox.jobs.recognisers unitvox.jobs.results",
    "unitvox.workers": "unitvox.cli.worker unitvox.jobs.job",
    "unitvox.workers.features": "python_speech_features scipy.fftpack scipy.linalg",
    "unitvox.workers.background": "sklearn.svm",
    "unitvox.evaluation.metrics": "scipy.optimize",
}


@cache
def _load_numba() -> None:
    """It loads most of itself at its first call."""
    import_module("numba").njit(lambda: 0)()


def preload(words: list[str]) -> None:
    """`words` are a module and its arguments. A worker's name follows any --job."""
    workers = [f"unitvox.workers.{WORKERS[word]}" for word in words[1:3] if word in WORKERS]
    with suppress(Exception):  # the fork meets the same error, and shows it to the user
        for name in (words[0], *workers):
            import_module(name)
        for module, later in _LATER.items():
            for name in later.split() if module in sys.modules else ():
                import_module(name)
        if "unitvox.compiled" in sys.modules:
            _load_numba()
