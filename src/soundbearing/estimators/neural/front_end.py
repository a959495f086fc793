"""From spectra to the network's inputs. Training and locating both use this."""

import numpy as np

from soundbearing.aliases import Complexes, Floats
from soundbearing.estimators.neural import kernels
from soundbearing.estimators.neural.layout import BAND_OF_BLOCK, BANDS, BINS, BLOCK, Layout

# Each feature is a ratio. The network sees (log(ratio) + offset) * scale, kept within +-FEATURE_LIMIT.
FEATURE_SCALING = {
    "power over the bin's usual": (0.0, 0.5),
    "power over the last frames'": (0.0, 0.6),
    "power over the broadband level": (4.0, 0.3),
    "power over the noise floor": (-1.0, 0.4),
    "unlikeness to the previous frame": (1.0, 0.8),
    "unlikeness to the bin below": (1.0, 0.8),
    "unlikeness to the recent past": (1.0, 1.0),
    "incoherence of the recent past": (1.0, 1.0),
    "unlikeness to diffuse sound": (0.3, 1.5),
    "disagreement with the best direction": (1.5, 1.0),
    "breadth of the vote": (2.0, 1.0),
    "consensus with the frame's other bins": (0.0, 3.0),
}
FEATURES = len(FEATURE_SCALING)
FEATURE_LIMIT = 4.0
_OFFSETS, _SCALES = np.array(list(FEATURE_SCALING.values()), np.float32).T[:, :, None, None]
_BAND_OF_BIN = np.repeat(BAND_OF_BLOCK, BLOCK)
_AGREEMENT_SCALES = 1 / np.sqrt(8 * np.bincount(_BAND_OF_BIN), dtype=np.float32)[:, None, None]


class FrontEnd:
    """The running statistics of one stream.

    Attributes:
        powers: (ticks, bins), of the spectra that it was last given.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        mics = len(layout.precision)
        self.powers: Floats = np.zeros((0, BINS), np.float32)
        self._frames_heard = 0
        self._levels = np.zeros((kernels.LEVELS, BINS), np.float32)
        self._previous = np.zeros((2, mics, BINS), np.float32)
        self._cross = np.zeros((mics * (mics - 1) // 2, 2, BINS), np.float32)
        self._buffer = np.empty(0, np.float32)
        points = len(layout.grid)
        self._shares = (np.arange(layout.steering.shape[-1]) < points) / np.float32(points)

    def inputs(self, spectra: Complexes, tick_s: float) -> dict[str, Floats]:
        """The network's inputs for (ticks, frames, mics, bins) spectra. The next call overwrites the votes.

        Beside the layout's tables they are, for the kept frames and with points padded:
            features: (FEATURES, ticks * frames, bins), independent of direction and of overall level.
            votes: (ticks, bins, frames, points), each bin's von Mises vote, at most 1.
            agreement: (BANDS, ticks, points), the plain steered response.
        """
        ticks, all_frames, mics, _ = spectra.shape
        layout, frames = self.layout, kept_frames(all_frames)
        _, _, padded_mics, points = layout.steering.shape
        phasors = np.empty((ticks * frames, 2, padded_mics, BINS), np.float32)
        features = np.empty((FEATURES, ticks * frames, BINS), np.float32)
        kernels.pick_onsets(
            *self._describe(spectra),
            phasors.reshape(ticks, frames, -1, BINS),
            features.reshape(FEATURES, ticks, frames, BINS),
        )

        if self._buffer.size < (size := ticks * frames * BINS * points):
            self._buffer = np.empty(size, np.float32)
        votes = self._buffer[:size].reshape(ticks, BINS, frames, points)
        agreement = np.zeros((BANDS, ticks, points), np.float32)
        norms, onsets = features[8] * np.float32(mics), features[1] / (features[1] + np.float32(2))
        kernels.vote(
            phasors, norms, onsets, layout.steering, layout.concentration, _BAND_OF_BIN, self._shares,
            votes, agreement, features[9:],
        )  # fmt: skip
        agreement *= _AGREEMENT_SCALES * np.float32(mics / frames)

        np.log(np.maximum(features, np.float32(1e-12), out=features), out=features)
        features += _OFFSETS
        features *= _SCALES
        return {
            "features": features.clip(-FEATURE_LIMIT, FEATURE_LIMIT, out=features),
            "votes": votes,
            "agreement": agreement,
            "bin_traits": layout.bin_traits,
            "point_traits": layout.point_traits,
            "spreads": layout.spreads,
            "tick_s": np.array([tick_s], np.float32),
        }

    def _describe(self, spectra: Complexes) -> tuple[Floats, Floats]:
        """(ticks, frames, 2 * mics, bins) phasors, and the first (9, ticks, frames, bins) ratios."""
        ticks, frames, mics, _ = spectra.shape
        count, heard = ticks * frames, self._frames_heard
        phasors = np.zeros((count, 2, self.layout.steering.shape[2], BINS), np.float32)
        power, ratios = np.empty((count, BINS), np.float32), np.empty((9, count, BINS), np.float32)
        interleaved = np.ascontiguousarray(spectra).view(np.float32).reshape(count, mics, -1)
        kernels.split_phase(interleaved, phasors, power)
        kernels.compare_power(power, np.log(power), heard, self._levels, ratios[:4])
        kernels.compare_phase(phasors, self.layout.precision, heard, self._previous, self._cross, ratios[4:])
        self._frames_heard += count
        self.powers = power.reshape(ticks, frames, BINS).sum(axis=1)
        return phasors.reshape(ticks, frames, -1, BINS), ratios.reshape(-1, ticks, frames, BINS)


def kept_frames(frames: int) -> int:
    """How many of a tick's frames vote: one of each two."""
    return (frames + 1) // 2
