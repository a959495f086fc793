"""The hot loops of the classical methods."""

import numpy as np

from soundbearing.aliases import Complexes, Floats, Ints
from soundbearing.compiling import compiled

PHAT_FLOOR = 1e-7  # of a frame's highest power; weaker bins hold only leakage and rounding
FEW_MAPS = 4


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


def read_lags(correlations: Floats, rows: Ints, fractions: Floats) -> Floats:
    """(maps, points) sums over pairs of (maps, lags) correlations, read at (points, pairs) lags.

    Each lag is row + 1 + fraction, and is interpolated from the three values that start at `row`.
    """
    if len(correlations) < FEW_MAPS:
        sums = np.empty((len(correlations), len(rows)), np.float32)
        _read_lags_in_turn(correlations, rows, fractions, sums)
        return sums
    # Side by side, the maps fill vector registers.
    padded = np.zeros((correlations.shape[1], -(-len(correlations) // 8) * 8), np.float32)
    padded[:, : len(correlations)] = correlations.T
    sums = np.zeros((len(rows), padded.shape[1]), np.float32)
    _read_lags_together(padded, rows, fractions, sums)
    return np.ascontiguousarray(sums.T[: len(correlations)])


@compiled
def _parabola(before: np.float32, at: np.float32, after: np.float32, x: np.float32) -> np.float32:
    return at + np.float32(0.5) * x * (after - before + x * (after + before - at - at))


@compiled
def _read_lags_in_turn(correlations: Floats, rows: Ints, fractions: Floats, sums: Floats) -> None:
    for m in range(len(sums)):
        before, at, after = correlations[m], correlations[m, 1:], correlations[m, 2:]
        for point in range(len(rows)):
            total = np.float32(0)
            for pair in range(rows.shape[1]):
                row = rows[point, pair]
                total += _parabola(before[row], at[row], after[row], fractions[point, pair])
            sums[m, point] = total


@compiled
def _read_lags_together(correlations: Floats, rows: Ints, fractions: Floats, sums: Floats) -> None:
    before, at, after = correlations, correlations[1:], correlations[2:]
    for point in range(len(rows)):
        for pair in range(rows.shape[1]):
            row, x = rows[point, pair], fractions[point, pair]
            for m in range(sums.shape[1]):
                sums[point, m] += _parabola(before[row, m], at[row, m], after[row, m], x)
