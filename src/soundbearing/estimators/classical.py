"""What SRP-PHAT and MUSIC share: the band, frames and grid, and steering through cross-correlations."""

import math

import numpy as np

from soundbearing.aliases import Floats
from soundbearing.audio.stft import Framing
from soundbearing.errors import InputError
from soundbearing.estimators import kernels
from soundbearing.estimators.base import Search, spread_s
from soundbearing.geometry.directions import arrival_delays, distances
from soundbearing.geometry.grid import Grid

DEFAULT_BAND = (300.0, 7800.0)
FRAMES_S = (0.02, 0.04, 0.08, 0.16, 0.32)
FRAME_PER_DELAY = 8  # a frame is this many times the longest delay, so that microphones share most of it
COARSEST_SPACING = 0.08
FINEST_SPACING = {"line": 0.002, "flat": 0.023, "solid": 0.05}  # at most about 6,000 points
PHASE_PER_SPACING = 0.45  # radians of typical phase change between neighbouring points, at the band's top
MAX_BINS_TIMES_REACH = 12_000_000  # 200 MB of table; 8 kHz on an array of 30 m is within it
OVERSAMPLING = 3  # of correlations, relative to twice the band's top


def plan(search: Search, positions: Floats) -> tuple[Framing, Grid]:
    """The frames and grid that suit these microphones."""
    if search.target != "any":
        raise InputError(
            f"Only the neural method can pick out {search.target}. Use --method neural, or --target any."
        )
    delay_s = distances(positions, positions).max() / search.sound_speed
    frame_s = next((s for s in FRAMES_S if s >= FRAME_PER_DELAY * delay_s), FRAMES_S[-1])
    if 2 * delay_s > frame_s:
        raise InputError(
            f"Sound takes {delay_s:.2g} s to cross this array; the limit is {frame_s / 2:g} s. "
            "Check --unit and --sound-speed."
        )
    finest = FINEST_SPACING[search.view.shape]
    spacing_hz = PHASE_PER_SPACING / (2 * np.pi * spread_s(positions, search.sound_speed))
    # On a large array, peaks at high frequencies would fall between the points of any affordable grid.
    top = min(DEFAULT_BAND[1], 3 * spacing_hz / finest)
    low, high = search.band or (min(DEFAULT_BAND[0], top / 6), top)
    first_bin = max(2, round(low * frame_s))  # bins 0 and 1 hold any DC offset
    framing = Framing(frame_s, min(frame_s / 2, 0.05), first_bin, max(first_bin, round(high * frame_s)) + 1)
    return framing, Grid.covering(search.view, min(max(spacing_hz / high, finest), COARSEST_SPACING))


class Steering:
    """Sums the cross-spectra of all pairs toward every grid point.

    One matrix product turns them into correlations at the few lags that the array allows. Each point then
    reads one lag per pair, so the cost does not grow with bins times points.
    """

    def __init__(self, positions: Floats, frequencies: Floats, grid: Grid, sound_speed: float) -> None:
        self.pairs = np.triu_indices(len(positions), 1)
        baselines = positions[self.pairs[0]] - positions[self.pairs[1]]
        rate = 2 * OVERSAMPLING * frequencies[-1]
        delays = arrival_delays(baselines, grid.directions, sound_speed=sound_speed) * rate
        reach = math.ceil(np.abs(delays).max()) + 1
        if len(frequencies) * reach > MAX_BINS_TIMES_REACH:
            raise InputError(
                f"A band up to {frequencies[-1]:g} Hz is too wide for this array's size. Lower --band."
            )
        phases = np.outer(frequencies, np.arange(-reach, reach + 1)) * (2 * np.pi / rate)
        self._to_lags = np.concatenate([np.cos(phases), -np.sin(phases)]).astype(np.float32)
        nearest = np.rint(delays)
        self._rows = (nearest + reach - 1 + (2 * reach + 1) * np.arange(len(baselines))).astype(np.uint32)
        self._fractions = (delays - nearest).astype(np.float32)

    def __call__(self, cross: Floats) -> Floats:
        """(maps, points) sums of (maps, pairs, 2, bins) real and imaginary parts."""
        correlations = (cross.reshape(-1, len(self._to_lags)) @ self._to_lags).reshape(len(cross), -1)
        return kernels.read_lags(correlations, self._rows, self._fractions)


def confidence_maps(values: Floats, presence: Floats, sharpness: Floats) -> Floats:
    """Maps that equal (maps,) `presence` where (maps, points) `values` are highest, and fall with them."""
    highest = values.max(axis=1, keepdims=True)
    depth = highest - values.mean(axis=1, keepdims=True)
    maps = values - highest
    maps *= (sharpness[:, None] / np.maximum(depth, 1e-20)).astype(np.float32)
    np.exp(np.maximum(maps, -40, out=maps), out=maps)
    maps *= np.where(depth > 0, presence[:, None], 0).astype(np.float32)
    return maps
