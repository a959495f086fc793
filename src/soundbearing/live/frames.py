"""What the page is told: the array once, then one small frame per step."""

from __future__ import annotations

import base64
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from soundbearing.aliases import Floats, Ints
from soundbearing.geometry.directions import unit_vectors

if TYPE_CHECKING:
    from soundbearing.geometry.grid import Grid
    from soundbearing.locator import Locator
    from soundbearing.results import Detection, Step

BEARINGS = 120  # of the map on the page, evenly spaced from 0 degrees
ELEVATIONS_DEG = np.arange(-75, 76, 15)
FLOOR_DB = -120.0


@dataclass(frozen=True)
class Frame:
    """One step, or several merged.

    Attributes:
        profile: (BEARINGS,) uint8, the direction map seen from above.
        levels_db: (mics,), dB full scale.
    """

    time_s: float
    detections: list[Detection]
    profile: Ints
    levels_db: Floats

    def merged(self, later: Frame) -> Frame:
        """One frame for both, with the peaks of each and every track's surest detection."""
        ranked = sorted([*self.detections, *later.detections], key=lambda found: found.confidence)
        return Frame(
            (self.time_s + later.time_s) / 2,
            list({found.track: found for found in ranked}.values()),
            np.maximum(self.profile, later.profile),
            np.maximum(self.levels_db, later.levels_db),
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "time": round(float(self.time_s), 4),
            "tracks": [
                [
                    int(found.track),
                    rounded(found.azimuth_deg, 1),
                    rounded(found.elevation_deg, 1),
                    rounded(found.confidence, 2),
                    round(max(FLOOR_DB, found.level_db)),
                ]
                for found in self.detections
            ],
            "map": base64.b64encode(self.profile.tobytes()).decode(),
            "levels": self.levels_db.round().astype(int).tolist(),
        }


class Framer:
    """Turns steps into frames, for one grid. On a vertical line array the bearing is the elevation."""

    def __init__(self, grid: Grid) -> None:
        view, bearings = grid.view, np.arange(BEARINGS) * 360 / BEARINGS
        if not view.gives_azimuth:
            directions = unit_vectors(0, bearings)[:, None]
        else:
            directions = unit_vectors(bearings[:, None], ELEVATIONS_DEG if grid.dimensions == 2 else [0])
        points = view.points(directions)
        squares = (
            np.sum(points**2, -1, keepdims=True) + np.sum(grid.points**2, 1) - 2 * points @ grid.points.T
        )
        count = min(grid.dimensions + 1, len(grid))
        self._nearest = np.argpartition(squares, count - 1)[..., :count].copy()
        weights = 1 / np.sqrt(np.take_along_axis(squares, self._nearest, -1).clip(1e-12))
        visible = np.sum(view.fold(directions) * directions, -1, keepdims=True) > 0.999
        self._weights = 255 * visible * weights / weights.sum(-1, keepdims=True)

    def __call__(self, step: Step) -> Frame:
        profile = np.einsum("ben,ben->be", step.map[self._nearest], self._weights).max(1)
        levels = np.fmin(np.fmax(step.levels_db, FLOOR_DB), -FLOOR_DB)
        return Frame(step.time_s, step.detections, profile.round().clip(0, 255).astype(np.uint8), levels)


def describe(locator: Locator, name: str) -> dict[str, Any]:
    """The facts that hold for a whole run."""
    array, view = locator.array, locator.array.view
    return {
        "name": name,
        "array": array.name or "array",
        "positions": array.centred.round(5).tolist(),
        "channels": list(array.channels or range(len(array))),
        "shape": view.shape,
        "facing": view.facing.round(5).tolist(),
        "hasAzimuth": bool(view.gives_azimuth),
        "ambiguity": view.ambiguity,
        "step": locator.step,
    }


def rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(float(value), digits)
