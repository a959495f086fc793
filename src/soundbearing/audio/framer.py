"""Cuts blocks of any size into ticks of spectra, which do not depend on where the blocks ended."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from soundbearing.aliases import Complexes, Floats
from soundbearing.audio.stft import Framing

KEPT_S = 0.5  # of the past, so that the framing can change to one with longer frames


class Ticks(NamedTuple):
    """Consecutive ticks."""

    first: int  # index of the first, from the start of the audio
    spectra: Complexes  # (ticks, frames, channels, bins); zero where samples are missing or constant
    powers: Floats  # (ticks, channels), variance of the samples


class Framer:
    """Buffers audio and gives its ticks.

    Each tick has the same number of frames, evenly spaced. Frames at the ends of the audio are moved
    inside it, because padding would sound like a click on every channel at once. NaN marks a missing sample.
    """

    def __init__(self, framing: Framing, sample_rate: float, tick_s: float) -> None:
        self.framing = framing
        self.sample_rate = sample_rate
        self.tick_s = tick_s
        self.received = 0  # samples so far
        self.tick = 0  # the next to give
        self._pieces: list[Floats] = []  # each (channels, samples); the last ends at `received`

    @property
    def frame_length(self) -> int:
        return self.framing.frame_length(self.sample_rate)

    @property
    def frames_per_tick(self) -> int:
        return max(1, round(self.tick_s / self.framing.hop_s))

    @property
    def _hop(self) -> float:
        return self.tick_s * self.sample_rate / self.frames_per_tick

    def add(self, signals: Floats) -> None:
        """Appends (channels, samples) float32 audio, and keeps the array."""
        self._pieces.append(signals)
        self.received += signals.shape[1]

    def jump(self, ticks: int) -> None:
        """Moves the clock forward without giving those ticks. For use inside a run of missing samples."""
        self.tick += ticks
        self.received += round(ticks * self.tick_s * self.sample_rate)

    def ready(self, *, ended: bool = False) -> int:
        """How many ticks can be given now. Once the audio has ended, a partial one counts."""
        if self.received < self.frame_length:
            return 0
        tick_length = self.tick_s * self.sample_rate
        if ended:
            return max(0, math.ceil((self.received - self._hop / 2) / tick_length) - self.tick)
        overhang = max(0, self.frame_length - self._hop) / 2 + 1
        return max(0, int((self.received - overhang) / tick_length) - self.tick)

    def peek(self, count: int) -> Ticks:
        """The next `count` ticks, which must be ready."""
        if len(self._pieces) > 1:
            self._pieces = [np.concatenate(self._pieces, axis=1)]
        signals = self._pieces[0]
        origin = self.received - signals.shape[1]
        frames, length = self.frames_per_tick, self.frame_length
        centres = (np.arange(self.tick * frames, (self.tick + count) * frames) + 0.5) * self._hop
        starts = np.rint(centres - length / 2).astype(int)
        starts = np.minimum(np.maximum(starts, 0), self.received - length)
        with np.errstate(invalid="ignore"):
            spectra = self.framing.spectra_at(signals, starts - origin, self.sample_rate)
        spectra[centres > self.received] = 0
        spectra[np.isnan(spectra[..., 0])] = 0
        spectra = spectra.reshape(count, frames, *spectra.shape[1:])
        powers = self._powers(signals, origin, count)
        spectra.transpose(0, 2, 1, 3)[powers == 0] = 0  # a constant leaves only rounding noise
        return Ticks(self.tick, spectra, powers)

    def advance(self, count: int) -> None:
        """Moves past ticks that `peek` gave."""
        self.tick += count
        needed = (self.tick * self.tick_s - KEPT_S) * self.sample_rate - self.frame_length
        self._pieces = [self._pieces[0][:, min(-1, int(needed) - self.received) :]]

    def _powers(self, signals: Floats, origin: int, count: int) -> Floats:
        tick_length = self.tick_s * self.sample_rate
        length = min(int(tick_length), self.received)
        starts = (np.arange(self.tick, self.tick + count) * tick_length).astype(int)
        starts = np.minimum(starts, self.received - length) - origin
        windows = sliding_window_view(signals, length, axis=1).transpose(1, 0, 2)[starts]
        offsets = windows - windows[..., :1]  # exactly zero for a constant, however large
        means = offsets @ np.full(length, 1 / length, np.float32)
        powers = np.vecdot(offsets, offsets) / length - means**2
        if (gaps := np.isnan(powers)).any():
            present = np.ma.masked_invalid(windows[gaps].astype(float))
            powers[gaps] = present.var(axis=1).filled(0)
        return np.maximum(powers, 0)
