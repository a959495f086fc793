"""Finds the peaks that are only aliases, which the network's grid is too coarse to tell."""

import math
from dataclasses import dataclass

import numpy as np

from soundbearing.aliases import Complexes, Floats, Ints
from soundbearing.estimators.base import MEMORY_S, Search
from soundbearing.estimators.neural.layout import FRAMING
from soundbearing.estimators.tones import is_aliased, tone_bins
from soundbearing.geometry.directions import arrival_delays
from soundbearing.geometry.grid import Grid
from soundbearing.tracking.peaks import Peak, PeakFinder
from soundbearing.tracking.summary import SURE

TONE_VOTE = 0.7  # relative to the best, from which a tone could come from there too
TONE_MEMORIES_S = np.array([0.15, 4.05])  # for how long each map may show a tone that has ended
LEAST_PEAK, MOST_PEAKS = 0.3, 6
CLEAR_FLOORS = 20  # a bin with this many times the floor's power has half the full weight
OWN_SHARE = 0.04  # of the support for a source, at least this share is for no other peak
AXIS_RADIUS = math.radians(3)
LEAST_SUPPORT = 0.3  # in bins; with less, nothing can be told


@dataclass
class Record:
    """What one stream has shown of each grid point."""

    tick_s: float
    tone_s: Floats  # (points,), time since it was one of a tone's aliases
    support: Floats  # (2, points), fading sums of the bins that suited its peak, and it alone


class Aliases:
    """Two tests, each giving (2, ticks, points) doubts of the `now` and `recent` maps.

    Args:
        around: (points, n), each point and its neighbours.
    """

    def __init__(self, search: Search, mics: Ints, grid: Grid, around: Ints) -> None:
        self._positions, self._sound_speed = search.positions[mics], search.sound_speed
        self._grid, self._around, self._finder = grid, around, PeakFinder(grid)
        self._radians_per_s = (2 * np.pi * FRAMING.frequencies).astype(np.float32)[:, None, None]

    def start(self, tick_s: float) -> Record:
        return Record(tick_s, np.full(len(self._grid), np.inf), np.zeros((2, len(self._grid))))

    def of_tones(self, powers: Floats, votes: Floats, record: Record) -> Floats:
        """Directions that suit a lone tone equally well, from the front end's powers and votes."""
        times_s = record.tone_s + record.tick_s * np.arange(1, len(powers) + 1)[:, None]
        for tick in np.flatnonzero(tone_bins(powers).any(axis=1)):
            vote = votes[tick, powers[tick].argmax(), :, : len(self._grid)].mean(axis=0)
            if is_aliased(vote, self._grid, TONE_VOTE):
                aliases = vote[self._around].max(axis=1) > TONE_VOTE * vote.max()
                times_s[tick:, aliases] = record.tick_s * np.arange(len(powers) - tick)[:, None]
        record.tone_s = times_s[-1]
        return times_s < TONE_MEMORIES_S[:, None, None]

    def of_other_peaks(self, maps: Floats, spoken: Floats, spectra: Complexes, record: Record) -> Floats:
        """Peaks of (2, ticks, points) maps whose bins all suit another peak as well, as a bird's may.

        Beside a sure peak, one that may be noise in the wiring is doubted too, unless it is `spoken`.
        """
        doubted, decay = np.zeros(maps.shape, bool), math.exp(-record.tick_s / MEMORY_S)
        for tick, peaks in enumerate(self._finder.find(maps.max(axis=0), LEAST_PEAK, MOST_PEAKS)):
            record.support *= decay
            if len(peaks) < 2:
                continue
            supports = self._support(peaks, spectra[tick])
            for peak, (suited, own) in zip(peaks[1:], supports[1:], strict=True):  # the surest is no alias
                cells = self._around[peak.cell]
                record.support[:, cells] += [[suited], [own]]
                all_suited, all_own = record.support[:, peak.cell]
                if all_suited > LEAST_SUPPORT and all_own < OWN_SHARE * all_suited:
                    doubted[1, tick, cells] = True
                    doubted[0, tick, cells] = own < OWN_SHARE * suited + LEAST_SUPPORT
            for peak in peaks:
                rival = peaks[1] if peak is peaks[0] else peaks[0]
                if rival.height >= SURE and self._is_simultaneous(peak) and not spoken[tick, peak.cell]:
                    doubted[:, tick, self._around[peak.cell]] = True
        return doubted

    def _is_simultaneous(self, peak: Peak) -> bool:
        """On a flat array's axis. Any noise in the wiring lands there, and few sounds do."""
        return self._grid.view.shape == "flat" and math.hypot(*peak.point) < AXIS_RADIUS

    def _support(self, peaks: list[Peak], spectra: Complexes) -> list[list[float]]:
        """For each peak, how many of (frames, mics, bins) bins suit its exact direction, and it alone."""
        directions = self._grid.view.directions(np.array([peak.point for peak in peaks]))
        delays = arrival_delays(self._positions, directions, sound_speed=self._sound_speed)
        phases = self._radians_per_s * delays.T.astype(np.float32)
        sizes = np.abs(spectra) + np.float32(1e-15)
        beams = (spectra / sizes).transpose(2, 0, 1) @ (np.cos(phases) + 1j * np.sin(phases))
        fits = np.abs(beams.transpose(2, 1, 0)) / len(self._positions)  # (peaks, frames, bins), up to 1
        powers = sizes.mean(axis=1) ** 2
        heard = np.sort(powers[powers > 1e-28])
        floor = heard[len(heard) // 4] if len(heard) else 1
        suited = np.maximum(fits, 0.1) ** 16 * (powers / (powers + CLEAR_FLOORS * floor))
        own = np.maximum(suited - np.partition(suited, -2, axis=0)[-2], 0)  # the lead over the runner-up
        return np.stack([suited.sum(axis=(1, 2)), own.sum(axis=(1, 2))], axis=1).tolist()
