"""Other tools' frame-by-frame formats: ODAS tracked sources and DCASE SELD rows."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from soundbearing.geometry.directions import unit_vectors
from soundbearing.report.formats.base import Writer, rounded

if TYPE_CHECKING:
    from soundbearing.results import Detection, Step

ODAS_SLOTS = 4  # as in ODAS's stock configuration
ODAS_LINGER_S = 1.0  # a silent track stays listed this long, with activity 0
DCASE_FRAME_S = 0.1


class OdasWriter(Writer):
    """One object per step, laid out as ODAS's SST sink does. Each is a single `file.write`."""

    suffix = ".odas.json"
    takes_several = False

    def _open(self) -> None:
        self._slots: list[Detection | None] = [None] * ODAS_SLOTS  # the latest detection of each track

    def _write(self, step: Step) -> None:
        self._seat(step)
        sounding = {found.track for found in step.detections}
        entries = ",\n".join(_odas_entry(found, sounding) for found in self._slots)
        self.file.write(
            f'{{\n    "timeStamp": {self._index(step) + 1},\n    "src": [\n{entries}\n    ]\n}}\n'
        )

    def _seat(self, step: Step) -> None:
        """A track keeps its slot. A new one takes a free slot, else the longest silent, else an extra one."""
        waiting = {found.track: found for found in step.detections}
        slots = self._slots
        for index, held in enumerate(slots):
            if held is not None:
                lingering = held if step.time_s - held.time_s <= ODAS_LINGER_S else None
                slots[index] = waiting.pop(held.track, lingering)
        for found in waiting.values():
            heard_s = [-math.inf if held is None else held.time_s for held in slots]
            if min(heard_s) < found.time_s:
                slots[heard_s.index(min(heard_s))] = found
            else:
                slots.append(found)


def _odas_entry(found: Detection | None, sounding: set[int]) -> str:
    number, tag, vector, activity = 0, "", [0.0, 0.0, 0.0], 0.0
    if found is not None:
        number, tag = found.track, "dynamic"
        vector = unit_vectors(found.azimuth_deg or 0.0, found.elevation_deg or 0.0).tolist()
        activity = found.confidence if found.track in sounding else 0.0
    x, y, z = (rounded(part, 3) for part in vector)
    place = f'"x": {x:.3f}, "y": {y:.3f}, "z": {z:.3f}'
    return f'        {{ "id": {number}, "tag": "{tag}", {place}, "activity": {activity:.3f} }}'


class DcaseWriter(Writer):
    """Rows of frame, class 0, track, azimuth and elevation, every 100 ms whatever the step."""

    suffix = ".dcase.csv"
    takes_several = False

    def _write(self, step: Step) -> None:
        # A frame takes the detections of the step that holds its middle.
        index, frames_per_step = self._index(step), self.setup.step_s / DCASE_FRAME_S
        first, end = (math.ceil(edge * frames_per_step - 0.5 - 1e-6) for edge in (index, index + 1))
        for frame in range(first, end):
            for found in step.detections:
                azimuth = (round(found.azimuth_deg or 0) + 180) % 360 - 180
                self.file.write(f"{frame},0,{found.track},{azimuth},{round(found.elevation_deg or 0)}\n")
