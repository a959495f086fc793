"""A microphone array: where its microphones are, and which channels carry them."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from soundbearing.aliases import Floats, PathLike
from soundbearing.errors import InputError, unknown_name
from soundbearing.geometry.directions import distances, normalized
from soundbearing.geometry.specs import MAX_MICS, Device, read_spec
from soundbearing.geometry.view import View

METRES_PER = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
MAX_APERTURE = 30.0  # metres
MAX_APERTURE_WITHOUT_UNIT = 2.5  # anything larger was probably typed in cm or mm
MIN_SPACING = 0.001  # metres


class MicArray:
    """An immutable array of 2 to 64 microphones.

    Args:
        positions: (mics, 3) or (mics, 2), in `unit`, around any origin.
        channels: the audio channel of each microphone, from 0. By default there is one channel each.
        facing: a vector toward the side that a line or flat array reports.
        unit: "m" (the default), "cm", "mm" or "in". An array over 2.5 m across must state it.
        rotate_deg: turns the array counter-clockwise about +z, which adds this much to every azimuth.

    Attributes:
        positions: (mics, 3), metres, after rotation.
        centred: the same, around their centroid.
        aperture: the largest distance between two microphones, metres.
        view: what the array can observe.
    """

    def __init__(
        self,
        positions: ArrayLike,
        channels: Sequence[int] | None = None,
        *,
        facing: ArrayLike | None = None,
        unit: str | None = None,
        rotate_deg: float = 0.0,
        name: str | None = None,
        device: Device | None = None,
    ) -> None:
        metres = _in_metres(positions, unit)
        self.aperture = _checked_aperture(metres, unit)
        self.channels = None if channels is None else _checked_channels(channels, len(metres))
        self.name = name
        self.device = device
        turn = _rotation(rotate_deg)
        unturned = View.of(metres - metres.mean(0), self.aperture, _checked_facing(facing))
        self.positions: Floats = metres @ turn.T
        self.centred: Floats = self.positions - self.positions.mean(0)
        self.view = View.of(self.centred, self.aperture, turn @ unturned.facing)
        self.positions.flags.writeable = self.centred.flags.writeable = False

    @classmethod
    def load(
        cls,
        spec: PathLike | MicArray,
        *,
        channels: Sequence[int] | None = None,
        unit: str | None = None,
        rotate_deg: float = 0.0,
    ) -> MicArray:
        """An array from a preset name, `circle:MICS:RADIUS`, `line:MICS:SPACING`, a file or another array."""
        if isinstance(spec, MicArray):
            fields = spec.to_dict() | {"unit": "m", "name": spec.name, "device": spec.device}
        else:
            fields = read_spec(spec)
        if unit is not None and fields.get("unit", unit) != unit:
            raise InputError(f"The array {spec} is given in {fields['unit']}, not {unit}. Leave out --unit.")
        if channels is not None:
            fields |= {"channels": channels, "device": None}
        return cls(**{"unit": unit} | fields, rotate_deg=rotate_deg)

    def to_dict(self) -> dict[str, Any]:
        """The contents of this array's JSON file."""
        fields: dict[str, Any] = {"positions": (self.positions.round(9) + 0).tolist()}
        if self.channels is not None:
            fields["channels"] = list(self.channels)
        if self.view.shape != "solid":
            fields["facing"] = (self.view.facing.round(9) + 0).tolist()
        if self.aperture > MAX_APERTURE_WITHOUT_UNIT:
            fields["unit"] = "m"
        return fields

    def channels_in(self, count: int, audio_name: str = "The audio") -> list[int]:
        """The channel of each microphone, in audio that has `count` channels."""
        mics, has = len(self), f"{audio_name} has {count} channel{'s' * (count != 1)}"
        if self.device and count not in (self.device.channel_count, mics):
            raise InputError(
                f"{has} but {self.name} records {self.device.channel_count}, of which {mics} are "
                f"microphones. {self.device.channel_advice} "
                "Pick the microphone channels with --channels, or use another --array."
            )
        if self.channels is None:
            if count != mics:
                fix = "Pick the microphone channels with --channels" if count > mics else "Record all of them"
                raise InputError(
                    f"{has} but the array has {mics} microphones. {fix}, or use another --array."
                )
            return list(range(mics))
        if self.device and count == mics:  # the device's other channels were stripped
            return [sorted(self.channels).index(channel) for channel in self.channels]
        if max(self.channels) >= count:
            raise InputError(
                f"{has} but the array uses channel {max(self.channels)}. "
                "Channels count from 0: correct them with --channels."
            )
        return list(self.channels)

    def __len__(self) -> int:
        return len(self.positions)

    def __repr__(self) -> str:
        return f"<MicArray of {len(self)} microphones, {self.view.shape}, {self.aperture:.3g} m across>"


def _in_metres(positions: ArrayLike, unit: str | None) -> Floats:
    if unit is not None and unit not in METRES_PER:
        raise unknown_name("unit", unit, METRES_PER)
    expected = "Give one row of x, y and optional z per microphone."
    try:
        table = np.array(positions, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"The positions are not a table of numbers. {expected}") from error
    if table.ndim != 2 or table.shape[1] not in (2, 3):
        raise InputError(f"The positions have shape {table.shape}. {expected}")
    if not 2 <= len(table) <= MAX_MICS:
        raise InputError(f"An array needs 2 to {MAX_MICS} microphones, not {len(table)}. {expected}")
    if not (usable := (np.abs(table) < 1e12).all(axis=1)).all():
        raise InputError(f"Microphone {usable.argmin()} has no finite position. {expected}")
    return np.pad(table, [(0, 0), (0, 3 - table.shape[1])]) * METRES_PER[unit or "m"]


def _checked_aperture(metres: Floats, unit: str | None) -> float:
    gaps = distances(metres, metres)
    aperture = float(gaps.max())
    np.fill_diagonal(gaps, np.inf)
    if gaps.min() < MIN_SPACING:
        first, second = divmod(int(gaps.argmin()), len(gaps))
        raise InputError(
            f"Microphones {first} and {second} coincide: they are under 1 mm apart. "
            "Give each its own position, and check --unit."
        )
    if unit is None and aperture > MAX_APERTURE_WITHOUT_UNIT:
        raise InputError(
            f"Read as metres, the array is {aperture:.4g} m across. Say which unit the coordinates are in: "
            "--unit mm, --unit cm, or --unit m if it really is that large (unit= in Python)."
        )
    if aperture > MAX_APERTURE:
        raise InputError(
            f"The array is {aperture:.4g} m across; the limit is {MAX_APERTURE:g} m. Check --unit."
        )
    return aperture


def _checked_channels(channels: Sequence[int], mics: int) -> tuple[int, ...]:
    try:
        numbers = tuple(operator.index(channel) for channel in channels)
    except TypeError as error:
        raise InputError(
            f"Channels must be whole numbers, such as [1, 2, 3, 4], not {channels!r}."
        ) from error
    if len(numbers) != mics or len(set(numbers)) != mics or min(numbers) < 0:
        raise InputError(
            f"The channels {list(numbers)} do not fit {mics} microphones. "
            "Give each microphone a channel of its own, counting from 0."
        )
    return numbers


def _checked_facing(facing: ArrayLike | None) -> Floats | None:
    if facing is None:
        return None
    problem = InputError(f"`facing` must be a non-zero vector [x, y, z], not {facing!r}.")
    try:
        vector = np.array(facing, dtype=float)
    except (TypeError, ValueError) as error:
        raise problem from error
    if vector.shape not in [(2,), (3,)] or not 0 < np.abs(vector).max() < 1e12:
        raise problem
    return normalized(np.pad(vector, (0, 3 - len(vector))))


def _rotation(angle_deg: float) -> Floats:
    if not math.isfinite(angle_deg):
        raise InputError(f"The rotation must be a number of degrees, not {angle_deg}.")
    cos, sin = math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
