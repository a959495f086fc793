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


class FrontEnd:
    """The running statistics of one stream."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        mics = len(layout.precision)
        self._frames_heard = 0
        self._levels = np.zeros((kernels.LEVELS, BINS), np.float32)
        self._previous = np.zeros((2, mics, BINS), np.float32)
        self._cross = np.zeros((mics * (mics - 1) // 2, 2, BINS), np.float32)
        self._buffer = np.empty(0, np.float32)

    def inputs(self, spectra: Complexes, tick_s: float) -> dict[str, Floats]:
        """The network's inputs for (ticks, frames, mics, bins) spectra. The next call overwrites the votes.

        Beside the layout's tables they are, with points padded as in `Layout.steering`:
            features: (FEATURES, ticks * frames, bins), independent of direction and of overall level.
            votes: (ticks, bins, frames, points), each bin's von Mises vote, at most 1.
            agreement: (BANDS, ticks, points), the plain steered response.
        """
        ticks, frames, mics, _ = spectra.shape
        layout, count = self.layout, ticks * frames
        points = layout.steering.shape[-1]
        phasors = np.zeros((count, 2, layout.steering.shape[2], BINS), np.float32)
        power = np.empty((count, BINS), np.float32)
        kernels.split_phase(
            np.ascontiguousarray(spectra).view(np.float32).reshape(count, mics, -1), phasors, power
        )

        features = np.empty((FEATURES, count, BINS), np.float32)
        kernels.compare_power(power, np.log(power), self._frames_heard, self._levels, features[:4])
        kernels.compare_phase(
            phasors, layout.precision, self._frames_heard, self._previous, self._cross, features[4:9]
        )
        self._frames_heard += count

        if self._buffer.size < count * BINS * points:
            self._buffer = np.empty(count * BINS * points, np.float32)
        votes = self._buffer[: count * BINS * points].reshape(ticks, BINS, frames, points)
        agreement = np.zeros((BANDS, ticks, points), np.float32)
        onsets = features[1] / (features[1] + np.float32(2))
        kernels.vote(
            phasors, features[8] * np.float32(mics), onsets, layout.steering, layout.concentration,
            _BAND_OF_BIN, len(layout.grid), votes, agreement, features[9:],
        )  # fmt: skip
        agreement *= (mics / (frames * np.sqrt(8 * np.bincount(_BAND_OF_BIN), dtype=np.float32)))[
            :, None, None
        ]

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
