"""Steered response power with the phase transform."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from soundbearing.aliases import Complexes, Floats
from soundbearing.estimators import kernels
from soundbearing.estimators.base import MEMORY_S, Maps, Search, leaky_sums, spread_subset
from soundbearing.estimators.classical import Steering, confidence_maps, plan
from soundbearing.estimators.tones import ALIAS_CONFIDENCE, is_aliased, tone_bins
from soundbearing.geometry.directions import diffuse_coherence
from soundbearing.tracking.habits import Habits

MAX_MICS = 32
NOW_THRESHOLD, RECENT_THRESHOLD = 5.5, 6  # standard deviations of noise at which presence is a half
SMALLEST_EFFECT = 0.01  # of a perfect match: real noise is never quite diffuse, however long it is averaged
IDLE_WEIGHT = 0.3  # in `recent`, of a tick with no source, so that a clap is not averaged away
SHARPNESS, TONAL_SHARPNESS = 3, 10.0
TONE_WEIGHT = 20.0  # without it, a tone's few bins would be lost among those that hold only noise
ALIAS_HEIGHT = 0.88  # a tone is ambiguous if another peak is this high, relative to the highest


class Evidence(NamedTuple):
    """What some ticks, or running sums of them, say about sources."""

    power: Floats  # (ticks, points)
    presence: Floats  # (ticks,), confidence that there is any source
    tonal: Floats  # (ticks,), whether it is a tone, whose side lobes are high


@dataclass
class SrpState:
    decay: float
    power: Floats
    totals: Floats  # of the ticks' weights, their share that was tonal, and their presence
    variance: Floats


class SrpPhat:
    """Scores each direction by how well it explains the phase differences, beyond what diffuse sound does.

    A bin counts for less where diffuse sound would make all microphones agree anyway.
    """

    habits = Habits()

    def __init__(self, search: Search, max_mics: int = MAX_MICS) -> None:
        self.mics = spread_subset(search.positions, max_mics)
        positions = search.positions[self.mics]
        self.framing, self.grid = plan(search, positions)
        frequencies = self.framing.frequencies
        self._steer = Steering(positions, frequencies, self.grid, search.sound_speed)
        coherence = diffuse_coherence(positions, frequencies, sound_speed=search.sound_speed)
        redundancy = np.sum(coherence**2, axis=(1, 2)) / len(positions)
        self._weights = (redundancy**-0.5).astype(np.float32)
        pairs = len(self._steer.pairs[0])
        self._perfect = pairs * self._weights.sum()
        self._variance = pairs / 2 * np.sum(self._weights**2 * redundancy)  # of one frame of noise
        # Projecting out the diffuse pattern, then rescaling, leaves a plane wave's peak in place.
        diffuse = np.zeros((pairs, 2, len(frequencies)), np.float32)
        diffuse[:, 0] = coherence[:, *self._steer.pairs].T
        self._diffuse = diffuse.ravel() / np.sqrt(np.sum(diffuse**2 * self._weights))
        self._diffuse_map = self._steer(self._diffuse.reshape(1, *diffuse.shape) * self._weights)[0]
        self._scale = np.maximum(1 - self._diffuse_map**2 / self._perfect, 0.05) ** -0.5

    def start(self, tick_s: float) -> SrpState:
        power = np.zeros(len(self.grid), np.float32)
        return SrpState(math.exp(-tick_s / MEMORY_S), power, np.zeros(3), np.zeros(()))

    def step(self, spectra: Complexes, state: SrpState) -> Maps:
        now, recent = self.evidence(spectra, state)
        return Maps(self.maps(now), self.maps(recent))

    def evidence(self, spectra: Complexes, state: SrpState) -> tuple[Evidence, Evidence]:
        """That of each tick, and of the last few seconds up to it."""
        ticks, frames = spectra.shape[:2]
        cross, powers = kernels.cross_spectra(spectra)
        tones = tone_bins(powers)
        tonal = tones.sum(axis=1) > 0
        cross *= np.where(tones, np.float32(TONE_WEIGHT), self._weights)[:, None, None]
        power = self._steer(cross)
        # A tone has too few bins to tell its diffuse part.
        power -= np.outer((cross.reshape(ticks, -1) @ self._diffuse) * ~tonal, self._diffuse_map)
        power[~tonal] *= self._scale
        presence = self._presence(power, frames, 1.0, 1.0, NOW_THRESHOLD)

        weights = IDLE_WEIGHT + presence
        recent = leaky_sums(power * weights[:, None], state.power, state.decay)
        totals = leaky_sums(
            np.stack([weights, presence * tonal, presence], axis=1), state.totals, state.decay
        )
        variance = leaky_sums(weights**2, state.variance, state.decay**2)
        recent_presence = self._presence(recent, frames, totals[:, 0], variance, RECENT_THRESHOLD)
        recent_presence = np.maximum(recent_presence, presence**2)  # one clear tick is proof enough
        return Evidence(power, presence, tonal), Evidence(
            recent, recent_presence, 2 * totals[:, 1] > totals[:, 2]
        )

    def maps(self, evidence: Evidence, sharpness: float = SHARPNESS) -> Floats:
        """(ticks, points) confidence."""
        power, presence, tonal = evidence
        presence = presence.copy()
        for tick in np.flatnonzero(tonal & (presence > ALIAS_CONFIDENCE)):
            if is_aliased(power[tick], self.grid, ALIAS_HEIGHT):
                presence[tick] = ALIAS_CONFIDENCE
        return confidence_maps(power, presence, np.where(tonal, TONAL_SHARPNESS, sharpness))

    def _presence(
        self, power: Floats, frames: int, weight: Floats | float, variance: Floats | float, threshold: float
    ) -> Floats:
        noise = np.sqrt(
            variance * frames * self._variance + (SMALLEST_EFFECT * weight * frames * self._perfect) ** 2
        )
        odds = (np.maximum(power.max(axis=1), 0) / (threshold * noise)) ** 6
        return (odds / (1 + odds)).astype(np.float32)
