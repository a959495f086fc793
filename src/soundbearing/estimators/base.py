"""The interface that every estimator has."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from soundbearing.aliases import Complexes, Floats, Ints
from soundbearing.audio.stft import Framing
from soundbearing.geometry.directions import SOUND_SPEED, distances
from soundbearing.geometry.grid import Grid
from soundbearing.geometry.view import View
from soundbearing.tracking.habits import Habits

MEMORY_S = 2.0  # time constant of `Maps.recent`


@dataclass(frozen=True, eq=False)
class Search:
    """What to look for, and with which microphones."""

    positions: Floats  # (mics, 3), metres, around the array's centroid
    view: View
    sound_speed: float = SOUND_SPEED
    band: tuple[float, float] | None = None
    sources: int | None = None
    target: str = "any"


class Maps(NamedTuple):
    """Two (ticks, points) maps, from 0 to 1. The logarithm of each is smooth around its peaks."""

    now: Floats  # confidence that a source sounds there during the tick
    recent: Floats  # confidence that one has sounded there over the last few seconds


class Estimator(Protocol):
    """Turns spectra into direction maps, one per *tick* (about 0.1 s of frames), using only the past."""

    framing: Framing
    grid: Grid
    habits: Habits
    mics: Ints  # the microphones whose spectra `step` takes, as rows of `Search.positions`

    def start(self, tick_s: float) -> Any:
        """A fresh state, for ticks of this length. The estimator itself never changes."""

    def step(self, spectra: Complexes, state: Any) -> Maps:
        """The maps of (ticks, frames, mics, bins) spectra. Updates `state` in place."""


def leaky_sums(values: Floats, total: Floats, decay: float) -> Floats:
    """Running sums of (ticks, ...) values that shrink by `decay` each tick. Updates `total` in place."""
    sums = np.empty_like(values)
    for tick, value in enumerate(values):
        total *= decay
        total += value
        sums[tick] = total
    return sums


def spread_subset(positions: Floats, limit: int) -> Ints:
    """Indices of up to `limit` well-spread microphones, chosen and ordered by position alone."""
    order = np.lexsort(positions.round(6).T)
    if len(order) <= limit:
        return order
    gaps = distances(positions[order], positions[order]).round(6)
    chosen = [int(gaps.sum(axis=1).argmax())]
    while len(chosen) < limit:
        chosen.append(int(gaps[chosen].min(axis=0).argmax()))
    return order[np.sort(chosen)]


def spread_s(positions: Floats, sound_speed: float) -> float:
    """Standard deviation of arrival times along the array's longest axis: the measure of its resolution."""
    centred = positions - positions.mean(0)
    return float(np.linalg.norm(centred, 2) / np.sqrt(len(positions)) / sound_speed)
