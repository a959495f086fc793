"""The error and the warning that users see."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the cause and the fix."""


class InputWarning(UserWarning):
    """Part of the input was unusable, and the result comes from the rest."""


def unknown_name(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, suggesting the nearest."""
    names = list(known)
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}.")


def missing_extra(purpose: str, package: str, extra: str) -> InputError:
    """The error for an optional package that is not installed."""
    return InputError(
        f'{purpose} needs the package {package}. In the project\'s folder, run: pip install ".[{extra}]"'
    )
