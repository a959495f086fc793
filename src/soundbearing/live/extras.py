"""Importing the packages of the `live` extra."""

from importlib import import_module
from typing import Any

from soundbearing.errors import missing_extra


def require(module: str, purpose: str) -> Any:
    """The module, or an error that gives the install command."""
    try:
        return import_module(module)
    except ImportError as error:
        raise missing_extra(purpose, module, "live") from error
