"""The project's own formats: a table and JSON of sources, CSV and JSON Lines of detections."""

from __future__ import annotations

import csv
import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from soundbearing.report.formats.base import Writer, angle_fields, rounded
from soundbearing.report.text import azimuth_text, counted, elevation_text, path_cell, print_table, printable

if TYPE_CHECKING:
    from soundbearing.results import Detection, Source, Step

JSON_VERSION = 1
DETECTION_FIELDS = ["time_s", "track", "azimuth_deg", "elevation_deg", "confidence", "level_db"]
SOURCE_TITLES = ["source", "azimuth (deg)", "elevation (deg)", "confidence", "start (s)", "end (s)", "tracks"]
LIVE_ROW = "{:>9}  {:>5}  {:>13}  {:>15}  {:>10}  {:>10}\n"
TRACKS_SHOWN = 6


def detection_fields(detection: Detection) -> dict[str, Any]:
    """A detection as it is written, in the order of DETECTION_FIELDS."""
    return {
        "time_s": rounded(detection.time_s, 6),
        "track": int(detection.track),
        **angle_fields(detection),
        "confidence": rounded(detection.confidence, 3),
        "level_db": rounded(detection.level_db, 1),
    }


def source_fields(source: Source) -> dict[str, Any]:
    """A source as it is written."""
    return {
        **angle_fields(source),
        "confidence": rounded(source.confidence, 3),
        "start_s": rounded(source.start_s, 6),
        "end_s": rounded(source.end_s, 6),
        "tracks": [int(track) for track in source.tracks],
    }


def source_cells(number: int, source: Source) -> list[str]:
    """A source's row under SOURCE_TITLES."""
    tracks = [str(track) for track in source.tracks]
    if len(tracks) > TRACKS_SHOWN:
        tracks = [*tracks[: TRACKS_SHOWN - 2], f"+{len(tracks) - TRACKS_SHOWN + 2}"]
    return [
        str(number),
        azimuth_text(source.azimuth_deg),
        elevation_text(source.elevation_deg),
        *(f"{value:.2f}" for value in (source.confidence, source.start_s, source.end_s)),
        " ".join(tracks) or "-",
    ]


class TableWriter(Writer):
    """A table of sources per recording; when live, a row per detection before it."""

    needs_steps = False

    def _open(self) -> None:
        self._stated: str | None = None
        if self.setup.live:
            titles = "time (s)", "track", *SOURCE_TITLES[1:4], "level (dB)"
            self.file.write(LIVE_ROW.format(*titles))

    def _write(self, step: Step) -> None:
        for found in step.detections if self.setup.live else ():
            angles = azimuth_text(found.azimuth_deg), elevation_text(found.elevation_deg)
            strength = f"{found.confidence:.2f}", f"{found.level_db:.1f}"
            self.file.write(LIVE_ROW.format(f"{found.time_s:.2f}", found.track, *angles, *strength))

    def _finish(self, sources: Sequence[Source], duration_s: float) -> None:
        lead = "\n" * self.setup.live + (f"{printable(self.name)}: " if self.name else "")
        count = counted(len(sources), "source") if sources else "no source"
        self.file.write(f"{lead}{count} in {duration_s:.1f} s\n")
        if sources:
            rows = [source_cells(number, source) for number, source in enumerate(sources, 1)]
            print_table(SOURCE_TITLES, rows, self.file, left=[6])
        if sources and self._ambiguity and self._ambiguity != self._stated:
            self.file.write(f"{self._ambiguity}\n")
            self._stated = self._ambiguity
        self.file.write("\n" * self.setup.several)


class JsonWriter(Writer):
    """One object whose `sources` lists the sources; with several recordings each names its `file`."""

    suffix = ".json"
    needs_steps = False

    def _open(self) -> None:
        self._recordings: list[dict[str, Any]] = []
        self._sources: list[dict[str, Any]] = []

    def _finish(self, sources: Sequence[Source], duration_s: float) -> None:
        recording = {
            "file": self.name,
            "duration_s": rounded(duration_s, 6),
            "sample_rate": self.sample_rate,
            "ambiguity": self._ambiguity,
            "warnings": list(self._warnings),
        }
        if self.setup.several:
            self._recordings.append(recording)
            self._sources += [{"file": self.name} | source_fields(source) for source in sources]
        else:
            self._dump(recording, [source_fields(source) for source in sources])

    def close(self) -> None:
        if self.setup.several:
            self._dump({"recordings": self._recordings}, self._sources)

    def _dump(self, about: dict[str, Any], sources: list[dict[str, Any]]) -> None:
        shared = {"version": JSON_VERSION, "array": self.setup.array.name, "step_s": self.setup.step_s}
        self.file.write(json.dumps(shared | about | {"sources": sources}, indent=2) + "\n")


class CsvWriter(Writer):
    suffix = ".csv"

    def _open(self) -> None:
        self._rows = csv.writer(self.file, lineterminator="\n")
        self._rows.writerow(["file"] * self.setup.several + DETECTION_FIELDS)

    def _write(self, step: Step) -> None:
        lead = [path_cell(self.name or "")] if self.setup.several else []
        self._rows.writerows([*lead, *detection_fields(found).values()] for found in step.detections)


class JsonLinesWriter(Writer):
    suffix = ".jsonl"

    def _write(self, step: Step) -> None:
        lead = {"file": self.name} if self.setup.several else {}
        for found in step.detections:
            fields = lead | detection_fields(found)
            if self.started_at is not None:
                moment = datetime.fromtimestamp(self.started_at + found.time_s, UTC)
                fields["wall_time"] = moment.isoformat(timespec="milliseconds")
            self.file.write(json.dumps(fields) + "\n")
