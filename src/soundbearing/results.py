"""What locating returns. Angles are degrees; one that the array cannot observe is None."""

from dataclasses import dataclass

from soundbearing.aliases import Floats
from soundbearing.geometry.array import MicArray


@dataclass(frozen=True, slots=True)
class Detection:
    """One source, sounding during one step."""

    time_s: float  # the middle of the step
    track: int  # from 1; a source keeps its number through pauses and movement
    azimuth_deg: float | None
    elevation_deg: float | None
    confidence: float  # 0 to 1
    level_db: float  # RMS of a beam toward the source, within the band, relative to full scale


@dataclass(frozen=True, slots=True)
class Source:
    """A distinct source of a recording; a moving one is at its mean direction."""

    azimuth_deg: float | None
    elevation_deg: float | None
    confidence: float
    start_s: float
    end_s: float
    tracks: tuple[int, ...]  # empty if it was too faint to detect in any single step


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """All that is known of one step."""

    time_s: float
    detections: list[Detection]
    map: Floats  # (points,), 0 to 1, over `Locator.grid.directions`
    levels_db: Floats  # (mics,), RMS relative to full scale


@dataclass(frozen=True, repr=False)
class Result:
    """The sources of a recording, strongest first, and its detections in time order."""

    sources: list[Source]
    detections: list[Detection]
    ambiguity: str | None  # what the array cannot tell, in words
    duration_s: float
    step_s: float
    sample_rate: float
    array: MicArray
    left_out: tuple[int, ...] = ()  # microphones that were faulty at any time
    warnings: tuple[str, ...] = ()  # what was wrong with each

    def __repr__(self) -> str:
        return f"<Result of {self.duration_s:g} s, {len(self.detections)} detections, sources={self.sources}>"
