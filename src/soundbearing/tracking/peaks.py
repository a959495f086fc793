"""The peaks of direction maps, refined between grid points."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from soundbearing.aliases import Floats, Ints
from soundbearing.geometry.grid import Grid

SEPARATION = math.radians(15)  # a weaker peak this near a stronger one is the same source
ROUNDNESS = 0.02  # how strongly a fit prefers a round peak; decides where neighbours lie on one side only
RIM_RADIUS = 0.8  # of a flat array's disc: elevations under about 37 degrees
TINY = 1e-30

Point = Sequence[float]  # as `View` defines it


class Peak(NamedTuple):
    point: Point
    height: float  # at `cell`, which is where an estimator puts its confidence
    cell: int  # the grid point that it was refined from


class PeakFinder:
    """Finds peaks on one grid, by fitting a quadratic to the logarithm of a map around each maximum."""

    def __init__(self, grid: Grid, rim_bias: float = 0.0) -> None:
        self.grid, self._rim_bias = grid, rim_bias
        offsets = (grid.points[grid.neighbours] - grid.points[:, None]) / grid.spacing
        x, y = np.einsum("pnc,pac->apn", offsets, grid.tangents)
        if grid.dimensions == 1:  # arc lengths, which stay right on a coarse ring
            x = np.sign(x) * np.linalg.norm(offsets, axis=-1)
        terms = np.stack([x, y, x * x / 2, y * y / 2, x * y], axis=1)
        weighted = terms / np.maximum(x * x + y * y, 0.1)[:, None] ** 2
        unround = np.array([[0, 0, 1, -1, 0], [0, 0, 0, 0, 2]])
        normal = weighted @ terms.transpose(0, 2, 1) + ROUNDNESS * unround.T @ unround + 1e-9 * np.eye(5)
        self._fits = np.linalg.solve(normal, weighted)  # (points, 5, neighbours)

    def find(self, maps: Floats, floor: float, limit: int) -> list[list[Peak]]:
        """For each of (maps, points), up to `limit` separate peaks above `floor`, highest first."""
        found: list[list[Peak]] = [[] for _ in maps]
        rows, cells = np.divmod(np.flatnonzero(maps > floor), maps.shape[1])
        around = maps[rows[:, None], self.grid.neighbours[cells]]
        centres = maps[rows, cells]
        top = (centres >= around.max(axis=1)) & (centres > around.min(axis=1))
        if not top.any():
            return found
        rows, cells, heights = rows[top], cells[top], centres[top]
        points = self._refined(cells, heights, around[top])
        order = np.argsort(-heights, kind="stable")
        for row, cell, point, height in zip(
            *(a[order].tolist() for a in (rows, cells, points, heights)), strict=True
        ):
            peaks = found[row]
            if len(peaks) < limit and is_apart(point, peaks):
                peaks.append(Peak(point, min(height, 1.0), cell))
        return found

    def _refined(self, cells: Ints, centres: Floats, around: Floats) -> Floats:
        drops = np.log(np.maximum(around / centres[:, None], 1e-6))
        gx, gy, hxx, hyy, hxy = (self._fits[cells] @ drops[..., None])[..., 0].T
        hxx, hyy = np.minimum(hxx, -1e-9), np.minimum(hyy, -1e-9)
        hxy = np.where(hxy**2 < 0.9 * hxx * hyy, hxy, 0)  # no clear maximum: fit each axis alone
        determinant = hxx * hyy - hxy**2
        x = np.minimum(np.maximum((hxy * gy - hyy * gx) / determinant, -1), 1)
        y = np.minimum(np.maximum((hxy * gx - hxx * gy) / determinant, -1), 1)
        grid = self.grid
        on_disc = grid.view.shape == "flat" and grid.dimensions == 2
        radii = np.linalg.norm(grid.points[cells], axis=1)
        y = y - on_disc * (radii > RIM_RADIUS) * self._rim_bias / grid.spacing
        if on_disc and (outside := y * grid.spacing > 1 - radii).any():
            y = np.where(outside, (1 - radii) / grid.spacing, y)
            x = np.where(outside, np.clip(-(gx + hxy * y) / hxx, -1, 1), x)
        tangents = grid.tangents[cells]
        points = grid.points[cells] + grid.spacing * (
            x[:, None] * tangents[:, 0] + y[:, None] * tangents[:, 1]
        )
        lengths = np.linalg.norm(points, axis=1)
        points /= (np.maximum(lengths, 1) if on_disc else lengths / np.maximum(radii, TINY) + TINY)[:, None]
        if grid.view.shape == "line":
            points = grid.view.points(points)
        return points


def is_apart(point: Point, peaks: Sequence[Peak]) -> bool:
    """Is the point far enough from all these peaks to be another source?"""
    return all(math.dist(point, peak.point) > SEPARATION for peak in peaks)
