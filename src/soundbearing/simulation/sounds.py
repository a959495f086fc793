"""What sources say: excerpts from a folder of audio, or synthetic sounds."""

import re
import warnings
from collections import OrderedDict
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr

from soundbearing.aliases import Floats, PathLike
from soundbearing.audio.folders import audio_files
from soundbearing.errors import InputError, InputWarning, unknown_name
from soundbearing.simulation.noise import unit_power

LONGEST_CLIP_S = 60  # a longer file is read a piece at a time
FRAME_S = 0.02
ACTIVE_WITHIN_DB = 30.0  # of the loudest frame
ATTEMPTS = 20


class SoundPool:
    """The audio under a folder, read on demand as mono at one sample rate.

    Files are grouped by speaker or class: by speaker in JVS and LibriSpeech, otherwise by the folder that
    holds them, which covers TIMIT. A file at the top is a group of its own.

    Args:
        cache_mb: the most decoded audio to keep.
        groups: use only these.

    Attributes:
        groups: the files of each group, in a fixed order.
    """

    def __init__(
        self,
        folder: PathLike,
        sample_rate: int = 16_000,
        *,
        cache_mb: float = 256,
        groups: Iterable[str] | None = None,
    ) -> None:
        self.folder, self.sample_rate, self.cache_mb = Path(folder), sample_rate, cache_mb
        if not self.folder.is_dir():
            raise InputError(f"{folder} is not a folder. Give a folder of audio files.")
        self.groups: dict[str, list[Path]] = {}
        for path in audio_files(self.folder):
            self.groups.setdefault(_group_of(path.relative_to(self.folder)), []).append(path)
        if groups is not None:
            self.groups = {name: self._files_of(name) for name in groups}
        if not self.groups:
            raise InputError(
                f"{folder} holds no audio files. Give a folder of WAV, FLAC, Ogg or SPHERE files."
            )
        self._names = list(self.groups)
        self._cache: OrderedDict[Path, Floats] = OrderedDict()
        self._cached_bytes = 0

    @property
    def files(self) -> list[Path]:
        return [path for paths in self.groups.values() for path in paths]

    def draw(self, rng: np.random.Generator, length: int, group: str | None = None) -> Floats:
        """(length,) float32 of mean power 1, from one group: `group`, or any with equal chance.

        The excerpt starts at a random place and is never all pause. Short files are joined by brief gaps.
        A file that cannot be read is left out, with a warning.
        """
        for _ in range(ATTEMPTS):
            files = self._files_of(self.pick_group(rng) if group is None else group)
            excerpt, filled, power = np.zeros(length, np.float32), 0, 0.0
            while filled < length:
                clip = self._clip(files[rng.integers(len(files))], rng)
                start = int(rng.integers(max(len(clip) - length, 0) + 1))
                piece = clip[start : start + length - filled]
                excerpt[filled : filled + len(piece)] = piece
                filled += len(piece) + int(rng.uniform(0.05, 0.25) * self.sample_rate)
                power += float(piece @ piece) / length
            if power > 0.02:  # clips have unit power
                break
        if not power:
            raise InputError(
                f"The audio in {self.folder} is silent or unreadable, such as {files[0]}. Replace it."
            )
        return unit_power(excerpt)

    def pick_group(self, rng: np.random.Generator, avoid: Collection[str] = ()) -> str:
        """Any group with equal chance, and none of `avoid` if there is another."""
        spare = sum(name in self.groups for name in avoid) < len(self.groups)
        while (name := self._names[rng.integers(len(self._names))]) in avoid and spare:
            pass
        return name

    def read(self, path: Path) -> Floats:
        """One whole file, as (samples,) float32 at the pool's rate."""
        return self._decode(path, None)[0]

    def _files_of(self, group: str) -> list[Path]:
        if group not in self.groups:
            raise unknown_name("speaker or class", group, self.groups)
        return self.groups[group]

    def _clip(self, path: Path, rng: np.random.Generator) -> Floats:
        """A file, or a piece of a long one, at unit power and without the silence at its ends."""
        place = rng.random()  # drawn in any case, so that the cache changes no later draw
        if path in self._cache:
            self._cache.move_to_end(path)
            return self._cache[path]
        try:
            clip, whole = self._decode(path, place)
        except InputError as error:
            warnings.warn(f"{error} It is left out.", InputWarning, stacklevel=2)
            clip, whole = np.zeros(0, np.float32), True
        frame = round(FRAME_S * self.sample_rate)
        active = np.flatnonzero(active_frames(clip, frame, within_db=40))
        clip = unit_power(clip[active[0] * frame : (active[-1] + 1) * frame] if len(active) else clip[:0])
        if whole:
            self._cache[path] = clip
            self._cached_bytes += clip.nbytes
            while self._cached_bytes > self.cache_mb * 1e6:
                self._cached_bytes -= self._cache.popitem(last=False)[1].nbytes
        return clip

    def _decode(self, path: Path, place: float | None) -> tuple[Floats, bool]:
        """The first channel of a file, or of its piece at `place` (0 to 1), and whether that is all of it."""
        try:
            with soundfile.SoundFile(path) as file:
                rate = file.samplerate
                spare = 0 if place is None else max(file.frames - LONGEST_CLIP_S * rate, 0)
                file.seek(int((place or 0) * spare))
                samples = file.read(file.frames - spare, dtype="float32", always_2d=True)
        except (soundfile.SoundFileError, OSError) as error:
            raise InputError(f"Cannot read {path} as audio ({error}).") from error
        mono = np.nan_to_num(samples[:, 0], posinf=0, neginf=0)
        if len(mono):
            mono -= mono.mean()
        return mono if rate == self.sample_rate else soxr.resample(mono, rate, self.sample_rate), not spare

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_cache": OrderedDict(), "_cached_bytes": 0}


def active_frames(signal: Floats, frame: int, *, within_db: float = ACTIVE_WITHIN_DB) -> Floats:
    """Whether each `frame` samples of a (samples,) signal are within `within_db` of the loudest frame."""
    frames = np.pad(signal, (0, -len(signal) % frame)).reshape(-1, frame)
    power = np.einsum("ij,ij->i", frames, frames)
    return power > power.max(initial=0) * 10 ** (-within_db / 10)


def _group_of(relative: Path) -> str:
    for part in relative.parts[:-1]:
        if re.fullmatch(r"jvs\d{3}", part):
            return part
    chapter = re.fullmatch(r"(\d+)-(\d+)-\d+", relative.stem)
    if chapter and relative.parts[-3:-1] == chapter.groups():
        return chapter[1]
    return relative.parent.as_posix() if len(relative.parts) > 1 else relative.name
