"""Finding the sources of a recording and extracting each one's sound."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from soundbearing.aliases import Floats, PathLike
from soundbearing.audio.reading import Audio, Recording, open_audio
from soundbearing.errors import InputWarning
from soundbearing.extraction.separation import Separator
from soundbearing.geometry.array import MicArray
from soundbearing.locator import Locator
from soundbearing.outputs import make_folder, replacing
from soundbearing.report.feeding import feed
from soundbearing.results import Source

MAX_SOURCES = 32  # each one is as long as the recording
MAX_WAV_SAMPLES = 1_000_000_000  # a WAV file holds under 4 GiB


class Extraction(NamedTuple):
    sources: list[Source]
    samples: Floats  # (samples, sources), float32
    sample_rate: float


def extract(
    audio: Audio, array: MicArray | PathLike, *, sample_rate: float | None = None, **options: Any
) -> Extraction:
    """The sound of each source, as the first microphone would hear it alone. `options` go to `Locator`."""
    recording = open_audio(audio, sample_rate)
    sources, blocks = _separate(Locator(MicArray.load(array), **options), recording, lambda seconds: None)
    samples = np.concatenate(list(blocks)) if sources else np.zeros((recording.frames, 0), np.float32)
    return Extraction(sources, samples, recording.sample_rate)


def extract_to_folder(
    locator: Locator,
    recording: Recording,
    folder: PathLike,
    stem: str,
    *,
    inputs: Iterable[object] = (),
    advance: Callable[[float], None] = lambda seconds: None,
) -> dict[Path, Source]:
    """Write STEM-source1.wav and so on, with flat memory. All of them appear, whole, or none does.

    Args:
        inputs: files that must not be overwritten.
        advance: is told of progress, in seconds of audio: twice the duration in all.
    """
    import soundfile

    folder, inputs = make_folder(folder), list(inputs)
    sources, blocks = _separate(locator, recording, advance)
    *paths, following = (folder / f"{stem}-source{number + 1}.wav" for number in range(len(sources) + 1))
    kind = "WAV" if recording.frames <= MAX_WAV_SAMPLES else "RF64"
    with ExitStack() as renames, ExitStack() as opened:
        scratches = [renames.enter_context(replacing(path, inputs)) for path in paths]
        try:
            layout = {"samplerate": round(recording.sample_rate), "channels": 1, "subtype": "FLOAT"}
            files = [
                opened.enter_context(soundfile.SoundFile(scratch, "w", format=kind, **layout))
                for scratch in scratches
            ]
            for block in blocks if sources else ():
                for file, samples in zip(files, block.T, strict=True):
                    file.write(samples)
                advance(len(block) / recording.sample_rate)
        except (soundfile.LibsndfileError, AssertionError) as error:  # the second is its short write
            raise OSError(f"Cannot write audio in {folder}. Is the disk full?") from error
    if following.exists():
        message = f"{following} and any later ones are left from an earlier run."
        warnings.warn(message, InputWarning, stacklevel=2)
    return dict(zip(paths, sources, strict=True))


def _separate(
    locator: Locator, recording: Recording, advance: Callable[[float], None]
) -> tuple[list[Source], Iterator[Floats]]:
    separator = Separator(recording, locator.array, locator.sound_speed)
    result = feed(locator, recording, [separator], advance)
    sources = result.sources
    if len(sources) > MAX_SOURCES:
        message = f"{recording.name} has {len(sources)} sources; the {MAX_SOURCES} strongest are extracted."
        warnings.warn(message, InputWarning, stacklevel=3)
    sources = sources[:MAX_SOURCES]
    return sources, separator.blocks(sources, result.left_out)
