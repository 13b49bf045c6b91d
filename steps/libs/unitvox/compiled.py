"""The one way that loops are compiled."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise; infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}


def compiled(function: Function) -> Function:
    """numba is slow to import, so that waits for the first call. Loops cannot call each other."""

    @cache
    def loop() -> Any:
        import numba

        try:
            return numba.njit(cache=True, **_OPTIONS)(function)
        except RuntimeError:  # neither the installation nor the home directory is writable
            return numba.njit(**_OPTIONS)(function)

    return cast("Function", wraps(function)(lambda *arguments: loop()(*arguments)))
