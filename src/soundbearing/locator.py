"""Settings for locating sounds with one array, checked once and used for any number of recordings."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from soundbearing.aliases import Floats, PathLike
from soundbearing.audio.reading import Audio, open_audio
from soundbearing.errors import unknown_name
from soundbearing.estimators.base import Search
from soundbearing.estimators.methods import DEFAULT_METHOD
from soundbearing.geometry.array import MicArray
from soundbearing.geometry.directions import SOUND_SPEED
from soundbearing.results import Result, Step
from soundbearing.settings import checked_band, checked_count, checked_sound_speed, checked_step
from soundbearing.setups import Setups
from soundbearing.stream import Stream

TARGETS = ("any", "speech")
MAX_SOURCES = 16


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
        self.sources = checked_count(sources, MAX_SOURCES)
        self.target = target
        self.band = checked_band(band)
        self.step = checked_step(step)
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
