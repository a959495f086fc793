"""What a picture needs of a recording, gathered in flat memory."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from soundbearing.aliases import Floats
from soundbearing.geometry.directions import unit_vectors

if TYPE_CHECKING:
    from soundbearing.geometry.grid import Grid
    from soundbearing.results import Detection, Step

MAX_DOTS = 20_000
CELL_DEG = 3
STEEPEST_DEG = 60  # nearer to straight up or down, a source would light up every azimuth


class Overview:
    """Detections, thinned to what a picture can show, and the mean direction map while sources sound."""

    def __init__(self, grid: Grid | None = None) -> None:
        self.grid = grid
        self._dots: dict[tuple[int, int, int], Detection] = {}  # the most confident of each cell
        self._cell_s = 0.005
        self._map_sum = np.zeros(0 if grid is None else len(grid))
        self._weight = 1e-12

    @property
    def detections(self) -> list[Detection]:
        return list(self._dots.values())

    def write(self, step: Step) -> None:
        weight = float(step.map.max()) ** 4
        self._map_sum += weight * step.map
        self._weight += weight
        self.add(step.detections)

    def add(self, detections: Iterable[Detection]) -> None:
        for found in detections:
            self._place(found)
            while len(self._dots) > MAX_DOTS:
                dots, self._dots = self.detections, {}
                self._cell_s *= 2
                for dot in dots:
                    self._place(dot)

    def profile(self, angles_deg: Floats) -> Floats | None:
        """The map's highest value at each azimuth (each elevation, for a vertical line); None without one."""
        if (grid := self.grid) is None:
            return None
        if not grid.view.gives_azimuth:
            rings = [unit_vectors(0, angles_deg)]
        else:
            heights = np.arange(-STEEPEST_DEG, STEEPEST_DEG + 1, 6) if grid.dimensions == 2 else [0]
            rings = [unit_vectors(angles_deg, height) for height in heights]
        return np.max([self._smoothed(grid, grid.view.points(ring)) for ring in rings], axis=0)

    def _smoothed(self, grid: Grid, points: Floats) -> Floats:
        gaps = np.sum(grid.points**2, axis=1) - 2 * points @ grid.points.T  # squared, less a constant per row
        weights = np.exp(np.maximum((gaps.min(axis=1, keepdims=True) - gaps) * 2 / grid.spacing**2, -50))
        return weights @ (self._map_sum / self._weight) / weights.sum(axis=1)

    def _place(self, found: Detection) -> None:
        angles = (found.azimuth_deg or 0) // CELL_DEG, (found.elevation_deg or 0) // (2 * CELL_DEG)
        cell = int(found.time_s / self._cell_s), int(angles[0]), int(angles[1])
        if cell not in self._dots or found.confidence > self._dots[cell].confidence:
            self._dots[cell] = found
