"""Whether measured delays fit a geometry, and the smallest change that makes them fit.

Delays are handled as *paths*: (..., segments, mics) metres by which each microphone is nearer the source
than the average one. A far source in direction u gives paths = positions @ u.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from soundbearing.aliases import Floats, Ints
from soundbearing.geometry.directions import distances, normalized

# Real rooms and microphones bend delays by up to about two thirds of these.
SHAPE_TOLERANCE, SHAPE_FLOOR = 0.09, 0.0075  # of the aperture; metres
LONG_TOLERANCE, LONG_FLOOR = 0.11, 0.004
SHORT_TOLERANCE = 0.3  # echoes shorten delays, and never lengthen them
MIN_MISFIT_SHARE = 0.2
SAME_DIRECTION = 0.25  # distance between unit vectors
NEAR_FIELD_APERTURE = 0.6  # metres; a larger array may well have sources within it
SHORTLIST = 300


def simultaneous(paths: Floats, aperture: float) -> Floats:
    """(segments,): true where all channels get the sound at once, as they do electrical interference."""
    return np.ptp(paths, axis=1) < min(0.1 * aperture, 0.006)


class Layout:
    """Microphone positions, and the paths that they allow."""

    def __init__(self, positions: Floats) -> None:
        self.positions = positions - positions.mean(axis=0)
        self.gaps = distances(positions, positions)
        self.aperture = float(self.gaps.max())
        basis, extents, _ = np.linalg.svd(self.positions, full_matrices=False)
        spanned, wide = extents > 0.02 * extents[0], extents > 0.25 * extents[0]
        self.leftover = np.eye(len(positions)) - 1 / len(positions) - basis[:, spanned] @ basis[:, spanned].T
        self.spare = len(positions) - 1 - int(spanned.sum())  # delays beyond those that fix a direction
        self.dimensions = int(wide.sum())
        self._to_direction = basis[:, wide] / extents[wide]

    def directions(self, paths: Floats) -> Floats:
        """Each segment's direction along the axes that the array spans well. Its length is the *reach*."""
        return paths @ self._to_direction

    def reach(self, paths: Floats) -> Floats:
        """1 for a source in line or level with the array, less for any other, and never truly more."""
        return np.linalg.norm(self.directions(paths), axis=-1)

    def shape_misfit(self, paths: Floats) -> Floats:
        """How far each segment is from a plane wave of any speed; over 1 is too far."""
        allowed = np.maximum(SHAPE_TOLERANCE * self.aperture * np.maximum(self.reach(paths), 1), SHAPE_FLOOR)
        return np.abs(paths @ self.leftover).max(axis=-1) / allowed

    def misfit(self, paths: Floats) -> Floats:
        """The same, for a plane wave at the speed of sound."""
        excess = self.reach(paths) - 1
        long = excess / max(LONG_TOLERANCE, LONG_FLOOR / self.aperture)
        short = -excess / SHORT_TOLERANCE * (self.dimensions == 3)
        return np.maximum(self.shape_misfit(paths), np.maximum(long, short))

    def cost(self, paths: Floats) -> Floats:
        """(...,) for ranking explanations. Of two that fit, it prefers sources nearer the array's plane."""
        raised = np.maximum(1 - self.reach(paths), 0) * (self.dimensions == 2)
        return np.mean(np.minimum(self.misfit(paths), 2) ** 2 + 2 * raised**2, axis=-1)

    def nearest_plane_wave(self, paths: Floats) -> Floats:
        return (paths - paths @ self.leftover) / np.maximum(self.reach(paths), 1)[..., None]

    def is_symmetry(self, order: Ints) -> bool:
        """Whether this order of the microphones is the same array, turned or mirrored."""
        return bool(np.abs(self.gaps[np.ix_(order, order)] - self.gaps).max() < 0.03 * self.aperture)

    def groups(self, paths: Floats) -> list[Ints]:
        """The segments of each distinct direction that two or more of them share."""
        directions = self.directions(paths)
        directions = directions / max(1, np.quantile(self.reach(paths), 0.9))
        close = distances(directions, directions) < SAME_DIRECTION
        groups = []
        while (counts := close.sum(axis=1)).max() >= 2:
            groups.append(members := np.flatnonzero(close[counts.argmax()]))
            close[members] = close[:, members] = False
        return groups

    def group_reaches(self, paths: Floats) -> Floats:
        reach = self.reach(paths)
        return np.array([np.median(reach[group]) for group in self.groups(paths)])

    def from_within(self, paths: Floats) -> Floats:
        """(segments,): true where only a source among the microphones of a large array would fit."""
        if self.aperture < NEAR_FIELD_APERTURE:
            return np.zeros(len(paths), bool)
        rng = np.random.default_rng(0)
        points = normalized(rng.normal(size=(4000, 3))) * rng.uniform(size=(4000, 1)) ** 0.5 * self.aperture
        ranges = distances(points, self.positions)
        near = ranges.mean(axis=1, keepdims=True) - ranges
        gaps = np.array([np.abs(near - segment).max(axis=1).min() for segment in paths])
        return (self.misfit(paths) > 1) & (gaps < 0.05 * self.aperture)


@dataclass(frozen=True)
class Repair:
    """A change after which the paths fit."""

    cost: float
    order: Ints | None = None  # microphone i is really on the channel now given to microphone order[i]
    scale: float | None = None
    late: tuple[int, float] | None = None  # a microphone, and its extra path in metres


def fits(layout: Layout, paths: Floats) -> bool:
    return not _often(layout.misfit(paths) > 1) and wrong_scale(layout, paths) is None


def _often(misfits: Floats) -> Floats:
    return (misfits.mean(axis=-1) >= MIN_MISFIT_SHARE) & (misfits.sum(axis=-1) >= 2)


def wrong_scale(layout: Layout, paths: Floats) -> float | None:
    """The factor that the positions lack, if the delays show one.

    Each direction has an error of its own, so the more there are, the smaller the factor that can be told.
    """
    reaches = layout.group_reaches(paths)
    if not len(reaches):
        return None
    if layout.dimensions == 3 and np.quantile(reaches, 0.75) < (
        0.85 if len(reaches) >= 3 else 1 - SHORT_TOLERANCE
    ):
        return float(np.quantile(reaches, 0.75))
    longest = reaches[reaches > max(0.85 * reaches.max(), 0.9)]  # the rest are raised sources
    margin = max(0.05 + (LONG_TOLERANCE - 0.05) / max(len(longest), 1), LONG_FLOOR / layout.aperture)
    if len(longest) and np.median(longest) > 1 + margin:
        return float(longest.max() if layout.dimensions == 1 else np.median(longest))
    return None


def repairs(layout: Layout, paths: Floats) -> list[Repair]:
    """The changes that make misfitting paths fit, likeliest first."""
    before = max(float(np.mean(layout.misfit(paths) > 1)), MIN_MISFIT_SHARE)
    misshapen = bool(_often(layout.shape_misfit(paths) > 1))

    def cured(changed: Floats) -> Floats:
        return np.mean(layout.misfit(changed) > 1, axis=-1) <= 0.25 * before

    found = []
    if (scale := wrong_scale(layout, paths)) and not misshapen and cured(paths / scale):
        found.append(Repair(float(layout.cost(paths / scale)), scale=scale))
    orders = _likely_orders(layout, paths)
    moved = np.count_nonzero(orders != np.arange(orders.shape[1]), axis=1)
    reordered = paths[:, orders].swapaxes(0, 1)
    costs = layout.cost(reordered) + 0.02 * moved + 0.15 * (not misshapen)
    for index in _best(costs, cured(reordered) & (moved > 0)):
        if not layout.is_symmetry(orders[index]):
            found.append(Repair(costs[index], orders[index], wrong_scale(layout, reordered[index])))
    if misshapen and not found:
        shape = layout.shape_misfit(reordered)
        costs = np.mean(np.minimum(shape, 2) ** 2, axis=-1) + 0.02 * moved
        for index in _best(costs, ~_often(shape > 1)):
            if (scale := wrong_scale(layout, reordered[index])) and cured(reordered[index] / scale):
                found.append(Repair(costs[index] + 0.2, orders[index], scale))
    for mic, extra in _likely_offsets(layout, paths):
        if cured(shifted := _shifted(paths, mic, extra)):
            found.append(Repair(float(layout.cost(shifted)) + 0.15, late=(mic, extra)))
    return sorted(found, key=lambda repair: round(repair.cost, 6))


def _best(costs: Floats, allowed: Floats) -> list[int]:
    return [int(index) for index in np.argsort(costs.round(6), kind="stable") if allowed[index]][:8]


def swaps(mics: int) -> Ints:
    """(orders, mics): every order that exchanges two microphones."""
    first, second = np.triu_indices(mics, 1)
    orders = np.tile(np.arange(mics), (len(first), 1))
    orders[np.arange(len(first)), first], orders[np.arange(len(first)), second] = second, first
    return orders


def _likely_orders(layout: Layout, paths: Floats) -> Ints:
    """(orders, mics): a shortlist of those that leave least outside a plane wave."""
    mics, moments = paths.shape[1], paths.T @ paths

    def leftovers(orders: Ints) -> Floats:
        chunks = np.array_split(orders, len(orders) // 256 + 1)
        return np.concatenate(
            [
                np.einsum("oij,ij->o", moments[part[:, :, None], part[:, None]], layout.leftover)
                for part in chunks
            ]
        )

    exchanges = swaps(mics)
    if mics <= 8:
        orders = np.array(list(itertools.permutations(range(mics))))
    else:  # too many to try: descend by swaps from the given order, from shifts of it, and from shuffles
        rng = np.random.default_rng(0)
        starts = [np.roll(np.arange(mics), shift) for shift in (0, 1, -1, 2, -2)]
        starts += [rng.permutation(mics) for _ in range(20 * (mics <= 16))]
        visited = []
        for order in starts:
            for _ in range(2 * mics):
                visited.append(order)
                changes = _swap_changes(layout.leftover, moments[np.ix_(order, order)])
                if changes.min() > -1e-4 * moments.trace():
                    break
                order = order[exchanges[changes.argmin()]]
        orders = np.unique(visited, axis=0)
    moved = np.count_nonzero(orders != np.arange(mics), axis=1)
    ranks = leftovers(orders) + 0.002 * moved / mics * moments.trace()
    return orders[np.argsort(ranks, kind="stable")[:SHORTLIST]]


def _swap_changes(weights: Floats, moments: Floats) -> Floats:
    """How sum(weights * moments) changes when two rows and columns of `moments` swap, in `swaps` order."""

    def separation(matrix: Floats) -> Floats:
        return matrix.diagonal()[:, None] + matrix.diagonal() - matrix - matrix.T

    changes = separation(weights) * separation(moments) - 2 * separation(weights @ moments)
    return changes[np.triu_indices(len(weights), 1)]


def _likely_offsets(layout: Layout, paths: Floats) -> Iterator[tuple[int, float]]:
    """For each microphone, the constant extra path that fits best."""
    for mic in range(paths.shape[1]):
        if layout.leftover[mic, mic] > 0.05:
            yield mic, -float(np.median(paths @ layout.leftover[mic])) / layout.leftover[mic, mic]
        elif len(layout.groups(paths)) >= 3:
            trials = (
                -2 * np.median(paths[:, mic]) * np.linspace(0, 1, 11)[:, None]
                + np.linspace(-1, 1, 41) * layout.aperture
            )
            costs = [layout.cost(_shifted(paths, mic, extra)) for extra in trials.flat]
            yield mic, float(trials.flat[np.argmin(costs)])


def _shifted(paths: Floats, mic: int, extra: float) -> Floats:
    mics = paths.shape[1]
    return paths + extra * ((np.arange(mics) == mic) - 1 / mics)
