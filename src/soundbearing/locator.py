"""Settings for locating sounds with one array, checked once and used for any number of recordings."""

import math
from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from soundbearing.aliases import Floats, PathLike
from soundbearing.audio.reading import Audio, open_audio
from soundbearing.audio.samples import MAX_SAMPLE_RATE
from soundbearing.errors import InputError, unknown_name
from soundbearing.estimators.base import Search
from soundbearing.estimators.methods import DEFAULT_METHOD
from soundbearing.geometry.array import MicArray
from soundbearing.geometry.directions import SOUND_SPEED
from soundbearing.results import Result, Step
from soundbearing.setups import Setups
from soundbearing.stream import Stream

TARGETS = ("any", "speech")
MAX_SOURCES = 16
STEP_RANGE_S = (0.01, 3600.0)
SOUND_SPEED_RANGE = (100.0, 10_000.0)


class Locator:
    """Locates sounds with one array. It keeps no state, so one call never changes the next.

    Args:
        array: a `MicArray`, or anything that `MicArray.load` takes.
        method: "neural", "srp-phat", "music" or "norm-music"; None is the default method.
        model: an ONNX file from `soundbearing train`, in place of a method.
        sources: how many sources there are; None counts them.
        target: "any" sound, or only "speech".
        band: (low, high) hertz to search; None suits the method and the array.
        step: seconds between detections.
        sound_speed: metres a second.

    Attributes:
        grid: the directions that `maps` covers.
    """

    def __init__(
        self,
        array: MicArray | PathLike,
        method: str | None = None,
        *,
        model: PathLike | None = None,
        sources: int | None = None,
        target: str = "any",
        band: Sequence[float] | None = None,
        step: float = 0.1,
        sound_speed: float = SOUND_SPEED,
    ) -> None:
        self.array = array if isinstance(array, MicArray) else MicArray.load(array)
        if target not in TARGETS:
            raise unknown_name("target", target, TARGETS)
        self.method = method or (DEFAULT_METHOD if model is None else None)
        self.model = model
        self.sources = _checked_count(sources)
        self.target = target
        self.band = _checked_band(band)
        self.step = _checked_range(step, STEP_RANGE_S, "--step", "seconds")
        self.sound_speed = checked_sound_speed(sound_speed)
        search = Search(
            self.array.centred, self.array.view, self.sound_speed, self.band, self.sources, target
        )
        self._setups = Setups(search, method, model)
        self.grid = self._setups.whole.estimator.grid

    def stream(self, sample_rate: float, *, name: str = "The audio") -> Stream:
        """A fresh stream, for audio that arrives in blocks. Messages call the audio `name`."""
        return Stream(self.array, self._setups, sample_rate, self.step, name)

    def locate(self, audio: Audio, sample_rate: float | None = None) -> Result:
        """Locates the sources of a file, one mono file per microphone, or (samples, channels) audio."""
        stream, steps = self._run(audio, sample_rate)
        return stream.result([detection for step in steps for detection in step.detections])

    def maps(self, audio: Audio, sample_rate: float | None = None) -> Floats:
        """(steps, points) confidence, from 0 to 1, of a source at each of `grid.directions`."""
        return np.array([step.map for step in self._run(audio, sample_rate)[1]])

    def _run(self, audio: Audio, sample_rate: float | None) -> tuple[Stream, Iterator[Step]]:
        recording = open_audio(audio, sample_rate)
        stream = self.stream(recording.sample_rate, name=recording.name)

        def steps() -> Iterator[Step]:
            for block in recording.blocks():
                yield from stream.steps(block)
            yield from stream.last_steps()

        return stream, steps()


def locate(
    audio: Audio,
    array: MicArray | PathLike,
    *,
    sample_rate: float | None = None,
    channels: Sequence[int] | None = None,
    unit: str | None = None,
    rotate_deg: float = 0.0,
    **options: Any,
) -> Result:
    """Loads the array, builds a `Locator` with `options`, and locates the sources of one recording."""
    loaded = MicArray.load(array, channels=channels, unit=unit, rotate_deg=rotate_deg)
    return Locator(loaded, **options).locate(audio, sample_rate)


def checked_sound_speed(sound_speed: float) -> float:
    return _checked_range(sound_speed, SOUND_SPEED_RANGE, "--sound-speed", "metres a second")


def _checked_range(value: float, limits: tuple[float, float], flag: str, unit: str) -> float:
    if not isinstance(value, Real) or not limits[0] <= float(value) <= limits[1]:
        raise InputError(f"{flag} must be from {limits[0]:g} to {limits[1]:g} {unit}, not {value!r}.")
    return float(value)


def _checked_count(sources: int | None) -> int | None:
    if sources is None:
        return None
    if not isinstance(sources, Integral) or not 1 <= int(sources) <= MAX_SOURCES:
        raise InputError(
            f"--sources must be a whole number from 1 to {MAX_SOURCES}, not {sources!r}. "
            "Leave it out to have them counted."
        )
    return int(sources)


def _checked_band(band: Sequence[float] | None) -> tuple[float, float] | None:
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
