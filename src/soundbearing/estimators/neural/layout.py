"""What the any-array network is told about an array: its grid, steering vectors and traits.

Everything here follows from the geometry alone and turns with it.
"""

import numpy as np

from soundbearing.aliases import Complexes, Floats, Ints
from soundbearing.audio.stft import Framing
from soundbearing.estimators.base import spread_s, spread_subset
from soundbearing.geometry.directions import SOUND_SPEED, arrival_delays, diffuse_coherence
from soundbearing.geometry.grid import Grid
from soundbearing.geometry.view import View

FRAMING = Framing(frame_s=0.02, hop_s=0.0125, first_bin=3, end_bin=155)
BINS = FRAMING.end_bin - FRAMING.first_bin
BLOCK = 8  # bins that are pooled together first
BAND_OF_BLOCK = np.repeat(np.arange(6), [1, 1, 2, 3, 5, 7])  # six bands, near even on the ERB scale
BANDS = int(BAND_OF_BLOCK[-1]) + 1
MAX_MICS = 16
BIN_TRAITS = 8
POINT_TRAITS = 3
SPREADS = 3
PEAK_NEIGHBOURS = 6  # a peak is higher than this many nearest points

COARSEST_SPACING = {"line": 0.075, "flat": 1 / 6, "solid": 0.17}
FINEST_SPACING = {"line": 0.025, "flat": 0.05, "solid": 0.1}
COMPACT_SPREAD_S = 0.07 / SOUND_SPEED  # larger arrays get finer grids
UNCORRELATED_SHARE = 0.2  # of the background that the whitening assumes
CONCENTRATION_RANGE = (4.0, 80.0)
LANES, MIC_GROUP = 32, 4  # the voting loop wants multiples of these


class Layout:
    """Tables for one array.

    Attributes:
        steering: (bins, 2, mics, points), real and imaginary parts, padded to the voting loop's sizes.
            Its product with a bin's phasors is that bin's agreement with each direction, after
            diffuse sound has been whitened.
        precision: (mics, mics, bins), the inverse of the assumed background coherence.
        concentration: (bins,), of the von Mises vote, set so that votes have about one angular width.
        bin_traits: (BIN_TRAITS, bins). point_traits: (POINT_TRAITS, points).
        spreads: (SPREADS, points, points), averages over near points, wider ones, and look-alikes.
    """

    def __init__(self, positions: Floats, view: View, sound_speed: float) -> None:
        positions = positions - positions.mean(0)
        mics, frequencies = len(positions), FRAMING.frequencies
        spread = spread_s(positions, sound_speed)
        spacing = COARSEST_SPACING[view.shape] * min(1.0, COMPACT_SPREAD_S / spread) ** 0.8
        self.grid = grid = Grid.covering(view, max(spacing, FINEST_SPACING[view.shape]))

        diffuse = diffuse_coherence(positions, frequencies, sound_speed=sound_speed)
        strengths, modes = np.linalg.eigh(
            (1 - UNCORRELATED_SHARE) * diffuse + UNCORRELATED_SHARE * np.eye(mics)
        )
        whitening = ((modes / np.sqrt(strengths)[:, None]) @ modes.mT).astype(np.float32)
        delays = arrival_delays(positions, grid.directions, sound_speed=sound_speed).T
        phases = (2 * np.pi * frequencies[:, None, None] * delays).astype(np.float32)
        whitened = whitening[:, None] @ np.stack([np.cos(phases), np.sin(phases)], axis=1)
        whitened /= np.sqrt(np.einsum("bcmp,bcmp->bp", whitened, whitened))[:, None, None]
        steering = whitening[:, None] @ whitened
        padded = np.pad(steering, [(0, 0), (0, 0), (0, -mics % MIC_GROUP), (0, 0)])
        self.steering = np.pad(padded, [(0, 0), (0, 0), (0, 0), (0, -len(grid) % LANES)], mode="edge")
        self.precision = np.ascontiguousarray((whitening @ whitening).transpose(1, 2, 0))

        waves = whitened[:, 0] + 1j * whitened[:, 1]
        drop = _drop_to_neighbours(waves, grid)
        width = 1.5 if view.shape == "line" else 1.0  # in grid steps
        self.concentration = (0.5 / (drop * width**2)).clip(*CONCENTRATION_RANGE).astype(np.float32)

        shape = [float(view.shape == name) for name in ("line", "solid")]
        columns = [
            np.log(frequencies / 2000),
            np.log(2 * np.pi * frequencies * spread).clip(-4, 4) / 2,
            np.log(drop).clip(-8, 0) / 2 + 1,
            2 * (diffuse.sum(axis=(1, 2)) - mics) / (mics * (mics - 1)),
            4 / mics - 1,
            np.log(grid.spacing / COARSEST_SPACING[view.shape]),
            *shape,
        ]
        self.bin_traits = np.array(np.broadcast_arrays(*columns), np.float32)
        self.point_traits = _point_traits(grid, steering, delays)
        self.spreads = _spreads(grid, waves, self.concentration)


def chosen_mics(positions: Floats) -> Ints:
    """The microphones that the model listens to: a well-spread few of a large array."""
    return spread_subset(positions, MAX_MICS)


def bump_width(grid: Grid) -> float:
    """Standard deviation of the bump that marks a source on a map, in the units of the grid's points."""
    return grid.spacing * (1.3 if grid.dimensions == 1 else 0.8)


def _drop_to_neighbours(waves: Complexes, grid: Grid) -> Floats:
    """(bins,) mean loss of agreement one grid step from a plane wave's direction."""
    some = np.arange(0, len(grid), len(grid) // 64 + 1)
    nearest = grid.neighbours[some, : 2 * grid.dimensions]
    overlap = np.abs(np.einsum("bmp,bmpn->bpn", waves[:, :, some].conj(), waves[:, :, nearest])) ** 2
    return np.maximum(1 - overlap.mean(axis=(1, 2)), 1e-5)


def _point_traits(grid: Grid, steering: Floats, delays: Floats) -> Floats:
    """Nearness to the view's edge, the response to sensor noise, and how far apart the arrivals are."""
    sideways = grid.directions @ grid.view.facing
    edge = np.zeros(len(grid)) if grid.view.shape == "solid" else 1 - 2 * sideways
    noise_gain = np.einsum("bcmp,bcmp->bp", steering, steering)
    bias = np.log(noise_gain / noise_gain.mean(axis=1, keepdims=True)).mean(0)
    stagger = delays.std(0)
    return np.array([edge, 4 * bias, 2 * stagger / stagger.max() - 1], np.float32)


def _spreads(grid: Grid, waves: Complexes, concentration: Floats) -> Floats:
    points = grid.points.astype(np.float32)
    lengths = np.sum(points**2, axis=1)
    gaps = (lengths[:, None] + lengths - 2 * points @ points.T) / np.float32(2 * bump_width(grid) ** 2)
    alike = np.zeros_like(gaps)
    for index in (10, 22, 37, 55, 78, 110):  # bins spread over the band
        overlap = waves[index].conj().T @ waves[index]
        alike += np.exp(np.maximum(concentration[index] * (overlap.real**2 + overlap.imag**2 - 1), -20))
    # The floors keep subnormal numbers, which are slow, out of the products
    spreads = np.stack([np.exp(-np.minimum(gaps, 20)), np.exp(-np.minimum(gaps / 6, 20)), alike])
    return spreads / spreads.sum(axis=1, keepdims=True)
