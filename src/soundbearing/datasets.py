"""Datasets: a folder with array.json, labels.csv and the audio that the labels name."""

from __future__ import annotations

import csv
import difflib
import math
import os
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from soundbearing.aliases import Floats, Ints, PathLike
from soundbearing.audio.reading import open_audio
from soundbearing.errors import InputError, InputWarning
from soundbearing.geometry.array import MicArray
from soundbearing.geometry.directions import angle_between_deg, normalized, unit_vectors
from soundbearing.tables import BLANKS, Row, Table, read_table

ARRAY_FILE, LABELS_FILE = "array.json", "labels.csv"
SPEECH_WORDS = frozenset(["speech", "voice", "talker"])
SAME_SOURCE_DEG = 20.0  # the furthest that an unnamed source moves between stretches that touch


@dataclass(frozen=True)
class Label:
    """One source, or one stretch of a source that moves or pauses. None means not known.

    Attributes:
        start_s, end_s: when it sounds; without them, anywhere in the recording.
        source: shared by the stretches of one source.
        kind: of sound, such as "speech".
    """

    azimuth_deg: float | None
    elevation_deg: float | None = None
    distance_m: float | None = None
    start_s: float | None = None
    end_s: float | None = None
    source: str | None = None
    kind: str | None = None

    @property
    def direction(self) -> Floats:
        """(3,) unit vector; an unknown angle counts as 0."""
        return unit_vectors(self.azimuth_deg or 0.0, self.elevation_deg or 0.0)

    @property
    def may_be_speech(self) -> bool:
        """Whether its kind is unknown, or has a word such as "speech" or "talker" in it."""
        words = re.findall(r"[a-z]+", unicodedata.normalize("NFKC", self.kind or "speech").lower())
        return not SPEECH_WORDS.isdisjoint(words) and {"non", "not", "no"}.isdisjoint(words)

    @property
    def span(self) -> tuple[float, float]:
        """Start and end, seconds; an unknown end is infinite."""
        return self.start_s or 0.0, math.inf if self.end_s is None else self.end_s


@dataclass(frozen=True)
class Example:
    """One recording and its labels; it has none if nothing sounds in it."""

    name: str  # as labels.csv gives it
    path: Path
    labels: tuple[Label, ...]
    snr_db: float | None = None
    t60_s: float | None = None

    @property
    def sources(self) -> list[list[Label]]:
        """The labels of each distinct source."""
        return group_sources(self.labels)

    @property
    def timed(self) -> bool:
        """Whether the labels say when each source sounds."""
        return all(label.start_s is not None or label.end_s is not None for label in self.labels)

    def read(self, array: MicArray | None = None) -> tuple[Floats, float]:
        """(samples, channels) float32 and the sample rate; with `array`, only its microphones, in order."""
        recording = open_audio(self.path)
        if array is None:
            return recording.read(), recording.sample_rate
        channels = array.channels_in(recording.channels, recording.name)
        return recording.read()[:, channels], recording.sample_rate


@dataclass(frozen=True)
class Dataset:
    """A sequence of examples that one array recorded."""

    folder: Path
    array: MicArray
    examples: tuple[Example, ...]

    @classmethod
    def load(cls, folder: PathLike | Dataset, array: PathLike | MicArray | None = None) -> Dataset:
        """Read a dataset's folder. `array` stands in for its array.json."""
        if isinstance(folder, Dataset):
            return folder if array is None else cls(folder.folder, MicArray.load(array), folder.examples)
        folder = Path(folder)
        layout = f"A dataset is a folder with {ARRAY_FILE}, {LABELS_FILE} and audio."
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. {layout}")
        for name in [LABELS_FILE] + [ARRAY_FILE] * (array is None):
            if not (folder / name).is_file():
                raise InputError(f"{folder} has no {name}. {layout}")
        mics = MicArray.load(folder / ARRAY_FILE if array is None else array)
        return cls(folder, mics, read_labels(folder / LABELS_FILE, needs_azimuth=mics.view.gives_azimuth))

    @property
    def files(self) -> list[Path]:
        """Every file of the dataset, which no output may replace."""
        return [self.folder / ARRAY_FILE, self.folder / LABELS_FILE, *(example.path for example in self)]

    def __len__(self) -> int:
        return len(self.examples)

    def __iter__(self) -> Iterator[Example]:
        return iter(self.examples)

    def __getitem__(self, index: int) -> Example:
        return self.examples[index]

    def __repr__(self) -> str:
        return f"<Dataset of {len(self)} recordings in {self.folder}>"


LABEL_COLUMNS = [field.name for field in fields(Label)]
CONDITIONS = ["snr_db", "t60_s"]
COLUMNS = ["file", *LABEL_COLUMNS, *CONDITIONS]
_SPELLINGS = {
    "file": "filename file_name path file_path filepath audio audio_file recording",
    "azimuth_deg": "azimuth az az_deg azimuth_degrees azimuthdeg",
    "elevation_deg": "elevation el el_deg elevation_degrees elevationdeg",
    "distance_m": "distance dist distance_metres distance_meters distancem",
    "start_s": "start start_time start_time_s start_sec start_seconds onset onset_s begin begin_s starts",
    "end_s": "end end_time end_time_s end_sec end_seconds offset offset_s stop stop_s ends",
    "source": "source_id",
    "snr_db": "snr",
    "t60_s": "t60 rt60 rt60_s",
}
_ALIASES = {alias: column for column, aliases in _SPELLINGS.items() for alias in aliases.split()}
_OTHER_UNITS = {"ms", "min", "sample", "samples", "frame", "frames", "rad", "radians", "cm", "mm", "ft"}


def read_labels(path: PathLike, *, needs_azimuth: bool = True) -> tuple[Example, ...]:
    """The examples of a labels table, in order of first mention. File names start from its folder."""
    table = read_table(path, ["file", "azimuth_deg"], rename=lambda name: _ALIASES.get(name, name))
    _check_header(table)
    rows_of: dict[str, list[Row]] = {}
    for row in table.rows:
        if not (name := table.text(row, "file")):
            raise table.error(row, "the file name is blank. Name the file on every row.")
        rows_of.setdefault(Path(name.replace("\\", "/")).as_posix(), []).append(row)
    if not rows_of:
        raise InputError(f"{table.path} has no rows under its header. Add one row per source.")
    return tuple(_example(table, name, rows, needs_azimuth) for name, rows in rows_of.items())


def write_labels(path: PathLike, examples: Iterable[Example]) -> None:
    """Write a labels table. A recording without sources gets one row with no angles."""
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        for example in examples:
            for label in example.labels or [Label(None)]:
                cells = [example.name, *(getattr(label, column) for column in LABEL_COLUMNS)]
                cells += [example.snr_db, example.t60_s]
                writer.writerow(round(cell, 6) if isinstance(cell, float) else cell for cell in cells)


def group_sources(labels: Sequence[Label]) -> list[list[Label]]:
    """The labels of each distinct source.

    A label without a `source` joins an earlier one that has the same direction and does not overlap it,
    or that ends where it starts and is close by.
    """
    named: dict[str, list[Label]] = {}
    groups: list[list[Label]] = []
    by_angles: dict[tuple[float | None, float | None], list[Label]] = {}
    by_end: dict[float, list[list[Label]]] = {}
    for label in sorted(labels, key=lambda label: label.span[0]):
        (start, end), angles = label.span, (label.azimuth_deg, label.elevation_deg)
        if label.source is not None:
            group = named.setdefault(label.source, [])
        else:
            near = [
                (float(angle_between_deg(other[-1].direction, label.direction)), other)
                for other in [by_angles.get(angles), *by_end.get(start, [])]
                if other and other[-1].span[1] <= start
            ]
            gap, group = min(near, key=lambda pair: pair[0], default=(0.0, []))
            group = group if gap <= SAME_SOURCE_DEG else []
            by_angles[angles] = group
            by_end.setdefault(end, []).append(group)
        if not group:
            groups.append(group)
        group.append(label)
    return groups


def mean_direction(stretches: Sequence[Label]) -> Floats:
    """(3,) unit vector: the mean over one source's stretches, weighted by their lengths where known."""
    lengths = np.array([label.span[1] - label.span[0] for label in stretches])
    weights = lengths if np.isfinite(lengths).all() else np.ones(len(lengths))
    return normalized(weights @ np.array([label.direction for label in stretches]))


def sounding(sources: Sequence[Sequence[Label]], times: Floats) -> Ints:
    """(times, sources): which of its labels holds for each source at each sorted time; -1 if it is silent."""
    indices = np.full((len(times), len(sources)), -1)
    for column, stretches in zip(indices.T, sources, strict=True):
        for index, label in enumerate(stretches):
            column[slice(*np.searchsorted(times, label.span))] = index
    return indices


def _check_header(table: Table) -> None:
    """No column that looks like one of ours is dropped in silence."""
    absent = [column for column in COLUMNS if column not in table.header]
    for name in table.header:
        if name in COLUMNS:
            continue
        stem, _, unit = name.rpartition("_")
        if _ALIASES.get(stem) in absent and unit in _OTHER_UNITS:
            raise InputError(
                f"{table.path} has the column {name}, but labels are in degrees, metres and seconds. "
                f"Convert it, and name it {_ALIASES[stem]}."
            )
        if nearest := difflib.get_close_matches(name, absent, n=1, cutoff=0.8):
            message = f"{table.path}: the column {name} is not used. Did you mean {nearest[0]}?"
            warnings.warn(message, InputWarning, stacklevel=2)


def _example(table: Table, name: str, rows: list[Row], needs_azimuth: bool) -> Example:
    # macOS and other systems spell accented names differently.
    spellings = [name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)]
    path = next(filter(os.path.isfile, (table.path.parent / spelling for spelling in spellings)), None)
    if path is None:
        raise table.error(
            rows[0],
            f"there is no file {name[:200]!r} in {table.path.parent}. "
            "Correct the name, with its extension, or remove the row.",
        )
    labels = [_label(table, row, needs_azimuth) for row in rows]
    if None in labels and any(labels):
        raise table.error(
            rows[labels.index(None)],
            f"a blank azimuth_deg means that {name} holds no source, but another row gives it one. "
            "Fill in the azimuth, or remove the row.",
        )
    distinct = dict.fromkeys(label for label in labels if label)  # a repeated row is not a second source
    return Example(name, path, tuple(distinct), *(_condition(table, rows, column) for column in CONDITIONS))


def _condition(table: Table, rows: list[Row], column: str) -> float | None:
    """A value that describes the whole recording; unknown if it is infinite or its rows disagree."""
    finite = [row for row in rows if table.text(row, column).lower() not in ("inf", "infinity")]
    values = {table.number(row, column) for row in finite} - {None}
    return values.pop() if len(values) == 1 else None


def _label(table: Table, row: Row, needs_azimuth: bool) -> Label | None:
    azimuth, elevation, distance, start, end = (table.number(row, name) for name in LABEL_COLUMNS[:5])
    source, kind = (
        None if (text := table.text(row, name)).lower() in BLANKS else text for name in LABEL_COLUMNS[5:]
    )
    if azimuth is None and elevation is None and distance is None and source is None:
        return None
    rules = [
        (azimuth is not None or (elevation is not None and not needs_azimuth), "azimuth_deg is blank"),
        (abs(azimuth or 0) <= 720, f"azimuth_deg is {azimuth}, far outside 0 to 360"),
        (abs(elevation or 0) <= 90, f"elevation_deg is {elevation}, outside -90 to 90"),
        (distance is None or distance > 0, f"distance_m is {distance}, not above 0"),
        ((start or 0) >= 0, f"start_s is {start}, before the recording begins"),
        (end is None or end > (start or 0), f"end_s is {end}, not after start_s"),
    ]
    for holds, problem in rules:
        if not holds:
            raise table.error(row, f"{problem}. Correct that cell.")
    return Label(None if azimuth is None else azimuth % 360, elevation, distance, start, end, source, kind)
