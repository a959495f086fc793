"""MUSIC: directions whose steering vectors lie in the signal subspace of each bin."""

import math
from dataclasses import dataclass

import numpy as np

from soundbearing.aliases import Complexes, Floats
from soundbearing.errors import InputError
from soundbearing.estimators import subspaces
from soundbearing.estimators.base import MEMORY_S, Maps, Search, leaky_sums
from soundbearing.estimators.srp import IDLE_WEIGHT, Evidence, SrpPhat, SrpState
from soundbearing.geometry.directions import arrival_delays
from soundbearing.tracking.habits import Habits

MAX_MICS = 16
MAX_BINS = 256  # of a longer frame, every second or fourth bin and so on is used
SHARPNESS = 3.5
BLUR = 0.06  # widens each null, since one narrower than the grid would be hit or missed by chance
NOW_MEMORY_S = 0.04  # lends a few frames to steps that have only one


@dataclass
class _State:
    presence: SrpState
    covariances: Complexes  # (memories, bins, mics, mics), for `now` and perhaps `recent`
    bases: Complexes  # (memories, bins, rank, mics)
    decays: Floats  # (memories,)
    total: Floats  # (points,), the running sum of the ticks' pseudo-spectra


class Music:
    """Sums the pseudo-spectra of all bins. The subspace has as many dimensions as `sources`, or else one.

    One dimension still finds several talkers, since they seldom share a bin. A pseudo-spectrum has peaks
    even in noise, so the height of the map comes from SRP-PHAT's test for a source. So does the map
    of a pure tone: in its one bin the two methods agree, and the other bins would add only noise.
    """

    habits = Habits()
    normalizes = False

    def __init__(self, search: Search) -> None:
        self._detector = SrpPhat(search, MAX_MICS)
        self.mics, self.framing, self.grid = self._detector.mics, self._detector.framing, self._detector.grid
        sources = search.sources or 1
        self._rank = min(sources, len(self.mics) - 1)
        stereo_pair = self.normalizes and sources == len(self.mics) == 2
        if sources > self._rank and not stereo_pair:
            raise InputError(
                f"MUSIC needs more microphones than sources, but it has {len(self.mics)} for {sources}. "
                "Lower --sources, or use --method srp-phat."
            )
        # Over seconds the sounds mix, and one dimension would lie between them: sum the ticks' maps instead.
        self._memories_s = [NOW_MEMORY_S, MEMORY_S] if self._rank > 1 else [NOW_MEMORY_S]
        frequencies = self.framing.frequencies
        self._stride = math.ceil(len(frequencies) / MAX_BINS)
        self._bins = len(frequencies[:: self._stride])
        delays = arrival_delays(
            search.positions[self.mics], self.grid.directions, sound_speed=search.sound_speed
        )
        # The first bin's steering vectors, and the factor from each bin's to the next: (2, 2, mics, points)
        phases = (
            -2 * np.pi * np.multiply.outer([frequencies[0], self._stride / self.framing.frame_s], delays.T)
        )
        self._steering = np.ascontiguousarray(np.stack([np.cos(phases), np.sin(phases)], axis=1), np.float32)

    def start(self, tick_s: float) -> _State:
        memories, mics = len(self._memories_s), len(self.mics)
        return _State(
            self._detector.start(tick_s),
            np.zeros((memories, self._bins, mics, mics), np.complex64),
            np.zeros((memories, self._bins, self._rank, mics), np.complex64),
            np.exp(-tick_s / np.array(self._memories_s, np.float32)),
            np.zeros(len(self.grid), np.float32),
        )

    def step(self, spectra: Complexes, state: _State) -> Maps:
        now, recent = self._detector.evidence(spectra, state.presence)
        sums = self._pseudo_spectra(spectra, state)
        if len(sums) == 1:
            weighted = sums[0] * (IDLE_WEIGHT + now.presence[:, None])
            return Maps(
                self._maps(now, sums[0]),
                self._maps(recent, leaky_sums(weighted, state.total, state.presence.decay)),
            )
        return Maps(self._maps(now, sums[0]), self._maps(recent, sums[1]))

    def _pseudo_spectra(self, spectra: Complexes, state: _State) -> Floats:
        """(memories, ticks, points), summed over bins."""
        snapshots = np.ascontiguousarray(spectra[..., :: self._stride].transpose(3, 0, 1, 2))
        shape, basis = (len(state.decays), len(spectra)), (self._rank, len(self.mics))
        bases = np.empty((self._bins, *shape, *basis), np.complex64)
        subspaces.track(snapshots, state.decays, state.covariances, state.bases, bases)
        sums = np.zeros((math.prod(shape), len(self.grid)), np.float32)
        by_map = bases.reshape(self._bins, -1, *basis)
        subspaces.add_pseudo_spectra(by_map, self._steering, BLUR, self.normalizes, sums)
        return sums.reshape(*shape, -1)

    def _maps(self, evidence: Evidence, sums: Floats) -> Floats:
        power = np.where(evidence.tonal[:, None], evidence.power, sums)
        return self._detector.maps(evidence._replace(power=power), SHARPNESS)


class NormMusic(Music):
    """MUSIC with each bin's pseudo-spectrum scaled to a peak of 1, so that no few bins decide.

    Since each bin then has one vote, two microphones can find two sources that seldom share a bin.
    """

    normalizes = True
