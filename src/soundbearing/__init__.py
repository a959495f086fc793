"""Tell where sounds come from, given any microphone array."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from soundbearing.errors import InputError, InputWarning

if TYPE_CHECKING:
    from soundbearing.geometry.array import MicArray

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "InputWarning",
    "MicArray",
]

# Imported on first use, so that the command starts quickly.
_HOMES = {
    "MicArray": "geometry.array",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
