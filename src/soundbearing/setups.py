"""The estimator of an array, and of what is left of it when microphones fail."""

import numpy as np

from soundbearing.aliases import Complexes, Floats, Ints, PathLike
from soundbearing.estimators.base import Estimator, Search
from soundbearing.estimators.methods import build_estimator
from soundbearing.geometry.directions import arrival_delays
from soundbearing.tracking.peaks import PeakFinder


class Setup:
    """An estimator and what goes with it.

    Attributes:
        mics: the array's microphones that it takes, in its order.
    """

    def __init__(self, search: Search, estimator: Estimator, mics: Ints) -> None:
        self.estimator = estimator
        self.finder = PeakFinder(estimator.grid)
        self.mics = mics
        self._positions = search.positions[mics]
        self._sound_speed = search.sound_speed
        self._radians_per_s = (2 * np.pi * estimator.framing.frequencies).astype(np.float32)

    def beam_powers(self, spectra: Complexes, ticks: list[int], directions: Floats) -> Floats:
        """Mean squares of delay-and-sum beams.

        Args:
            spectra: (ticks, frames, mics, bins).
            ticks, directions: (beams,) and (beams, 3), when and where to listen.
        """
        delays = arrival_delays(self._positions, directions, sound_speed=self._sound_speed)
        phases = delays.astype(np.float32)[..., None] * self._radians_per_s
        steering = np.empty(phases.shape, np.complex64)
        steering.real, steering.imag = np.cos(phases), np.sin(phases)
        beams = np.array(
            [(spectra[tick] * toward).sum(axis=1) for tick, toward in zip(ticks, steering, strict=True)]
        )
        powers = np.vecdot(beams, beams).real
        frames = np.maximum(np.count_nonzero(powers, axis=1), 1)
        return powers.sum(axis=1) / frames * (self.estimator.framing.power_scale / len(self.mics) ** 2)


class Setups:
    """Builds the setups of one locator."""

    def __init__(self, search: Search, method: str | None, model: PathLike | None) -> None:
        self.search = search
        self._method, self._model = method, model
        estimator = build_estimator(method, model, search)
        self.whole = Setup(search, estimator, np.asarray(estimator.mics))
