"""The decorator of every Numba loop."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any]) -> Any:
    """Compiles on first use, and caches the code if there is anywhere to write it."""
    options = {"nogil": True, "fastmath": True, "error_model": "numpy"}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # a read-only install, for a user with no home folder
        return njit(**options)(function)
