"""The directions that are searched."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from soundbearing.aliases import Floats, Ints
from soundbearing.geometry.directions import normalized
from soundbearing.geometry.view import View

NEIGHBOURS = 8


class Grid:
    """Points that cover a view, or a ring of it.

    Attributes:
        points: (points, 3), as `View` defines them.
        directions: (points, 3), unit vectors.
        spacing: between neighbouring points, about radians.
        dimensions: 1 if the points lie along a curve, else 2.
    """

    def __init__(self, view: View, points: Floats, spacing: float, dimensions: int) -> None:
        self.view = view
        self.points = points
        self.spacing = spacing
        self.dimensions = dimensions
        self.directions = view.directions(points)

    @classmethod
    def covering(cls, view: View, spacing: float) -> Grid:
        """An even grid over all that the array can observe."""
        if view.shape == "line":
            angles = np.linspace(0, np.pi, round(np.pi / spacing) + 1)[:, None]
            return cls(view, np.cos(angles) * view.axis + np.sin(angles) * view.facing, spacing, 1)
        if view.shape == "flat":
            plane = np.stack([view.axis, np.cross(view.facing, view.axis)])
            return cls(view, _disc(round(1 / spacing)) @ plane, spacing, 2)
        return cls(view, _fibonacci_sphere(round(4 * np.pi / (0.866 * spacing**2))), spacing, 2)

    @classmethod
    def along(cls, view: View, directions: Floats) -> Grid:
        """A grid of (points, 3) evenly spaced unit vectors on a ring or arc, such as a model's classes."""
        spacing = float(np.linalg.norm(directions[1] - directions[0]))
        return cls(view, view.points(directions), spacing, 1)

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def neighbours(self) -> Ints:
        """(points, 2 or 8) indices of each point's nearest others, nearest first."""
        count = min(2 if self.dimensions == 1 else NEIGHBOURS, len(self) - 1)
        lengths = np.sum(self.points**2, axis=1)
        rows = []
        for chunk in np.array_split(self.points, len(self) // 512 + 1):
            gaps = (lengths - 2 * chunk @ self.points.T).round(9) + 1e-14 * np.arange(len(self))
            nearest = np.argpartition(gaps, count, axis=1)[:, : count + 1]
            order = np.take_along_axis(gaps, nearest, axis=1).argsort(axis=1)
            rows.append(np.take_along_axis(nearest, order, axis=1)[:, 1:])
        return np.concatenate(rows)

    def interpolation(self, directions: Floats) -> tuple[Ints, Floats]:
        """Indices and weights, both (n, few), that read a map of this grid at (n, 3) unit vectors."""
        targets = self.view.points(directions)
        lengths = np.sum(self.points**2, axis=1)
        chunks = np.array_split(targets, len(targets) // 512 + 1)
        nearest = np.concatenate([(lengths - 2 * chunk @ self.points.T).argmin(axis=1) for chunk in chunks])
        cells = np.column_stack([nearest, self.neighbours[nearest]])
        gaps = np.sum((self.points[cells] - targets[:, None]) ** 2, axis=-1) / self.spacing**2
        weights = np.exp(-2 * (gaps - gaps[:, :1]))
        return cells, weights / weights.sum(axis=1, keepdims=True)

    @cached_property
    def tangents(self) -> Floats:
        """(points, 2, 3) axes along the grid; the second is outward on a disc, and zero on a curve."""
        if self.dimensions == 1:
            offsets = self.points[self.neighbours[:, 0]] - self.points
            outward = normalized(self.points)
            first = normalized(offsets - np.sum(offsets * outward, axis=1, keepdims=True) * outward)
            return np.stack([first, np.zeros_like(first)], axis=1)
        if self.view.shape == "flat":
            outward = normalized(self.points + 1e-9 * self.view.axis)
            return np.stack([np.cross(self.view.facing, outward), outward], axis=1)
        first = normalized(np.cross([0, 0, 1], self.points))
        return np.stack([first, np.cross(self.points, first)], axis=1)


def _disc(rings: int) -> Floats:
    """(points, 2) on concentric rings out to radius 1."""
    circles = [
        ring / rings * np.exp(2j * np.pi * np.arange(6 * ring) / (6 * ring)) for ring in range(1, rings + 1)
    ]
    points = np.concatenate([[0j], *circles])
    return np.stack([points.real, points.imag], axis=1)


def _fibonacci_sphere(count: int) -> Floats:
    index = np.arange(count)
    height = 1 - (2 * index + 1) / count
    turn = np.pi * (3 - np.sqrt(5)) * index
    level = np.sqrt(1 - height**2)
    return np.stack([level * np.cos(turn), level * np.sin(turn), height], axis=1)
