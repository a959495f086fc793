"""Clean speech at one level, split by speaker, and the rule that says which of its frames count."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from soundbearing.aliases import Floats, Ints
from soundbearing.errors import InputError
from soundbearing.simulation.noise import unit_power
from soundbearing.simulation.sounds import SoundPool

RATE, FRAME, HOP = 16_000, 512, 160
LEVEL = 10 ** (-28 / 20)  # root mean square of every utterance
THRESHOLD = 10 ** (-50 / 20)  # of a frame that counts, before noise is added
FOLDS = 10
LEAST_S = 1.0


@dataclass(frozen=True, eq=False)
class Speech:
    """Utterances end to end.

    Attributes:
        samples: (samples,) float32.
        starts: the first sample of each frame, 10 ms apart, that is loud enough to count.
    """

    samples: Floats
    starts: Ints

    @classmethod
    def of(cls, utterances: Sequence[Floats]) -> Speech:
        samples = np.concatenate([np.zeros(FRAME, np.float32), *map(unit_power, utterances)])
        samples *= np.float32(LEVEL)
        return cls(samples, HOP * np.flatnonzero(loud_frames(samples, HOP)))

    @property
    def seconds(self) -> float:
        return len(self.samples) / RATE

    def frames(self, rng: np.random.Generator, count: int) -> Floats:
        """(count, 512) samples of random loud frames."""
        return sliding_window_view(self.samples, FRAME)[rng.choice(self.starts, count)]

    def excerpt(self, rng: np.random.Generator, length: int, lead: int) -> Floats:
        """(lead + length,) samples with a loud frame right after the `lead`."""
        start = rng.choice(self.starts) - lead
        return self.samples.take(np.arange(start, start + lead + length), mode="wrap")


def loud_frames(samples: Floats, hop: int) -> Floats:
    """Whether each frame of (samples,) clean speech reaches the threshold, under a Hann window."""
    frames = sliding_window_view(samples, FRAME)[::hop]
    weights = np.hanning(FRAME).astype(np.float32) ** 2
    return np.einsum("ij,ij,j->i", frames, frames, weights / weights.sum()) >= THRESHOLD**2


def split_speech(folder: Path, *, fold: int = 0, hours: float = np.inf) -> tuple[Speech, Speech]:
    """The speech of nine tenths of the speakers, and of the tenth in `fold`, up to `hours` in all.

    A lone speaker's recordings are split in time instead.
    """
    pool = SoundPool(folder, RATE)
    speakers = list(pool.groups.values())
    if len(speakers) == 1:
        parts = np.array_split(np.concatenate(_utterances(pool, speakers, hours)), FOLDS)
        held = [parts.pop(fold)]
    else:
        held_speakers = speakers[fold % len(speakers) :: FOLDS]
        others = [files for files in speakers if files not in held_speakers]
        parts = _utterances(pool, others, hours * (1 - 1 / FOLDS))
        held = _utterances(pool, held_speakers, hours / FOLDS)
    split = Speech.of(parts), Speech.of(held)
    if len(split[0].starts) * HOP < LEAST_S * RATE or not len(split[1].starts):
        raise InputError(
            f"{folder} holds too little sound to train and test on. Give some minutes of speech."
        )
    return split


def _utterances(pool: SoundPool, speakers: list[list[Path]], hours: float) -> list[Floats]:
    """One file of each speaker in turn, until there is enough."""
    utterances, room = [np.zeros(FRAME * FOLDS, np.float32)], hours * 3600 * RATE
    for path in (path for turn in zip_longest(*speakers) for path in turn if path):
        if room <= 0:
            break
        utterances.append(pool.read(path))
        room -= len(utterances[-1])
    return utterances
