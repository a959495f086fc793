"""Flags that several commands share, and what they build. Defaults belong to each command's signature."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from soundbearing.errors import InputError

if TYPE_CHECKING:
    from soundbearing.geometry.array import MicArray
    from soundbearing.locator import Locator

STEP_S = 0.1
SOUND_SPEED = 343.0

Array = Annotated[
    str,
    Option(
        "--array",
        "-a",
        metavar="ARRAY",
        help="A preset (see `soundbearing arrays`), circle:MICS:RADIUS, line:MICS:SPACING or an array file.",
    ),
]
Channels = Annotated[
    str | None,
    Option("--channels", metavar="LIST", help="The channel of each microphone, from 0: 1,2,3,4 or 1-4."),
]
Unit = Annotated[
    str | None, Option("--unit", metavar="UNIT", help="Of the array's coordinates: m (default), cm, mm, in.")
]
Rotate = Annotated[float, Option("--rotate", metavar="DEGREES", help="Add this much to every azimuth.")]
Method = Annotated[
    str | None, Option("--method", metavar="NAME", help="neural (default), srp-phat, music or norm-music.")
]
Model = Annotated[Path | None, Option("--model", metavar="FILE", help="An ONNX model that you trained.")]
Sources = Annotated[
    int | None, Option("--sources", metavar="N", help="How many sources there are. Counted if left out.")
]
Target = Annotated[str, Option("--target", metavar="KIND", help="Find `any` sound, or only `speech`.")]
Band = Annotated[
    tuple[float, float] | None,
    Option("--band", metavar="LOW HIGH", help="Use only these frequencies, in Hz."),
]
Step = Annotated[float, Option("--step", metavar="SECONDS", help="Time between detections.")]
SoundSpeed = Annotated[float, Option("--sound-speed", metavar="M/S", help="About 1500 in water.")]
Format = Annotated[
    str | None,
    Option(
        "--format",
        "-f",
        metavar="FORMAT",
        help="table, json, csv, jsonl, odas, dcase, audacity or raven. By default -o's extension chooses.",
    ),
]
Output = Annotated[
    Path | None, Option("--output", "-o", metavar="PATH", help="Write here instead of to standard output.")
]
MonoFiles = Annotated[
    bool, Option("--mono-files", help="The files are one recording: one per microphone, in order.")
]
Plot = Annotated[Path | None, Option("--plot", metavar="FILE", help="Draw a picture: .png, .svg or .pdf.")]
View = Annotated[bool, Option("--view", help="Show the result in a browser.")]
Host = Annotated[str, Option("--host", metavar="ADDRESS", help="Where --view serves its page.")]
Port = Annotated[
    int | None, Option("--port", metavar="PORT", help="Of the page: 8750 unless taken; 0 picks a free one.")
]
Connect = Annotated[
    str | None, Option("--connect", metavar="HOST:PORT", help="Send tracks to a viewer, as ODAS does.")
]
Jobs = Annotated[int, Option("--jobs", "-j", metavar="N", help="Processes to use; -1 for one per core.")]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]


def parse_channels(text: str | None) -> list[int] | None:
    """The channels in a list such as "1,2,3,4", "1 2 3 4", "1-4" or "0,2,7-4"."""
    if text is None:
        return None
    channels: list[int] = []
    for part in re.split(r"[,;\s]+", re.sub(r"\s*-\s*", "-", text).strip(" ,[]()")):
        if not (match := re.fullmatch(r"(\d{1,4})(?:-(\d{1,4}))?", part)):
            raise InputError(
                f"Cannot read --channels {text!r}. List channel numbers from 0, such as 1,2,3,4 or 1-4."
            )
        first, last = int(match[1]), int(match[2] or match[1])
        direction = 1 if last >= first else -1
        channels += range(first, last + direction, direction)
    return channels


def load_array(
    array: str | Path, *, channels: str | None = None, unit: str | None = None, rotate: float = 0.0
) -> MicArray:
    """The array that --array, --channels, --unit and --rotate describe."""
    from soundbearing.geometry.array import MicArray

    return MicArray.load(array, channels=parse_channels(channels), unit=unit, rotate_deg=rotate)


def build_locator(
    array: str | Path,
    *,
    channels: str | None = None,
    unit: str | None = None,
    rotate: float = 0.0,
    method: str | None = None,
    model: Path | None = None,
    sources: int | None = None,
    target: str = "any",
    band: tuple[float, float] | None = None,
    step: float = STEP_S,
    sound_speed: float = SOUND_SPEED,
) -> Locator:
    """The locator that the shared flags describe."""
    from soundbearing.locator import Locator

    microphones = load_array(array, channels=channels, unit=unit, rotate=rotate)
    return Locator(
        microphones,
        method,
        model=model,
        sources=sources,
        target=target,
        band=band,
        step=step,
        sound_speed=sound_speed,
    )


def one_recording(audio: list[Path], mono_files: bool) -> Path | list[Path]:
    """What `open_audio` takes. With --mono-files, a folder stands for its files, mic2 before mic10."""
    from soundbearing.audio.folders import microphone_files

    if not mono_files:
        if len(audio) > 1:
            raise InputError("Give one recording, or add --mono-files if these are its microphones' files.")
        return audio[0]
    return audio if len(audio) > 1 or not audio[0].is_dir() else microphone_files(audio[0])
