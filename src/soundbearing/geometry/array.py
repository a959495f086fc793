"""A microphone array: where its microphones are, and which channels carry them."""

from __future__ import annotations

import json
import math
import numbers
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from soundbearing.aliases import Floats, PathLike
from soundbearing.errors import InputError, InputWarning
from soundbearing.geometry.device import Device
from soundbearing.geometry.directions import distances, normalized
from soundbearing.geometry.specs import MAX_MICS, read_spec
from soundbearing.geometry.units import METRES_PER, checked_unit
from soundbearing.geometry.view import View
from soundbearing.outputs import replacing

MAX_APERTURE = 30.0  # metres
MAX_APERTURE_WITHOUT_UNIT = 2.5  # anything larger was probably typed in cm or mm
DOUBTFUL_APERTURE = 1.01  # a very small array typed in cm or inches lands between this and that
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
        unit = checked_unit(unit)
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
        fields: dict[str, Any]
        if isinstance(spec, MicArray):
            fields = spec.to_dict() | {"unit": "m", "name": spec.name, "device": spec.device}
        else:
            fields = read_spec(spec)
        unit, stated = checked_unit(unit), checked_unit(fields.get("unit"))
        if unit and stated and unit != stated:
            raise InputError(f"The array {spec} is given in {stated}, not {unit}. Leave out --unit.")
        if channels is not None:
            if (device := fields.get("device")) and not device.overruled:
                own = fields.get("channels") or range(len(fields["positions"]))
                fields["device"] = replace(device, overruled=tuple(own))
            fields["channels"] = channels
        fields["unit"] = unit or stated
        try:
            array = cls(**fields, rotate_deg=rotate_deg)
        except InputError as error:
            raise InputError(f"{spec}: {error}") from error
        if not (unit or stated) and array.aperture > DOUBTFUL_APERTURE:
            message = (
                f"{spec} is read as metres, which makes it {array.aperture:.3g} m across. "
                "If the coordinates are in cm or inches, say so with --unit; --unit m confirms metres."
            )
            warnings.warn(message, InputWarning, stacklevel=2)
        return array

    def save(self, path: PathLike) -> None:
        """Write this array as a JSON file that `load` reads."""
        fields = self.to_dict()
        rows = ",\n".join(f"    {json.dumps(row)}" for row in fields.pop("positions"))
        rest = "".join(f',\n  "{key}": {json.dumps(value)}' for key, value in fields.items())
        with replacing(path) as scratch:
            scratch.write_text(
                f'{{\n  "version": 1,\n  "positions": [\n{rows}\n  ]{rest}\n}}\n', encoding="utf-8"
            )

    def to_dict(self) -> dict[str, Any]:
        """The contents of this array's JSON file."""
        fields: dict[str, Any] = {"positions": (self.positions.round(9) + 0).tolist()}
        if self.channels is not None:
            fields["channels"] = list(self.channels)
        if self.view.shape != "solid":
            fields["facing"] = (self.view.facing.round(9) + 0).tolist()
        if self.aperture > DOUBTFUL_APERTURE:
            fields["unit"] = "m"
        return fields

    @property
    def device_channels(self) -> int | None:
        """How many channels a preset's device records, unless the user has mapped them."""
        return self.device.channel_count if self.device and not self.device.overruled else None

    def channels_in(self, count: int, audio_name: str = "The audio") -> list[int]:
        """The channel of each microphone, in audio that has `count` channels."""
        mics, has = len(self), f"{audio_name} has {count} channel{'s' * (count != 1)}"
        if self.device and self.device_channels and count not in (self.device_channels, mics):
            raise InputError(
                f"{has} but {self.name} records {self.device_channels}, of which {mics} are "
                f"microphones. {self.device.channel_advice} "
                "Pick the microphone channels with --channels, or use another --array."
            )
        if self.channels is None:
            if count != mics:
                fix = "Pick the microphone channels with --channels" if count > mics else "Record all of them"
                fix = "Give one file per microphone with --mono-files" if count == 1 else fix
                raise InputError(
                    f"{has} but the array has {mics} microphones. {fix}, or use another --array."
                )
            return list(range(mics))
        if self.device_channels and count == mics:  # the device's other channels were stripped
            return [sorted(self.channels).index(channel) for channel in self.channels]
        if max(self.channels) >= count:
            raise InputError(
                f"{has} but the array uses channel {max(self.channels)}. "
                "Channels count from 0: correct them with --channels."
            )
        own = self.device.overruled if self.device and count == self.device.channel_count else None
        if own and (others := sorted(set(self.channels) - set(own))):
            message = (
                f"Channel {others[0]} of {self.name} is not a microphone: those are {sorted(own)}. "
                "Channels count from 0, and the preset needs no --channels."
            )
            warnings.warn(message, InputWarning, stacklevel=2)
        return list(self.channels)

    def __len__(self) -> int:
        return len(self.positions)

    def __repr__(self) -> str:
        return f"<MicArray of {len(self)} microphones, {self.view.shape}, {self.aperture:.3g} m across>"


def _in_metres(positions: ArrayLike, unit: str | None) -> Floats:
    expected = "Give one row of x, y and optional z per microphone."
    try:
        table = np.array(positions, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"The positions are not a table of numbers. {expected}") from error
    if table.ndim != 2 or table.shape[1] not in (2, 3):
        hint = " Transpose it." * (table.ndim == 2 and len(table) in (2, 3) and table.shape[1] > 3)
        raise InputError(f"The positions have shape {table.shape}. {expected}{hint}")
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
        given = list(channels)
        whole = tuple(int(channel) for channel in given)
        if any(
            isinstance(channel, bool) or float(channel) != int(channel) for channel in given
        ) or isinstance(channels, str):
            raise ValueError(channels)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"Channels must be whole numbers, such as [1, 2, 3, 4], not {channels!r:.80}."
        ) from error
    if len(whole) != mics or len(set(whole)) != mics or min(whole) < 0:
        raise InputError(
            f"The channels {list(whole)} do not fit {mics} microphones. "
            "Give each microphone a channel of its own, counting from 0."
        )
    return whole


def _checked_facing(facing: ArrayLike | None) -> Floats | None:
    if facing is None:
        return None
    problem = InputError(f"`facing` must be a non-zero vector [x, y, z], not {facing!r}.")
    try:
        vector = np.array(facing, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        raise problem from error
    if vector.shape not in [(2,), (3,)] or not 0 < np.abs(vector).max() < 1e12:
        raise problem
    return normalized(np.pad(vector, (0, 3 - len(vector))))


def _rotation(angle_deg: float) -> Floats:
    if not (isinstance(angle_deg, numbers.Real) and math.isfinite(angle_deg)):
        raise InputError(f"The rotation must be a number of degrees, not {angle_deg}.")
    cos, sin = math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
