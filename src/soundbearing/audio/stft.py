"""Short-time spectra at any sample rate.

Frames are set in seconds, so bin k lies at k / frame_s hertz whatever the rate, and nothing is resampled.
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from soundbearing.aliases import Complexes, Floats, Ints

Window = Literal["hann", "hamming"]
CHUNK_SAMPLES = 120_000  # transformed together: few enough to stay in the cache


@dataclass(frozen=True)
class Framing:
    """The spectra that an estimator wants: bins `first_bin` up to, but not including, `end_bin`."""

    frame_s: float
    hop_s: float
    first_bin: int
    end_bin: int
    window: Window = "hann"

    @property
    def frequencies(self) -> Floats:
        """(bins,), hertz."""
        return np.arange(self.first_bin, self.end_bin) / self.frame_s

    def frame_length(self, sample_rate: float) -> int:
        return round(self.frame_s * sample_rate)

    @property
    def power_scale(self) -> float:
        """Turns a frame's summed squared magnitudes into the mean square of its samples."""
        return 2 / float(np.sum(_window(self.window, 512) ** 2) * 512)

    def spectra_at(self, signals: Floats, starts: Ints, sample_rate: float) -> Complexes:
        """Spectra of the frames that begin at `starts`.

        Args:
            signals: (channels, samples), float32.

        Returns:
            (frames, channels, bins), complex64. A sine of amplitude A gives magnitude A / 2.
            Bins above half the sample rate are zero.
        """
        length = self.frame_length(sample_rate)
        views = sliding_window_view(signals, length, axis=1).transpose(1, 0, 2)
        spectra = np.zeros((len(starts), len(signals), self.end_bin - self.first_bin), np.complex64)
        # "forward" scaling keeps NumPy's transform in single precision; the window undoes it
        window = _window(self.window, length) * np.float32(length)
        count = max(1, CHUNK_SAMPLES // (max(len(signals), 1) * length))
        for first in range(0, len(starts), count):
            frames = views[starts[first : first + count]]
            frames *= window
            kept = np.fft.rfft(frames, norm="forward")[..., self.first_bin : self.end_bin]
            spectra[first : first + count, :, : kept.shape[2]] = kept
        return spectra

    def spectra(self, samples: Floats, sample_rate: float) -> Complexes:
        """(frames, channels, bins) spectra of every whole frame of (samples, channels) audio."""
        last = len(samples) - self.frame_length(sample_rate)
        if last < 0:
            return np.zeros((0, samples.shape[1], self.end_bin - self.first_bin), np.complex64)
        starts = np.arange(0, last + 0.5, self.hop_s * sample_rate).round().astype(int)
        return self.spectra_at(np.ascontiguousarray(samples.T, np.float32), starts, sample_rate)


@cache
def _window(name: Window, length: int) -> Floats:
    """A periodic window that sums to 1."""
    taper = {"hann": np.hanning, "hamming": np.hamming}[name](length + 1)[:-1]
    return (taper / taper.sum()).astype(np.float32)
