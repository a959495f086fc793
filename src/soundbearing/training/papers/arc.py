"""The directions that a classifier chooses among."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from soundbearing.aliases import Floats, Ints
from soundbearing.geometry.directions import distances, normalized
from soundbearing.geometry.view import View, X, Y, Z

UPRIGHT = 0.5  # a flat array whose normal rises less than this cannot tell front from back


@dataclass(frozen=True, eq=False)
class Arc:
    """The horizon, or the half circle that a line or an upright array observes, cut into `classes`."""

    view: View
    classes: int

    @property
    def closed(self) -> bool:
        view = self.view
        return view.shape == "solid" or (view.shape == "flat" and abs(view.facing[2]) >= UPRIGHT)

    @property
    def span(self) -> float:
        """Radians."""
        return 2 * np.pi if self.closed else np.pi

    @property
    def directions(self) -> Floats:
        """(classes, 3) unit vectors."""
        return self.at(np.linspace(0, self.span, self.classes, endpoint=not self.closed))

    def at(self, angles: Floats) -> Floats:
        """(n, 3) unit vectors at (n,) radians along the arc."""
        start, middle = X, Y
        if self.view.shape == "line":
            start, middle = self.view.axis, self.view.facing
        elif not self.closed:
            middle = normalized(self.view.facing * [1, 1, 0])
            start = np.cross(middle, Z)
        return np.outer(np.cos(angles), start) + np.outer(np.sin(angles), middle)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """(count, 3) unit vectors anywhere on the arc."""
        return self.at(rng.uniform(0, self.span, count))

    def classify(self, directions: Floats) -> Ints:
        """The class of each of (n, 3) unit vectors, on the arc or off it."""
        if self.view.shape != "line":
            directions = normalized(directions * [1, 1, 0])
        ours = self.directions
        if not self.closed:
            directions, ours = self.view.fold(directions), self.view.fold(ours)
        return distances(directions, ours).argmin(axis=1)
