"""Angles, unit vectors and plane-wave delays."""

import numpy as np
from numpy.typing import ArrayLike

from soundbearing.aliases import Floats

SOUND_SPEED = 343.0


def unit_vectors(azimuth_deg: ArrayLike, elevation_deg: ArrayLike = 0.0) -> Floats:
    """(..., 3) unit vectors toward the given angles."""
    azimuth, elevation = np.broadcast_arrays(np.radians(azimuth_deg), np.radians(elevation_deg))
    level = np.cos(elevation)
    return np.stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)], axis=-1)


def angles_deg(vectors: Floats) -> tuple[Floats, Floats]:
    """Azimuth in [0, 360) and elevation of (..., 3) vectors."""
    x, y, z = vectors[..., 0], vectors[..., 1], vectors[..., 2]
    azimuth = np.degrees(np.arctan2(y, x)).round(9) % 360
    return azimuth, np.degrees(np.arctan2(z, np.hypot(x, y)))


def angle_between_deg(a: Floats, b: Floats) -> Floats:
    """Angle between (..., 3) unit vectors."""
    return np.degrees(np.arccos(np.sum(a * b, axis=-1).clip(-1, 1)))


def normalized(vectors: Floats) -> Floats:
    """(..., 3) vectors scaled to length 1; a zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def distances(a: Floats, b: Floats) -> Floats:
    """(n, m) distances between (n, 3) and (m, 3) points."""
    return np.linalg.norm(a[:, None] - b, axis=-1)


def arrival_delays(positions: Floats, directions: Floats, *, sound_speed: float = SOUND_SPEED) -> Floats:
    """Plane-wave arrival times, relative to the origin.

    Args:
        positions: (mics, 3), metres.
        directions: (..., 3), unit vectors toward the source.

    Returns:
        (..., mics), seconds; negative is earlier.
    """
    return -(directions @ positions.T) / sound_speed


def diffuse_coherence(positions: Floats, frequencies: Floats, *, sound_speed: float = SOUND_SPEED) -> Floats:
    """(frequencies, mics, mics) coherence of sound that arrives equally from all sides."""
    return np.sinc(2 * frequencies[:, None, None] * distances(positions, positions) / sound_speed)
