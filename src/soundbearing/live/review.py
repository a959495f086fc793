"""A whole recording's frames, for the page."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from soundbearing.live.frames import Frame, Framer, describe, rounded

if TYPE_CHECKING:
    from soundbearing.locator import Locator
    from soundbearing.results import Result, Source, Step

MAX_FRAMES = 12_000  # even; 20 minutes of default steps


class Review:
    """A writer that collects frames. Past `MAX_FRAMES` it merges neighbours, so its size is bounded."""

    def __init__(self, locator: Locator, name: str) -> None:
        self.locator = locator
        self._name = Path(name).name  # a page gets passed on, so it names no folders
        self._framer = Framer(locator.grid)
        self._frames: list[Frame] = []
        self._sources: Sequence[Source] = []
        self._ambiguity = locator.array.view.ambiguity
        self._steps = 0
        self._steps_per_frame = 1
        self._duration_s = 0.0

    def write(self, step: Step) -> None:
        frame, frames = self._framer(step), self._frames
        if self._steps == MAX_FRAMES * self._steps_per_frame:
            frames[:] = map(Frame.merged, frames[::2], frames[1::2])
            self._steps_per_frame *= 2
        if self._steps % self._steps_per_frame:
            middle_s = frames[-1].time_s + self.locator.step / 2
            frame = replace(frames.pop().merged(frame), time_s=middle_s)
        frames.append(frame)
        self._steps += 1
        self._duration_s = step.time_s + self.locator.step / 2

    def conclude(self, result: Result) -> None:
        self._sources, self._duration_s, self._ambiguity = result.sources, result.duration_s, result.ambiguity

    def to_dict(self) -> dict[str, Any]:
        return describe(self.locator, self._name) | {
            "ambiguity": self._ambiguity,
            "step": self.locator.step * self._steps_per_frame,
            "duration": round(float(self._duration_s), 4),
            "frames": [frame.to_dict() for frame in self._frames],
            "sources": [
                {
                    "azimuth": rounded(source.azimuth_deg, 1),
                    "elevation": rounded(source.elevation_deg, 1),
                    "confidence": rounded(source.confidence, 2),
                    "start": rounded(source.start_s, 3),
                    "end": rounded(source.end_s, 3),
                    "tracks": [int(track) for track in source.tracks],
                }
                for source in self._sources
            ],
        }
