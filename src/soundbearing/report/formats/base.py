"""What every writer has in common."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from soundbearing.geometry.array import MicArray
    from soundbearing.results import Detection, Result, Source, Step


@dataclass(frozen=True)
class Setup:
    """What holds for all the recordings of one output. `make_writer` explains the fields."""

    array: MicArray
    step_s: float = 0.1
    band: tuple[float, float] | None = None
    several: bool = False
    live: bool = False


class Writer:
    """Writes results as they come, and keeps none.

    One recording takes `write(step)` for each step, then `finish(sources)`. With several, `begin` comes
    before each and `close` after the last.

    Attributes:
        started_at: the Unix time of time 0, or None. It may be set at any moment.
    """

    suffix = ".txt"  # of this format's files
    takes_several = True  # recordings in one output
    needs_steps = True  # False if it shows only the sources

    def __init__(self, file: TextIO, setup: Setup) -> None:
        self.file = file
        self.setup = setup
        self.name: str | None = None
        self.sample_rate: float = 0
        self.started_at: float | None = None
        self._end_s = 0.0
        self._ambiguity = setup.array.view.ambiguity
        self._warnings: Sequence[str] = ()
        self._open()

    def begin(self, name: str | None, sample_rate: float) -> None:
        """Start a recording."""
        self.name, self.sample_rate, self._end_s = name, sample_rate, 0.0

    def write(self, step: Step) -> None:
        self._end_s = step.time_s + self.setup.step_s / 2
        self._write(step)
        if self.setup.live:
            self.file.flush()

    def finish(self, sources: Sequence[Source], duration_s: float | None = None) -> None:
        """End a recording, which by default lasted until the end of its last step."""
        self._finish(sources, self._end_s if duration_s is None else duration_s)
        self.file.flush()

    def conclude(self, result: Result) -> None:
        """As `finish`, and also shows what faulty microphones changed. The detections are not read."""
        self._ambiguity, self._warnings = result.ambiguity, result.warnings
        self.finish(result.sources, result.duration_s)

    def abandon(self) -> None:
        """End a recording that could not be read to its end."""

    def close(self) -> None:
        """End an output of several recordings. The file stays open."""

    def _open(self) -> None:
        """Set up state and write any header."""

    def _write(self, step: Step) -> None:
        """Write what one step adds."""

    def _finish(self, sources: Sequence[Source], duration_s: float) -> None:
        """Write what the end of a recording adds."""

    def _index(self, step: Step) -> int:
        """The step's number from 0, counting any that were dropped."""
        return int(step.time_s / self.setup.step_s + 1e-6)


def angle_fields(found: Detection | Source) -> dict[str, float | None]:
    """The direction to a hundredth of a degree, with the azimuth still below 360."""
    azimuth, elevation = found.azimuth_deg, found.elevation_deg
    return {
        "azimuth_deg": None if azimuth is None else round(float(azimuth), 2) % 360,
        "elevation_deg": None if elevation is None else rounded(elevation, 2),
    }


def rounded(value: float, digits: int) -> float:
    """A plain float, never -0.0."""
    return round(float(value), digits) + 0.0
