"""Random microphone arrays, of the kinds that people build."""

import numpy as np
from numpy.random import Generator

from soundbearing.aliases import Floats
from soundbearing.errors import InputError
from soundbearing.geometry.array import MicArray
from soundbearing.geometry.directions import normalized, unit_vectors

MIC_COUNTS = {
    "line": [2, 2, 2, 3, 4, 4, 4, 4, 5, 6, 6, 8, 12, 16],
    "flat": [3, 3, 3, 4, 4, 4, 4, 4, 5, 6, 6, 7, 8, 8, 8, 12, 16],
    "solid": [4, 4, 4, 5, 5, 6, 7, 7, 8, 8, 8, 12, 12, 16],
}
SHAPE_SHARES = {"line": 0.33, "flat": 0.42, "solid": 0.25}
LARGE_SHARES = {"line": 0.25, "flat": 0.1, "solid": 0.07}  # large lines are the cheapest to learn from


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def random_array(rng: Generator) -> MicArray:
    """A line along x, a flat array in the xy-plane or a solid one, from 2 cm to 3 m across."""
    shape = str(rng.choice(list(SHAPE_SHARES), p=list(SHAPE_SHARES.values())))
    while True:
        points = _SHAPES[shape](rng, int(rng.choice(MIC_COUNTS[shape])))
        points -= points.mean(0)
        large = rng.random() < LARGE_SHARES[shape]
        radius = log_uniform(rng, 0.14, 1.5) if large else log_uniform(rng, 0.025, 0.14)
        if not large and rng.random() < 0.04:
            radius = rng.uniform(0.01, 0.025)
        try:
            return MicArray(points * radius / np.linalg.norm(points, axis=1).max(), unit="m")
        except InputError:  # coincident, or flat and upright by chance
            continue


def _line(rng: Generator, mics: int) -> Floats:
    gaps = np.ones(mics) if rng.random() < 0.7 else rng.uniform(0.2, 1, mics)
    return np.outer(np.cumsum(gaps), [1, 0, 0])


def _flat(rng: Generator, mics: int) -> Floats:
    kind = rng.random()
    if kind < 0.55:
        return unit_vectors(np.arange(mics) * 360 / mics + rng.uniform(0, 360))
    if kind < 0.65 and mics > 3:
        return np.vstack([np.zeros(3), unit_vectors(np.arange(mics - 1) * 360 / (mics - 1))])
    if kind < 0.8:
        rows, columns = divmod(np.arange(mics), int(np.ceil(np.sqrt(mics))))
        return np.stack([columns, rows * rng.choice([1, rng.uniform(0.3, 1)]), 0 * rows], axis=1).astype(
            float
        )
    return rng.uniform(-1, 1, (mics, 3)) * [1, rng.uniform(0.2, 1), 0]


def _solid(rng: Generator, mics: int) -> Floats:
    kind, points = rng.random(), normalized(rng.normal(size=(mics, 3)))
    if kind < 0.3:  # evenly over a sphere
        for _ in range(30):
            gaps = points[:, None] - points
            pushes = gaps / (np.linalg.norm(gaps, axis=-1, keepdims=True) ** 3 + 1e-3)
            points = normalized(points + 0.2 * pushes.sum(1))
        return np.vstack([points[1:], np.zeros(3)]) if mics > 6 and rng.random() < 0.3 else points
    if kind < 0.7:
        return points
    return rng.uniform(-1, 1, (mics, 3)) * [1, rng.uniform(0.5, 1), log_uniform(rng, 0.1, 1)]


_SHAPES = {"line": _line, "flat": _flat, "solid": _solid}
