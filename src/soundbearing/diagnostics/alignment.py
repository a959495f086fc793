"""Microphone positions from sounds at known directions, and how a stated array maps onto them."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from soundbearing.aliases import Floats, Ints
from soundbearing.geometry.directions import distances


def free_positions(directions: Floats, paths: Floats) -> Floats:
    """(mics, axes) positions that best explain (takes, mics) paths from (takes, axes) directions.

    Takes that disagree with the rest, such as mislabelled ones, lose their weight.
    """
    weights = np.ones((len(paths), 1))
    for _ in range(20):
        positions = np.linalg.lstsq(weights * directions, weights * paths, rcond=None)[0].T
        errors = np.linalg.norm(paths - directions @ positions.T, axis=1, keepdims=True)
        usual = max(3 * np.median(errors), 0.05 * np.abs(paths).max(), 1e-9)
        weights = 1 / np.sqrt(1 + (errors / usual) ** 4)
    return positions


@dataclass(frozen=True)
class Alignment:
    """Channel i carries the stated microphone `order[i]`, once the array is turned and scaled."""

    order: Ints
    turn: Floats  # (axes, axes), orthogonal; a mirror image if its determinant is negative
    scale: float
    error: float  # root mean square distance from the measured positions, as a share of their spread

    @classmethod
    def with_order(cls, stated: Floats, measured: Floats, order: Ints) -> "Alignment":
        """The best turn and scale between centred (mics, axes) positions (orthogonal Procrustes)."""
        left, gains, right = np.linalg.svd(measured.T @ stated[order])
        if gains[-1] < 1e-3 * gains[0] and len(gains) > 1 and np.linalg.det(left @ right) < 0:
            left[:, -1] *= -1  # a line is its own mirror image
        turn, scale = left @ right, gains.sum() / np.sum(stated**2)
        error = np.linalg.norm(scale * stated[order] @ turn.T - measured) / np.linalg.norm(measured)
        return cls(order, turn, float(scale), float(error))

    @classmethod
    def best(cls, stated: Floats, measured: Floats) -> "Alignment":
        """Of those that fit about equally, the simplest: fewest channels moved, no mirror, least turn."""
        found = {}
        given = np.arange(len(stated))
        size = np.linalg.norm(measured) / np.linalg.norm(stated)
        orders = [given] + [_nearest(size * stated @ turn.T, measured) for turn in _starts(stated.shape[1])]
        while orders:
            order = orders.pop()
            if (key := order.tobytes()) not in found:
                found[key] = alignment = cls.with_order(stated, measured, order)
                orders.append(_nearest(alignment.placed(stated, given), measured))
        least = min(alignment.error for alignment in found.values())
        return min(
            (alignment for alignment in found.values() if alignment.error <= 1.15 * least + 0.02),
            key=lambda each: (np.count_nonzero(each.order != given), each.mirrored, -each.turn.trace()),
        )

    @property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.turn) < 0)

    def placed(self, stated: Floats, order: Ints | None = None) -> Floats:
        return self.scale * stated[self.order if order is None else order] @ self.turn.T


def _nearest(placed: Floats, measured: Floats) -> Ints:
    """The microphone for each channel. Of microphones that coincide on these axes, each keeps its channel."""
    costs = distances(measured, placed) ** 2
    return linear_sum_assignment(costs - 1e-6 * costs.max() * np.eye(len(costs)))[1].astype(int)


def _starts(axes: int) -> Floats:
    """(starts, axes, axes) turns and mirror images, close enough together for the search to reach any."""
    rng, count = np.random.default_rng(0), 100 * axes**2
    return np.linalg.qr(rng.normal(size=(count, axes, axes)))[0] * rng.choice([-1, 1], (count, 1, axes))
