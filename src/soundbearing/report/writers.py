"""Choosing and making the writer of an output format."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from soundbearing.aliases import PathLike
from soundbearing.audio.folders import AUDIO_SUFFIXES
from soundbearing.errors import InputError, unknown_name
from soundbearing.report.formats.base import Setup, Writer
from soundbearing.report.formats.frames import DcaseWriter, OdasWriter
from soundbearing.report.formats.labels import AudacityWriter, RavenWriter
from soundbearing.report.formats.native import CsvWriter, JsonLinesWriter, JsonWriter, TableWriter

if TYPE_CHECKING:
    from soundbearing.geometry.array import MicArray

FORMATS: dict[str, type[Writer]] = {
    "table": TableWriter,
    "json": JsonWriter,
    "csv": CsvWriter,
    "jsonl": JsonLinesWriter,
    "odas": OdasWriter,
    "dcase": DcaseWriter,
    "audacity": AudacityWriter,
    "raven": RavenWriter,
}
_ENDINGS = {writer.suffix: name for name, writer in FORMATS.items()} | {".ndjson": "jsonl", ".odas": "odas"}


def choose_format(format: str | None, output: PathLike | None = None) -> str:
    """The format that was asked for, else the one that the output's name implies, else "table"."""
    name = "" if output is None else Path(output).name.lower()
    if name.endswith(tuple(AUDIO_SUFFIXES)):  # `-o *.wav` would overwrite the first recording
        raise InputError(f"The output {output} is named like a recording. Give a name such as results.csv.")
    if format is not None:
        if format.lower() not in FORMATS:
            raise unknown_name("format", format, FORMATS)
        return format.lower()
    if endings := [ending for ending in _ENDINGS if name.endswith(ending)]:
        return _ENDINGS[max(endings, key=len)]
    if Path(name).suffix:
        raise InputError(
            f"Cannot tell a format from the name {output}. Add --format, or end it in {', '.join(_ENDINGS)}."
        )
    return "table"


def make_writer(
    format: str,
    file: TextIO,
    *,
    array: MicArray,
    step_s: float = 0.1,
    sample_rate: float = 0,
    name: str | None = None,
    band: tuple[float, float] | None = None,
    live: bool = False,
    started_at: float | None = None,
    several: bool = False,
) -> Writer:
    """A writer of one of FORMATS to an open text file, of which it calls `write`, `flush` and `isatty`.

    Args:
        sample_rate, name: of the recording. With `several`, `Writer.begin` gives them instead.
        band: the frequencies that were searched, in hertz, which label formats show.
        live: flush after every step, and make the table show each detection.
        started_at: the Unix time of time 0, which adds `wall_time` to jsonl rows.
        several: the output holds several recordings, and says which one each row is from.
    """
    kind = FORMATS[choose_format(format)]
    if several and not kind.takes_several:
        raise InputError(
            f"The {format} format holds one recording. Give -o FOLDER to write one file for each recording."
        )
    writer = kind(file, Setup(array, step_s, band, several, live))
    writer.begin(name, sample_rate)
    writer.started_at = started_at
    return writer
