"""What an array's shape lets it observe: a half circle, a hemisphere or the sphere."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from soundbearing.aliases import Floats
from soundbearing.errors import InputError
from soundbearing.geometry.directions import angles_deg, normalized

Shape = Literal["line", "flat", "solid"]
TOLERANCE = 0.02  # share of its size within which an array is a line or flat
X, Y, Z = np.eye(3)


@dataclass(frozen=True, eq=False)
class View:
    """The directions that an array can tell apart.

    Searching and tracking work on *points*: 3-vectors whose distance reflects what the array hears.
    A point is a unit vector, except on a flat array, where it is the vector's part in the plane.

    Attributes:
        axis: (3,), along a line or within a flat array's plane.
        facing: (3,), at right angles to a line or plane, on the side that is reported.
    """

    shape: Shape
    axis: Floats
    facing: Floats

    @classmethod
    def of(cls, centred: Floats, aperture: float, facing: Floats | None) -> View:
        """The view of (mics, 3) positions around their centroid."""
        axes = np.linalg.svd(centred)[2]
        along = centred @ axes.T
        if np.hypot(along[:, 1], along[:, 2]).max() <= TOLERANCE * aperture:
            return cls._of_line(axes[0], facing)
        if np.abs(along[:, 2]).max() <= TOLERANCE * aperture:
            return cls._of_plane(axes[2], facing)
        return cls("solid", X, Z)

    @classmethod
    def _of_line(cls, axis: Floats, facing: Floats | None) -> View:
        if np.hypot(axis[0], axis[1]) <= TOLERANCE:
            return cls("line", Z, X)
        if abs(axis[2]) <= TOLERANCE:
            axis = normalized(axis * [1, 1, 0])
        across = normalized(np.cross(Z, axis))
        if facing is None:
            facing = Y if abs(across[1]) > TOLERANCE else X
        if abs(across @ facing) <= TOLERANCE:
            raise InputError(
                "`facing` points along the line of microphones, or straight up or down. "
                "Point it sideways, toward the half-plane that holds the sources."
            )
        across = across * np.sign(across @ facing)
        return cls("line", axis * np.sign(np.cross(axis, across)[2]), across)

    @classmethod
    def _of_plane(cls, normal: Floats, facing: Floats | None) -> View:
        side = normal @ (Z if facing is None else facing)
        if abs(side) <= TOLERANCE:
            cause = "stands upright" if facing is None else "has a `facing` that lies in its own plane"
            example = ", ".join(f"{value + 0:g}" for value in normal.round(2))
            raise InputError(
                f"This flat array {cause}, so its front is unknown. "
                f"Set `facing` to the side that the sources are on: [{example}] or its opposite."
            )
        normal = normal * np.sign(side)
        reference = X if abs(normal[0]) < 0.9 else Y
        return cls("flat", normalized(reference - (reference @ normal) * normal), normal)

    @property
    def gives_azimuth(self) -> bool:
        return not (self.shape == "line" and self.axis[2] == 1)

    @property
    def gives_elevation(self) -> bool:
        return not (self.shape == "line" and self.axis[2] == 0)

    @property
    def ambiguity(self) -> str | None:
        """What the array cannot tell, in words; None if it observes the whole sphere."""
        azimuth, elevation = (round(float(angle)) for angle in angles_deg(self.facing))
        if self.shape == "solid":
            return None
        if self.shape == "flat":
            side = {90: "above it", -90: "below it"}.get(
                elevation, f"on the side toward azimuth {azimuth}, elevation {elevation}"
            )
            return f"A flat array cannot tell a source from its mirror image: sources are reported {side}."
        if not self.gives_azimuth:
            return "A vertical line array gives elevation and no azimuth."
        return (
            "A line array hears only the angle to its axis, so each source could be at its mirror image, "
            f"or above or below: sources are reported on the side toward azimuth {azimuth}."
        )

    def points(self, directions: Floats) -> Floats:
        """The (..., 3) points at which the array hears (..., 3) unit vectors."""
        if self.shape == "flat":
            return directions - (directions @ self.facing)[..., None] * self.facing
        if self.shape == "line":
            along = (directions @ self.axis).clip(-1, 1)[..., None]
            return along * self.axis + np.sqrt(1 - along**2) * self.facing
        return directions

    def directions(self, points: Floats) -> Floats:
        """The (..., 3) unit vectors reported for points, or for averages of points."""
        if self.shape == "flat":
            height = np.sqrt(np.maximum(0, 1 - np.sum(points**2, axis=-1, keepdims=True)))
            return normalized(points + height * self.facing)
        return self.points(normalized(points))

    def fold(self, directions: Floats) -> Floats:
        """The (..., 3) unit vectors that a perfect estimator would report for these true ones."""
        return self.directions(self.points(directions))

    def reported_angles(self, directions: Floats) -> list[tuple[float | None, float | None]]:
        """(azimuth_deg, elevation_deg) of (n, 3) unit vectors, with None for what is unobservable."""
        azimuths, elevations = angles_deg(directions)
        blank = [None] * len(directions)
        return list(
            zip(
                azimuths.tolist() if self.gives_azimuth else blank,
                elevations.tolist() if self.gives_elevation else blank,
                strict=True,
            )
        )
