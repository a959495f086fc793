"""Steered response power with the phase transform."""

import math
from dataclasses import dataclass

import numpy as np

from soundbearing.aliases import Complexes, Floats
from soundbearing.estimators import kernels
from soundbearing.estimators.base import MEMORY_S, Maps, Search, leaky_sums, spread_subset
from soundbearing.estimators.classical import Steering, confidence_maps, plan
from soundbearing.geometry.directions import diffuse_coherence

MAX_MICS = 32


@dataclass
class _State:
    decay: float
    power: Floats
    variance: Floats


class SrpPhat:
    """Scores each direction by how well it explains the phase differences, beyond diffuse sound."""

    def __init__(self, search: Search) -> None:
        self.mics = spread_subset(search.positions, MAX_MICS)
        positions = search.positions[self.mics]
        self.framing, self.grid = plan(search, positions)
        frequencies = self.framing.frequencies
        self._steer = Steering(positions, frequencies, self.grid, search.sound_speed)
        coherence = diffuse_coherence(positions, frequencies, sound_speed=search.sound_speed)
        diffuse = np.zeros((len(self._steer.pairs[0]), 2, len(frequencies)), np.float32)
        diffuse[:, 0] = coherence[:, *self._steer.pairs].T
        self._diffuse = diffuse.ravel() / np.linalg.norm(diffuse)
        self._diffuse_map = self._steer(self._diffuse[None])[0]
        self._scale = 1 / np.sqrt(np.maximum(1 - self._diffuse_map**2 / diffuse[:, 0].size, 0.05))

    def start(self, tick_s: float) -> _State:
        return _State(math.exp(-tick_s / MEMORY_S), np.zeros(len(self.grid), np.float32), np.zeros(()))

    def step(self, spectra: Complexes, state: _State) -> Maps:
        ticks, frames, _, bins = spectra.shape
        cross = np.zeros((ticks, len(self._steer.pairs[0]), 2, bins), np.float32)
        kernels.add_cross_spectra(kernels.whitened(spectra), cross)
        flat = cross.reshape(ticks, -1)
        power = (self._steer(cross) - np.outer(flat @ self._diffuse, self._diffuse_map)) * self._scale
        variance = np.full(ticks, flat.shape[1] * frames / 4)
        recent = leaky_sums(power, state.power, state.decay)
        recent_variance = leaky_sums(variance, state.variance, state.decay**2)
        return Maps(_maps(power, variance, 6), _maps(recent, recent_variance, 8))


def _maps(power: Floats, variance: Floats, threshold: float) -> Floats:
    z = np.maximum(power.max(axis=1) / np.sqrt(variance), 0) / threshold
    return confidence_maps(power, z**6 / (1 + z**6), 3)
