"""The hot loops of the classical methods. Each fills arrays that its caller made."""

import numpy as np
from numba import njit

from soundbearing.aliases import Complexes, Floats, Ints

PHAT_FLOOR = 1e-7  # of a frame's highest power; weaker bins hold only leakage and rounding

compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@compiled
def whiten(parts: Floats, white: Floats) -> None:
    """Scales every bin to magnitude 1, or less below the floor.

    Args:
        parts: (rows, 2 * bins), complex spectra viewed as float32.
        white: (rows, 2, bins), receives real and imaginary parts.
    """
    for row in range(len(parts)):
        spectrum, real, imaginary = parts[row], white[row, 0], white[row, 1]
        total = np.float32(0)
        for k in range(len(real)):
            real[k], imaginary[k] = spectrum[2 * k], spectrum[2 * k + 1]
            total += real[k] * real[k] + imaginary[k] * imaginary[k]
        floor = np.float32(PHAT_FLOOR) * total + np.float32(1e-36)
        for k in range(len(real)):
            scale = np.float32(1) / np.sqrt(real[k] * real[k] + imaginary[k] * imaginary[k] + floor)
            real[k] *= scale
            imaginary[k] *= scale


def whitened(spectra: Complexes) -> Floats:
    """(..., 2, bins) real and imaginary parts of (..., bins) spectra after the phase transform."""
    bins = spectra.shape[-1]
    white = np.empty((*spectra.shape[:-1], 2, bins), np.float32)
    parts = np.ascontiguousarray(spectra, np.complex64).view(np.float32)
    whiten(parts.reshape(-1, 2 * bins), white.reshape(-1, 2, bins))
    return white


@compiled
def add_cross_spectra(white: Floats, cross: Floats) -> None:
    """Adds (ticks, frames, mics, 2, bins) frames into (ticks, pairs, 2, bins), in `triu_indices` order."""
    ticks, frames, mics, _, bins = white.shape
    for tick in range(ticks):
        pair = 0
        for i in range(mics):
            for j in range(i + 1, mics):
                real, imaginary = cross[tick, pair, 0], cross[tick, pair, 1]
                for frame in range(frames):
                    a, b = white[tick, frame, i], white[tick, frame, j]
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
