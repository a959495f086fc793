"""Labelled frames to learn from: echo-free, from room responses, or from recordings."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np
from scipy import fft

from soundbearing.aliases import Complexes, Floats, Ints
from soundbearing.audio.stft import Framing
from soundbearing.geometry.directions import SOUND_SPEED, distances
from soundbearing.simulation.rooms import convolve
from soundbearing.training.papers import kernels
from soundbearing.training.papers.arc import Arc
from soundbearing.training.papers.speech import FRAME, LEVEL, RATE, Speech, loud_frames

NO_SOURCE = -1  # the class of a frame of noise alone
WINDOW_SIDES = {"hann": 0.5, "hamming": 0.23 / 0.54}
NOISE_FRAMES = 8192
EXCERPT_S = 1.5
MAX_BANK_BYTES = 1.5e9


class Frames(NamedTuple):
    spectra: Complexes  # (frames, mics, bins)
    classes: Ints  # (frames,)


class FrameSource(Protocol):
    def draw(self, rng: np.random.Generator, count: int) -> Frames:
        """Random frames, which the caller may change."""


@dataclass(frozen=True, eq=False)
class FreeField:
    """A talker anywhere on the arc, without echoes.

    Attributes:
        centred: whether the talker stands only at the middle of each class.
    """

    speech: Speech
    positions: Floats
    arc: Arc
    framing: Framing
    distance_m: tuple[float, float]
    centred: bool = False

    def draw(self, rng: np.random.Generator, count: int) -> Frames:
        directions = self.arc.draw(rng, count)
        classes = self.arc.classify(directions)
        ranges = rng.uniform(*self.distance_m, (count, 1))
        paths = distances(
            ranges * (self.arc.directions[classes] if self.centred else directions), self.positions
        )
        spectra = kernels.delayed_spectra(
            fft.rfft(self.speech.frames(rng, count), norm="forward"),
            (paths - ranges) / SOUND_SPEED * RATE,
            ranges / paths,
            np.float32(WINDOW_SIDES[self.framing.window]),
        )
        return Frames(spectra, classes)


@dataclass(frozen=True, eq=False)
class Bank:
    """Frames that were made once, of which `rows` are drawn from."""

    frames: Frames
    rows: Ints

    @classmethod
    def of(cls, parts: Iterable[Frames], limit: int) -> Bank:
        """The first `limit` frames of one or more parts."""
        filled = 0
        for part in parts:
            if not filled:  # memory is taken only as it is filled
                whole = Frames(np.empty((limit, *part.spectra.shape[1:]), np.complex64), np.empty(limit, int))
            count = min(len(part.classes), limit - filled)
            whole.spectra[filled : filled + count] = part.spectra[:count]
            whole.classes[filled : filled + count] = part.classes[:count]
            if (filled := filled + count) == limit:
                break
        return cls(Frames(whole.spectra[:filled], whole.classes[:filled]), np.arange(filled))

    def split(self, rng: np.random.Generator, share: float) -> tuple[Bank, Bank]:
        """A random `share` of the frames, and the rest."""
        first, rest = np.split(rng.permutation(self.rows), [round(share * len(self.rows))])
        return Bank(self.frames, first), Bank(self.frames, rest)

    def draw(self, rng: np.random.Generator, count: int) -> Frames:
        rows = rng.choice(self.rows, count, replace=count > len(self.rows))
        return Frames(self.frames.spectra[rows], self.frames.classes[rows])


@dataclass(frozen=True, eq=False)
class Noisy:
    """Another source's frames, with independent white noise at each microphone.

    Attributes:
        snr_db: the ratios to draw from, of the speech's mean power to the noise's.
        gain_db: each frame is made louder or softer by up to this much.
        blank_share: of frames that hold noise alone.
        seed: of the noise, which a test must not share with training.
    """

    source: FrameSource
    framing: Framing
    snr_db: tuple[float, ...]
    gain_db: float = 0.0
    blank_share: float = 0.0
    seed: int = 0

    def draw(self, rng: np.random.Generator, count: int) -> Frames:
        spectra, classes = self.source.draw(rng, count)
        gains = 10 ** (rng.uniform(-self.gain_db, self.gain_db, count) / 20)
        levels = gains * LEVEL * 10 ** (-rng.choice(self.snr_db, count) / 20)
        blank = rng.random(count) < self.blank_share
        gains[blank], classes[blank] = 0, NO_SOURCE
        levels[blank] = LEVEL * 10 ** rng.uniform(-2, 0, blank.sum())
        rows = rng.integers(NOISE_FRAMES, size=spectra.shape[:2])
        kernels.mix_noise(spectra, gains, _noise_spectra(self.framing, self.seed), rows, levels)
        return Frames(spectra, classes)


def bank_limit(mics: int, framing: Framing) -> int:
    """The most frames that a bank for `train` holds."""
    return int(MAX_BANK_BYTES / (8 * mics * len(framing.frequencies)))


def heard_through(
    responses: Iterable[tuple[Floats, int]], speech: Speech, framing: Framing, rng: np.random.Generator
) -> Iterator[Frames]:
    """For each (taps, mics) response and its class, the loud frames of an excerpt that is played through it.

    Responses are scaled so that the reverberant speech has the level of the clean.
    """
    hop, length = round(framing.hop_s * RATE), round(EXCERPT_S * RATE)
    for response, label in responses:
        envelope = np.abs(response).max(axis=1)
        direct = int(np.argmax(envelope >= envelope.max() / 2))
        dry = speech.excerpt(rng, length, lead=len(response))  # the lead fills the room with sound
        wet = convolve(dry, response)[len(response) + direct :][:length]
        dry = dry[len(response) :]
        wet *= np.float32(math.sqrt(np.mean(dry**2) / np.mean(wet**2)))
        starts = hop * np.flatnonzero(loud_frames(dry, hop))
        yield Frames(framing.spectra_at(wet.T, starts, RATE), np.full(len(starts), label))


@cache
def _noise_spectra(framing: Framing, seed: int) -> Complexes:
    noise = np.random.default_rng(seed).standard_normal((1, NOISE_FRAMES * FRAME), np.float32)
    return framing.spectra_at(noise, FRAME * np.arange(NOISE_FRAMES), RATE)[:, 0]
