"""Checks on the numbers that users set."""

import math
from collections.abc import Sequence
from numbers import Integral, Real

import numpy as np

from soundbearing.audio.samples import MAX_SAMPLE_RATE
from soundbearing.errors import InputError

STEP_RANGE_S = (0.01, 3600.0)
SOUND_SPEED_RANGE = (100.0, 10_000.0)


def checked_step(step: float) -> float:
    return checked_range(step, STEP_RANGE_S, "--step", "seconds")


def checked_sound_speed(sound_speed: float) -> float:
    return checked_range(sound_speed, SOUND_SPEED_RANGE, "--sound-speed", "metres a second")


def checked_range(value: float, limits: tuple[float, float], flag: str, unit: str) -> float:
    if not isinstance(value, Real) or not limits[0] <= float(value) <= limits[1]:
        raise InputError(f"{flag} must be from {limits[0]:g} to {limits[1]:g} {unit}, not {value!r}.")
    return float(value)


def checked_count(sources: int | None, most: int) -> int | None:
    if sources is None:
        return None
    if not isinstance(sources, Integral) or not 1 <= int(sources) <= most:
        raise InputError(
            f"--sources must be a whole number from 1 to {most}, not {sources!r}. "
            "Leave it out to have them counted."
        )
    return int(sources)


def checked_band(band: Sequence[float] | None) -> tuple[float, float] | None:
    if band is None:
        return None
    try:
        low, high = np.array(band, dtype=float).tolist()
    except (TypeError, ValueError):
        low = high = math.nan
    if np.ndim(low) or not 0 <= low < high <= MAX_SAMPLE_RATE / 2:
        raise InputError(
            f"The band {band!r} is impossible. Give two frequencies from 0 to {MAX_SAMPLE_RATE // 2} Hz, "
            "the lower first, such as --band 500 4000."
        )
    return low, high
