"""Label files for audio editors: one row per *event*, a stretch in which one track sounds."""

from __future__ import annotations

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from soundbearing.report.formats.base import Writer

if TYPE_CHECKING:
    from soundbearing.results import Detection, Source, Step

PAUSE_S = 0.35  # a longer silence ends an event
RAVEN_TITLES = ["Selection", "View", "Channel", "Begin Time (s)", "End Time (s)"]
RAVEN_TITLES += ["Low Freq (Hz)", "High Freq (Hz)", "Track", "Azimuth (deg)", "Elevation (deg)"]
RAVEN_TITLES += ["Confidence", "Annotation"]


@dataclass
class Event:
    track: int
    start_s: float
    end_s: float = 0.0
    confidence: float = 0.0  # the highest
    _weight: float = 0.0
    _heading: complex | None = None  # weighted sums, of what the array observes
    _elevation: float | None = None

    def add(self, found: Detection, end_s: float) -> None:
        weight = found.confidence + 1e-6
        self.end_s, self.confidence = end_s, max(self.confidence, found.confidence)
        self._weight += weight
        if found.azimuth_deg is not None:
            turn = math.radians(found.azimuth_deg)
            self._heading = (self._heading or 0) + weight * complex(math.cos(turn), math.sin(turn))
        if found.elevation_deg is not None:
            self._elevation = (self._elevation or 0) + weight * found.elevation_deg

    @property
    def azimuth_deg(self) -> float | None:
        if self._heading is None:
            return None
        return round(math.degrees(math.atan2(self._heading.imag, self._heading.real)), 1) % 360

    @property
    def elevation_deg(self) -> float | None:
        return None if self._elevation is None else round(self._elevation / self._weight, 1) + 0

    @property
    def label(self) -> str:
        words = [f"track {self.track}"]
        if self.azimuth_deg is not None:
            words.append(f"azimuth {round(self.azimuth_deg) % 360}")
        if self.elevation_deg is not None:
            words.append(f"elevation {round(self.elevation_deg)}")
        return " ".join(words)


class EventWriter(Writer):
    """Gathers detections into events, and writes each one as it ends."""

    def _open(self) -> None:
        self._events: dict[int, Event] = {}

    def _write(self, step: Step) -> None:
        start_s = self._index(step) * self.setup.step_s
        for event in [event for event in self._events.values() if start_s - event.end_s > PAUSE_S]:
            self._write_event(self._events.pop(event.track))
        for found in step.detections:
            event = self._events.setdefault(found.track, Event(found.track, start_s))
            event.add(found, start_s + self.setup.step_s)

    def _finish(self, sources: Sequence[Source], duration_s: float) -> None:
        for event in self._events.values():
            event.end_s = min(event.end_s, duration_s)
            self._write_event(event)
        self._events.clear()

    def abandon(self) -> None:
        self._finish([], self._end_s)

    def _write_event(self, event: Event) -> None:
        raise NotImplementedError


class AudacityWriter(EventWriter):
    """Time labels, which also carry the frequency range if a band was asked for."""

    suffix = ".labels.txt"
    takes_several = False

    def _write_event(self, event: Event) -> None:
        self.file.write(f"{event.start_s:.6f}\t{event.end_s:.6f}\t{event.label}\n")
        if band := self.setup.band:
            self.file.write(f"\\\t{band[0]:.6f}\t{band[1]:.6f}\n")


class RavenWriter(EventWriter):
    """A selection table. With several recordings its times run on from one to the next."""

    suffix = ".selections.txt"

    def _open(self) -> None:
        super()._open()
        self._count, self._offset_s = 0, 0.0
        self._rows = csv.writer(self.file, delimiter="\t", lineterminator="\n")
        self._rows.writerow(RAVEN_TITLES + ["Begin Path", "File Offset (s)"] * self.setup.several)

    def _finish(self, sources: Sequence[Source], duration_s: float) -> None:
        super()._finish(sources, duration_s)
        self._offset_s += duration_s

    def _write_event(self, event: Event) -> None:
        self._count += 1
        low, high = self.setup.band or (0, math.inf)
        times = [f"{self._offset_s + time_s:.6f}" for time_s in (event.start_s, event.end_s)]
        band = [f"{low:.1f}", f"{min(high, self.sample_rate / 2):.1f}"]
        found = [event.track, event.azimuth_deg, event.elevation_deg, f"{event.confidence:.3f}", event.label]
        place = [Path(self.name or "").absolute(), f"{event.start_s:.6f}"] if self.setup.several else []
        self._rows.writerow([self._count, "Spectrogram 1", 1, *times, *band, *found, *place])
