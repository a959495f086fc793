"""The hot loops of the classical methods."""

import numpy as np
from numba import njit

from soundbearing.aliases import Complexes, Floats, Ints

PHAT_FLOOR = 1e-7  # of a frame's highest power; weaker bins hold only leakage and rounding

compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


def cross_spectra(spectra: Complexes) -> tuple[Floats, Floats]:
    """Cross-spectra after the phase transform, summed over each tick of (ticks, frames, mics, bins) spectra.

    Returns:
        (ticks, pairs, 2, bins) real and imaginary parts, with pairs in `triu_indices` order, and
        (ticks, bins) power before the transform, summed over microphones.
    """
    ticks, frames, mics, bins = spectra.shape
    pairs = mics * (mics - 1) // 2
    cross = np.zeros((ticks, pairs, 2, bins), np.float32)
    powers = np.zeros((ticks, bins), np.float32)
    parts = np.ascontiguousarray(spectra, np.complex64).view(np.float32)
    _add_cross_spectra(parts, np.empty((frames, mics, 2, bins), np.float32), cross, powers)
    return cross, powers


@compiled
def _add_cross_spectra(parts: Floats, white: Floats, cross: Floats, powers: Floats) -> None:
    frames, mics, _, bins = white.shape
    for tick in range(len(parts)):
        power = powers[tick]
        for frame in range(frames):
            for mic in range(mics):
                spectrum, real, imaginary = (
                    parts[tick, frame, mic],
                    white[frame, mic, 0],
                    white[frame, mic, 1],
                )
                total = np.float32(0)
                for k in range(2 * bins):
                    total += spectrum[k] * spectrum[k]
                floor = np.float32(PHAT_FLOOR) * total + np.float32(1e-36)
                for k in range(bins):
                    x, y = spectrum[2 * k], spectrum[2 * k + 1]
                    power[k] += x * x + y * y
                    scale = np.float32(1) / np.sqrt(x * x + y * y + floor)
                    real[k], imaginary[k] = x * scale, y * scale
        pair = 0
        for i in range(mics):
            for j in range(i + 1, mics):
                real, imaginary = cross[tick, pair, 0], cross[tick, pair, 1]
                for frame in range(frames):
                    a, b = white[frame, i], white[frame, j]
                    for k in range(bins):
                        real[k] += a[0, k] * b[0, k] + a[1, k] * b[1, k]
                        imaginary[k] += a[1, k] * b[0, k] - a[0, k] * b[1, k]
                pair += 1


@compiled
def read_lags(correlations: Floats, rows: Ints, fractions: Floats, sums: Floats) -> None:
    """Adds to (points, maps) sums the (lags, maps) correlations at (points, pairs) fractional rows."""
    half = np.float32(0.5)
    for point in range(len(rows)):
        for pair in range(rows.shape[1]):
            row, x = rows[point, pair], fractions[point, pair]
            before, at, after = (
                half * x * (x - np.float32(1)),
                np.float32(1) - x * x,
                half * x * (x + np.float32(1)),
            )
            for m in range(sums.shape[1]):
                sums[point, m] += (
                    before * correlations[row - 1, m]
                    + at * correlations[row, m]
                    + after * correlations[row + 1, m]
                )
