"""The ways to name an array: presets, shorthands and files."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from soundbearing.aliases import PathLike
from soundbearing.errors import InputError, unknown_name
from soundbearing.geometry.device import Device
from soundbearing.geometry.directions import unit_vectors

MAX_MICS = 64
PRESETS = Path(__file__).with_name("presets")


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.json"))


def read_spec(spec: PathLike) -> dict[str, Any]:
    """`MicArray`'s arguments for a preset name, shorthand or file."""
    if not isinstance(spec, str | os.PathLike):
        raise InputError(
            f"An array is a preset name, shorthand, file or MicArray, not {type(spec).__name__}. "
            "Wrap coordinates in MicArray(positions)."
        )
    text = os.fspath(spec)
    name = text.strip().lower()
    if (preset := name.replace("_", "-").replace(" ", "-")) in preset_names():
        fields = json.loads((PRESETS / f"{preset}.json").read_bytes())
        return fields | {"name": preset, "unit": "m", "device": Device(**fields["device"])}
    if name.startswith(("circle:", "line:")):
        return {"positions": _shorthand_positions(name), "name": name}
    path = Path(text)
    if not text or (not path.suffix and len(path.parts) <= 1 and not os.path.lexists(text)):
        raise unknown_name("array", text, [*preset_names(), "circle:MICS:RADIUS", "line:MICS:SPACING"])
    from soundbearing.geometry.files import read_array_file  # late: presets need no parsers

    return {"name": path.name} | read_array_file(path)


def _shorthand_positions(text: str) -> np.ndarray:
    problem = InputError(
        f"Cannot read the array {text!r}. Write circle:MICS:RADIUS or line:MICS:SPACING, "
        f"with 2 to {MAX_MICS} microphones and a size in metres, such as circle:6:0.05."
    )
    try:
        kind, count, length = text.split(":")
        mics, size = int(count), float(length)
    except ValueError as error:
        raise problem from error
    if not (2 <= mics <= MAX_MICS and 0 < size < np.inf):
        raise problem
    if kind == "circle":
        return size * unit_vectors(np.arange(mics) * 360 / mics)
    return size * np.outer(np.arange(mics) - (mics - 1) / 2, [1, 0, 0])
