"""Samples as the rest of the library takes them: (samples, channels), float32, finite, full scale 1."""

import numbers
import warnings

import numpy as np
from numpy.typing import ArrayLike

from soundbearing.aliases import Floats
from soundbearing.errors import InputError, InputWarning

MAX_CHANNELS = 256
MIN_SAMPLE_RATE, MAX_SAMPLE_RATE = 1_000, 768_000
MAX_AMPLITUDE = 1e10  # above unscaled 32-bit samples, and small enough to square in float32


def as_samples(block: ArrayLike) -> Floats:
    """(samples, channels) float32. Integers are scaled; NaN and infinity become zero, with a warning."""
    samples, damaged = without_damage(scaled(checked_layout(block)))
    if damaged:
        warnings.warn("The audio has NaN or infinite samples, read as silence.", InputWarning, stacklevel=2)
    return samples


def checked_sample_rate(sample_rate: object, audio_name: str = "the audio") -> float:
    """The rate in hertz, as an int where it is whole."""
    if not isinstance(sample_rate, numbers.Real):
        raise InputError(f"Give the sample rate in hertz, such as sample_rate=16000, not {sample_rate!r}.")
    rate = float(sample_rate)
    if not MIN_SAMPLE_RATE <= rate <= MAX_SAMPLE_RATE:
        raise InputError(
            f"The sample rate of {audio_name} is {rate:g} Hz; "
            f"it must be from {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE} Hz. Give it in hertz, or resample."
        )
    return int(rate) if rate.is_integer() else rate


def checked_layout(block: ArrayLike) -> Floats:
    """A (samples, channels) view of real numbers, in their own type."""
    expected = "Give a NumPy array of shape (samples, channels)."
    try:
        samples = np.asarray(block)
    except (TypeError, ValueError) as error:
        raise InputError(f"The audio is not a table of numbers. {expected}") from error
    if samples.dtype.kind not in "fiu":
        raise InputError(f"The audio holds {samples.dtype.name} values, not real numbers. {expected}")
    if samples.dtype.kind != "f" and samples.dtype.itemsize > 4:
        raise InputError(
            "The audio holds 64-bit integers, whose full scale is unknown. "
            "Convert it to the type it was recorded in, such as int16, or to floats from -1 to 1."
        )
    if samples.ndim == 1:
        samples = samples[:, None]
    if samples.ndim != 2 or samples.shape[1] == 0:
        raise InputError(f"The audio has shape {samples.shape}. {expected}")
    if samples.shape[1] > MAX_CHANNELS:
        raise InputError(
            f"The audio has shape {samples.shape}, which is over the limit of {MAX_CHANNELS} channels. "
            "Audio is (samples, channels): if yours is (channels, samples), transpose it with .T."
        )
    return samples


def scaled(samples: Floats) -> Floats:
    """Float32 at full scale 1. Unsigned integers are centred on the middle of their range."""
    if samples.dtype.kind == "f":
        with np.errstate(over="ignore", invalid="ignore"):
            return samples.astype(np.float32, copy=False)
    floats = samples.astype(np.float32)
    floats *= np.float32(2.0 ** (1 - 8 * samples.dtype.itemsize))
    return floats - np.float32(1) if samples.dtype.kind == "u" else floats


def without_damage(samples: Floats) -> tuple[Floats, int]:
    """The samples with zeros for those that are not finite, and how many those were."""
    if samples.size == 0 or (samples.min() > -MAX_AMPLITUDE and samples.max() < MAX_AMPLITUDE):
        return samples, 0
    sound = np.abs(samples) < MAX_AMPLITUDE
    return np.where(sound, samples, np.float32(0)), int(sound.size - np.count_nonzero(sound))
