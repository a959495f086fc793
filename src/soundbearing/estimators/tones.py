"""Pure tones, whose few bins cannot tell a direction from its aliases."""

import numpy as np

from soundbearing.aliases import Floats
from soundbearing.geometry.grid import Grid

TONE_PROMINENCE = 300  # a tone has this many times the power of any bin away from it
ALIAS_CONFIDENCE = 0.25  # the most that is given to a direction with an alias


def tone_bins(powers: Floats) -> Floats:
    """Marks, in (ticks, bins) powers, the bins of a single dominant tone."""
    loudest = powers.argmax(axis=1, keepdims=True)
    offsets = np.abs(np.arange(powers.shape[1]) - loudest)
    rest = (powers * (offsets > 2)).max(axis=1, keepdims=True)
    # At the band's edge, it may be the skirt of a sound outside.
    inside = (loudest > 0) & (loudest < powers.shape[1] - 1) & (powers.shape[1] > 10)
    return (offsets <= 1) & inside & (powers.max(axis=1, keepdims=True) > TONE_PROMINENCE * rest)


def is_aliased(values: Floats, grid: Grid, height: float) -> bool:
    """Whether a (points,) map has, away from its highest peak, another of this relative height."""
    high = np.flatnonzero(values > height * values.max())
    peaks = high[values[high] >= values[grid.neighbours[high]].max(axis=1)]
    gaps = np.linalg.norm(grid.points[peaks] - grid.points[values.argmax()], axis=1)
    return bool(np.any(gaps > 3 * grid.spacing))
