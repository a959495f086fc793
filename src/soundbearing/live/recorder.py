"""`--record`: keeping the audio of a live run."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import soundfile

from soundbearing.aliases import Floats, PathLike
from soundbearing.audio.reading import MAX_FLAC_CHANNELS
from soundbearing.errors import InputError
from soundbearing.live.console import say
from soundbearing.outputs import check_output

if TYPE_CHECKING:
    from soundbearing.live.capture import Capture

MAX_WAV_BYTES = 4_000_000_000  # under the format's 4 GiB
SILENCE_SAMPLES = 1 << 16


class Recorder:
    """Writes every channel as it comes. A WAV file that is full is continued in NAME-2.wav, and so on."""

    def __init__(self, path: PathLike, capture: Capture) -> None:
        self._path = path = check_output(path)
        self._capture = capture
        self._file: soundfile.SoundFile | None = None
        self._room = 0  # samples that still fit in the file
        self._format = path.suffix[1:].upper()
        if self._format not in ("WAV", "FLAC"):
            raise InputError(f"Cannot record to {path}. End the name in .wav or .flac.")
        fits_flac = capture.channels <= MAX_FLAC_CHANNELS and capture.subtype in ("PCM_16", "PCM_24")
        if self._format == "FLAC" and not fits_flac:
            raise InputError(
                f"FLAC holds at most {MAX_FLAC_CHANNELS} channels of 16 or 24 bits. Record to a .wav file."
            )
        if not os.access(path.parent, os.W_OK):
            raise InputError(f"Cannot write in the folder of {path}. Choose another place.")
        if _holds_data(path):
            raise InputError(f"{path} exists, and a recording cannot be made again. Choose another name.")

    def write(self, samples: Floats) -> None:
        with self._explaining():
            while len(samples):
                if self._file is None or not self._room:
                    self._file = self._next_file()
                part, samples = samples[: self._room], samples[self._room :]
                self._file.write(part)
                self._room -= len(part)

    def skip(self, samples: int) -> None:
        """Write silence for lost audio, so that times in the file match those reported."""
        for done in range(0, samples, SILENCE_SAMPLES):
            self.write(np.zeros((min(SILENCE_SAMPLES, samples - done), self._capture.channels), np.int16))

    def close(self) -> None:
        if self._file is not None:
            with self._explaining():
                self._file.close()

    def _next_file(self) -> soundfile.SoundFile:
        path, capture = self._path, self._capture
        if self._file is not None:
            self._file.close()
            parts = (self._path.with_stem(f"{self._path.stem}-{number}") for number in count(2))
            path = next(part for part in parts if not _holds_data(part))
            say(f"The recording continues in {path}.")
        width = {"PCM_16": 2, "PCM_24": 3}.get(capture.subtype, 4)
        self._room = MAX_WAV_BYTES // (width * capture.channels) if self._format == "WAV" else 1 << 62
        rate = round(capture.sample_rate)
        return soundfile.SoundFile(path, "w", rate, capture.channels, capture.subtype, format=self._format)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (soundfile.SoundFileError, AssertionError) as error:  # soundfile asserts on a short write
            raise InputError(
                f"Cannot write the recording {self._path}. Check the free space and the permissions there."
            ) from error


def _holds_data(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0
