"""Tell where sounds come from, given any microphone array."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from soundbearing.errors import InputError, InputWarning

if TYPE_CHECKING:
    from soundbearing.delays import tdoa
    from soundbearing.geometry.array import MicArray
    from soundbearing.locator import Locator, locate
    from soundbearing.results import Detection, Result, Source, Step
    from soundbearing.stream import Stream

__version__ = "0.1.0"
__all__ = [
    "Detection",
    "InputError",
    "InputWarning",
    "Locator",
    "MicArray",
    "Result",
    "Source",
    "Step",
    "Stream",
    "locate",
    "tdoa",
]

# Imported on first use, so that the command starts quickly.
_HOMES = {
    "Detection": "results",
    "Locator": "locator",
    "MicArray": "geometry.array",
    "Result": "results",
    "Source": "results",
    "Step": "results",
    "Stream": "stream",
    "locate": "locator",
    "tdoa": "delays",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
