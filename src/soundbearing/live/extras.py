"""Importing the packages of the `live` extra."""

from importlib import import_module
from typing import Any

from soundbearing.errors import InputError


def require(module: str, purpose: str) -> Any:
    """The module, or an error that gives the install command."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f'{purpose} needs the package {module}. In the project\'s folder, run: pip install ".[live]"'
        ) from error
