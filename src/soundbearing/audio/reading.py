"""Recordings, from a file, from one file per microphone or from memory, read in blocks."""

import io
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from soundbearing.aliases import Floats, PathLike
from soundbearing.audio.samples import (
    MAX_CHANNELS,
    checked_layout,
    checked_sample_rate,
    scaled,
    without_damage,
)
from soundbearing.audio.unfinished import Tail, find_unfinished
from soundbearing.errors import InputError, InputWarning

if TYPE_CHECKING:
    from soundfile import SoundFile

Audio = PathLike | Sequence[PathLike] | Floats
BLOCK_FRAMES = 1 << 16
FLAC_FRAMES = 4096  # the usual length of its coded blocks
MAX_FLAC_CHANNELS = 8
MAX_SKIPPED_FRAMES = 32 * FLAC_FRAMES
PLAIN_SUBTYPES = {"PCM_S8", "PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"}


class Recording(ABC):
    """Audio that can be read any number of times. It holds no open file.

    Attributes:
        frames: samples per channel. A damaged FLAC file may yield fewer, with a warning.
    """

    name: str
    sample_rate: float
    channels: int
    frames: int

    @property
    def duration_s(self) -> float:
        return self.frames / self.sample_rate

    def blocks(self, size: int = BLOCK_FRAMES) -> Iterator[Floats]:
        """(samples, channels) float32 blocks of `size` samples; the last may be shorter."""
        damaged = total = 0
        for block in self._decoded(size):
            samples, count = without_damage(block)
            damaged, total = damaged + count, total + block.size
            yield samples
        if damaged == total:
            raise InputError(f"{self.name} holds no usable samples. Check the recorder, or record it again.")
        if damaged:
            _warn(f"{self.name} has {damaged} NaN or infinite sample{'s' * (damaged > 1)}, read as silence.")

    def read(self) -> Floats:
        """All of it, (samples, channels) float32."""
        return np.concatenate(list(self.blocks()))

    @abstractmethod
    def _decoded(self, size: int) -> Iterator[Floats]:
        """Blocks that may still hold NaN."""


def open_audio(audio: Audio | Recording, sample_rate: float | None = None) -> Recording:
    """A recording from a path, a sequence of mono files in microphone order, or (samples, channels) numbers.

    `sample_rate` is needed for numbers. Given with a file, it must agree with the file's own.
    """
    if isinstance(audio, Recording):
        recording = audio
    elif isinstance(audio, str | os.PathLike):
        recording = _File(Path(audio))
    elif isinstance(audio, Sequence) and audio and all(isinstance(part, str | os.PathLike) for part in audio):
        recording = _MonoFiles([Path(part) for part in audio])
    else:
        recording = _Memory(audio, sample_rate)
    if sample_rate is not None and sample_rate != recording.sample_rate:
        raise InputError(
            f"{recording.name} is sampled at {recording.sample_rate} Hz, not {sample_rate}. "
            "Leave out the sample rate: a file states its own."
        )
    if recording.frames == 0:
        raise InputError(f"{recording.name} is empty: it holds no samples. Record it again.")
    return recording


class _Memory(Recording):
    def __init__(self, samples: Any, sample_rate: float | None) -> None:
        self._samples = checked_layout(samples)
        self.name = "The audio"
        self.sample_rate = checked_sample_rate(sample_rate)
        self.frames, self.channels = self._samples.shape

    def _decoded(self, size: int) -> Iterator[Floats]:
        for start in range(0, self.frames, size):
            yield scaled(self._samples[start : start + size])


class _File(Recording):
    def __init__(self, path: Path) -> None:
        self._path, self.name = path, str(path)
        with _opened(path) as (sound, problem):
            self.sample_rate = checked_sample_rate(sound.samplerate, self.name)
            self.channels, self.frames = sound.channels, sound.frames
            if self.channels > MAX_CHANNELS:
                raise InputError(
                    f"{path} has {self.channels} channels; the limit is {MAX_CHANNELS}. Keep fewer."
                )
            if self.frames >= 1 << 62:  # written to a pipe, or never closed
                self.frames = sum(map(len, _sound_blocks(sound, BLOCK_FRAMES)))
        if problem and self.frames:
            _warn(f"{path} {problem}; the {self.duration_s:.2f} s that it holds are used.")

    def _decoded(self, size: int) -> Iterator[Floats]:
        return _in_blocks_of(size, self._pieces(size))

    def _pieces(self, size: int) -> Iterator[Floats]:
        """What can be decoded. A damaged stretch of FLAC becomes silence, so that later times hold."""
        done = lost = skipped = 0
        while done + skipped < self.frames and skipped <= MAX_SKIPPED_FRAMES:
            with _opened(self._path) as (sound, _):
                for block in _sound_blocks(sound, size, done + skipped):
                    if skipped:
                        yield np.zeros((skipped, self.channels), np.float32)
                    done, lost, skipped = done + skipped + len(block), lost + skipped, 0
                    yield block
                if sound.format == "MP3":  # its stated length may be a guess
                    return
                if sound.format != "FLAC":
                    break
            skipped += FLAC_FRAMES
        if lost:
            _warn(f"{self.name} is damaged; {lost / self.sample_rate:.2f} s of it are read as silence.")
        if 0 < done < self.frames:
            _warn(
                f"{self.name} is damaged or cut short; only the first {done / self.sample_rate:.2f} s "
                f"of {self.duration_s:.2f} s are used."
            )


class _MonoFiles(Recording):
    def __init__(self, paths: list[Path]) -> None:
        if len(paths) > MAX_CHANNELS:
            raise InputError(
                f"{len(paths)} files are over the limit of {MAX_CHANNELS}. Give one per microphone."
            )
        self._parts = [open_audio(path) for path in paths]
        first = self._parts[0]
        for index, (path, part) in enumerate(zip(paths, self._parts, strict=True)):
            if part.channels != 1:
                raise InputError(
                    f"{path} has {part.channels} channels. Files that form one recording (--mono-files, "
                    "or a list in Python) must each be mono: give this one on its own."
                )
            if part.sample_rate != first.sample_rate:
                raise InputError(
                    f"{path} is sampled at {part.sample_rate} Hz but {first.name} at {first.sample_rate} Hz. "
                    "The microphones must be recorded together, on one clock."
                )
            if any(path.samefile(other) for other in paths[:index]):
                raise InputError(f"{path} is given twice. Give each microphone's file once.")
        self.name = f"{first.name} (+{len(paths) - 1} more)" if len(paths) > 1 else first.name
        self.sample_rate, self.channels = first.sample_rate, len(paths)
        shortest = min(self._parts, key=lambda part: part.frames)
        self.frames = shortest.frames
        if any(part.frames != self.frames for part in self._parts):
            _warn(
                f"The files differ in length, so all are cut to the {self.duration_s:.2f} s of "
                f"{shortest.name}. Directions are right only if they start on the same sample."
            )

    def _decoded(self, size: int) -> Iterator[Floats]:
        readers = [part._decoded(size) for part in self._parts]
        while True:  # not zip(): every file must reach its end, where it reports damage
            blocks = [next(reader, np.zeros((0, 1))) for reader in readers]
            if not (length := min(map(len, blocks))):
                return
            yield np.hstack([block[:length] for block in blocks])


@contextmanager
def _opened(path: Path) -> Iterator[tuple["SoundFile", str | None]]:
    """An open decoder, and what is wrong with the file's header, if anything."""
    import soundfile  # late: samples in memory need no decoder

    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give an audio file.")
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a pipe or device. Save it to a file, or use `listen --stdin`.")
        with path.open("rb", buffering=0) as file:
            if not file.read(1):
                raise InputError(f"{path} is empty: it has 0 bytes. Record or copy it again.")
            sound, problem = _decoder(file)
            with sound:
                yield sound, problem
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"Cannot read {path} as audio: {error.error_string.rstrip('.') or 'it is damaged'}. Use a WAV, "
            "FLAC, AIFF, CAF or Ogg file; raw PCM goes to `listen --stdin`."
        ) from error


def _decoder(file: BinaryIO) -> tuple["SoundFile", str | None]:
    from soundfile import SoundFile

    if unfinished := find_unfinished(file):
        with SoundFile(io.BytesIO(unfinished.header)) as header:
            if header.subtype in PLAIN_SUBTYPES:
                usual = "BIG" if unfinished.big_endian else "LITTLE"
                endian = usual if header.endian == "FILE" else header.endian
                tail = Tail(file, unfinished.start)
                layout = (header.samplerate, header.channels, header.subtype, endian)
                return SoundFile(tail, "r", *layout, "RAW"), unfinished.problem
    file.seek(0)
    # A descriptor of its own, since the decoder closes it even when it fails to open
    return SoundFile(os.dup(file.fileno())), unfinished.problem if unfinished else None


def _sound_blocks(sound: "SoundFile", size: int, start: int = 0) -> Iterator[Floats]:
    """Blocks from `start` up to the end, or up to the first damage."""
    from soundfile import LibsndfileError

    try:
        if start:
            sound.seek(start)
    except LibsndfileError:
        return
    compressed = sound.format in ("FLAC", "OGG", "MP3")
    while True:
        if not compressed:  # NumPy scales 16-bit samples faster than the decoder does
            block = scaled(sound.read(size, "int16" if sound.subtype == "PCM_16" else "float32", True))
        else:
            block = np.full((min(size, sound.frames), sound.channels), np.nan, np.float32)
            try:
                block = sound.read(out=block)
            except LibsndfileError:  # what it decoded before failing is sound
                if decoded := np.count_nonzero(~np.isnan(block[:, -1])):
                    yield block[:decoded]
                return
        if not len(block):
            return
        yield block


def _in_blocks_of(size: int, pieces: Iterator[Floats]) -> Iterator[Floats]:
    rest = None
    for piece in pieces:
        rest = piece if rest is None or not len(rest) else np.concatenate([rest, piece])
        while len(rest) >= size:
            yield rest[:size]
            rest = rest[size:]
    if rest is not None and len(rest):
        yield rest


def _warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=3)
