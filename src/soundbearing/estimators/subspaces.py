"""The hot loops of MUSIC. Each fills arrays that its caller made."""

import numpy as np

from soundbearing.aliases import Complexes, Floats
from soundbearing.compiling import compiled

ITERATIONS = 3


@compiled
def track(
    snapshots: Complexes, decays: Floats, covariances: Complexes, latest: Complexes, bases: Complexes
) -> None:
    """Follows the leading eigenvectors of leaky covariances, by subspace iteration from the last tick's.

    Each covariance is scaled to ones on its diagonal, so that the microphones' gains do not matter.

    Args:
        snapshots: (bins, ticks, frames, mics).
        decays: (memories,), per tick.
        covariances: (memories, bins, mics, mics), updated.
        latest: (memories, bins, rank, mics), updated.
        bases: (bins, memories, ticks, rank, mics), receives orthonormal rows, or zeros for silence.
    """
    bins, ticks, frames, mics = snapshots.shape
    fresh = np.empty((mics, mics), np.complex64)
    coherence = np.empty((mics, mics), np.complex64)
    product, gains = np.empty(mics, np.complex64), np.empty(mics, np.float32)
    for k in range(bins):
        for tick in range(ticks):
            fresh[:] = 0
            for frame in range(frames):
                x = snapshots[k, tick, frame]
                for i in range(mics):
                    for j in range(mics):
                        fresh[i, j] += x[i] * x[j].conjugate()
            for memory in range(len(decays)):
                covariance, basis = covariances[memory, k], latest[memory, k]
                for i in range(mics):
                    for j in range(mics):
                        covariance[i, j] = decays[memory] * covariance[i, j] + fresh[i, j]
                for i in range(mics):
                    gains[i] = np.float32(1) / np.sqrt(covariance[i, i].real + np.float32(1e-30))
                for i in range(mics):
                    for j in range(mics):
                        coherence[i, j] = covariance[i, j] * gains[i] * gains[j]
                for _ in range(ITERATIONS):
                    _iterate(coherence, basis, product)
                for row in range(len(basis)):
                    for i in range(mics):
                        bases[k, memory, tick, row, i] = basis[row, i]


@compiled
def _iterate(covariance: Complexes, basis: Complexes, product: Complexes) -> None:
    """Multiplies each row by the covariance and makes it orthonormal to those before, in place."""
    rank, mics = basis.shape
    for row in range(rank):
        basis[row, row] += np.float32(1e-4)  # a zero or orthogonal start would never move
        for i in range(mics):
            total = np.complex64(0)
            for j in range(mics):
                total += covariance[i, j] * basis[row, j]
            product[i] = total
        for earlier in range(row):
            overlap = np.complex64(0)
            for i in range(mics):
                overlap += basis[earlier, i].conjugate() * product[i]
            for i in range(mics):
                product[i] -= overlap * basis[earlier, i]
        power = np.float32(0)
        for i in range(mics):
            power += product[i].real * product[i].real + product[i].imag * product[i].imag
        scale = np.float32(1) / np.sqrt(power) if power > 1e-30 else np.float32(0)
        for i in range(mics):
            basis[row, i] = product[i] * scale


@compiled
def add_pseudo_spectra(
    bases: Complexes, steering: Floats, blur: float, normalizes: bool, sums: Floats
) -> None:
    """Adds to (maps, points) sums the pseudo-spectra of (bins, maps, rank, mics) signal subspaces.

    `steering` is (2, 2, mics, points): the real and imaginary parts of the first bin's steering vectors,
    then of the factor that leads to the next bin's.
    """
    bins, maps, rank, mics = bases.shape
    points = sums.shape[1]
    vectors = steering[0].copy()
    real, imaginary = np.empty(points, np.float32), np.empty(points, np.float32)
    residual = np.empty(points, np.float32)
    bits = residual.view(np.int32)  # positive floats order as their bits do, and that minimum vectorizes
    floor = np.float32(blur * mics)
    for k in range(bins):
        for m in range(maps):
            residual[:] = mics
            for row in range(rank):
                real[:] = 0
                imaginary[:] = 0
                for mic in range(mics):
                    c, s = bases[k, m, row, mic].real, bases[k, m, row, mic].imag
                    a, b = vectors[0, mic], vectors[1, mic]
                    for p in range(points):
                        real[p] += c * a[p] + s * b[p]
                        imaginary[p] += c * b[p] - s * a[p]
                for p in range(points):
                    residual[p] -= real[p] * real[p] + imaginary[p] * imaginary[p]
            for p in range(points):
                residual[p] = abs(residual[p]) + floor
            scale = floor
            if normalizes:
                lowest = bits[0]
                for p in range(points):
                    lowest = min(lowest, bits[p])
                scale = np.int32(lowest).view(np.float32)
            total = sums[m]
            for p in range(points):
                total[p] += scale / residual[p]
        for mic in range(mics):
            a, b, c_step, s_step = vectors[0, mic], vectors[1, mic], steering[1, 0, mic], steering[1, 1, mic]
            for p in range(points):
                a[p], b[p] = a[p] * c_step[p] - b[p] * s_step[p], a[p] * s_step[p] + b[p] * c_step[p]
