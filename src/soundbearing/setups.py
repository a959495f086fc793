"""The estimator of an array, and of what is left of it when microphones fail."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from soundbearing.aliases import Complexes, Floats, Ints, PathLike
from soundbearing.compiling import compiled
from soundbearing.errors import InputError
from soundbearing.estimators.base import Estimator, Search
from soundbearing.estimators.methods import build_estimator
from soundbearing.geometry.directions import arrival_delays, distances
from soundbearing.geometry.view import View, X, Y, Z
from soundbearing.tracking.peaks import PeakFinder

SHAPES = ("line", "flat", "solid")


class Setup:
    """An estimator and what goes with it.

    Attributes:
        mics: the array's microphones that it takes, in its order.
    """

    def __init__(self, search: Search, estimator: Estimator, mics: Ints) -> None:
        self.estimator = estimator
        self.finder = PeakFinder(estimator.grid, estimator.habits.rim_bias)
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
        powers = _frame_powers(spectra.view(np.float32), np.array(ticks), np.cos(phases), np.sin(phases))
        frames = np.maximum(np.count_nonzero(powers, axis=1), 1)
        return powers.sum(axis=1) / frames * (self.estimator.framing.power_scale / len(self.mics) ** 2)


class Setups:
    """Builds the setups of one locator."""

    def __init__(self, search: Search, method: str | None, model: PathLike | None) -> None:
        self.search = search
        self._method, self._model = method, model
        estimator = build_estimator(method, model, search)
        self.whole = Setup(search, estimator, np.asarray(estimator.mics))
        self._latest: tuple[tuple, Setup] | None = None  # an archive's files usually share their fault

    def without(self, faulty: Collection[int], toward: Floats) -> Setup:
        """The setup for the other microphones, of which there must be two.

        If they form only a line or a plane, it reports the side of that which holds the unit vector `toward`.
        An estimator that cannot do without the faulty ones stays as it is.
        """
        if not np.isin(self.whole.mics, list(faulty)).any():
            return self.whole
        working = np.delete(np.arange(len(self.search.positions)), list(faulty))
        positions = self.search.positions[working]
        view = _remaining_view(self.search.view, positions, toward)
        key = (*working.tolist(), *view.facing.round(6).tolist())
        if (latest := self._latest) and latest[0] == key:
            return latest[1]
        search = replace(self.search, positions=positions, view=view)
        try:
            estimator = build_estimator(self._method, self._model, search)
        except InputError:  # a model trained for the whole array, or MUSIC with too few left
            return self.whole
        setup = Setup(self.search, estimator, working[estimator.mics])
        self._latest = (key, setup)
        return setup


@compiled
def _frame_powers(spectra: Floats, ticks: Ints, cosines: Floats, sines: Floats) -> Floats:
    """(beams, frames), from interleaved complex spectra and (beams, mics, bins) steering."""
    beams, mics, bins = cosines.shape
    powers = np.zeros((beams, spectra.shape[1]), np.float32)
    real, imag = np.zeros(bins, np.float32), np.zeros(bins, np.float32)
    for beam in range(beams):
        for frame in range(spectra.shape[1]):
            for mic in range(mics):
                row, c, s = spectra[ticks[beam], frame, mic], cosines[beam, mic], sines[beam, mic]
                for k in range(bins):
                    real[k] += row[2 * k] * c[k] - row[2 * k + 1] * s[k]
                    imag[k] += row[2 * k] * s[k] + row[2 * k + 1] * c[k]
            power = np.float32(0)
            for k in range(bins):
                power += real[k] * real[k] + imag[k] * imag[k]
                real[k] = imag[k] = 0
            powers[beam, frame] = power
    return powers


def _remaining_view(view: View, positions: Floats, toward: Floats) -> View:
    centred, aperture = positions - positions.mean(0), float(distances(positions, positions).max())
    for facing in (toward, Z, Y, X):
        try:
            remaining = View.of(centred, aperture, facing)
        except InputError:  # this facing lies in the line or plane
            continue
        return remaining if SHAPES.index(remaining.shape) < SHAPES.index(view.shape) else view
    return view
