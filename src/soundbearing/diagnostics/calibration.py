"""Fit an array's channel order, mirror, rotation, scale and positions to labelled recordings."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from soundbearing.aliases import Floats, Ints, PathLike
from soundbearing.datasets import Dataset
from soundbearing.diagnostics.alignment import Alignment, free_positions
from soundbearing.diagnostics.takes import Take, measure_takes
from soundbearing.errors import InputError
from soundbearing.geometry.array import MicArray
from soundbearing.geometry.directions import SOUND_SPEED, angle_between_deg, distances, normalized
from soundbearing.settings import checked_sound_speed

MIN_SPREAD = 0.15  # of the directions along an axis, relative to the widest; two that are 17 degrees apart
FOLD_DEG = 15.0  # takes this close are one direction, and are held out together
MAX_FOLDS = 24
MISFIT_DEG = 20.0
RESHAPED = 0.15  # an alignment error above this means that the stated shape is wrong


@dataclass(frozen=True)
class Calibration:
    """The fitted array, and how it differs from the stated one. `str` gives it in words.

    Attributes:
        array: its microphones are in channel order.
        order: the channel that each stated microphone turns out to be on.
        mirrored, rotation_deg, scale: the stated y was negated, then the array turned about +z, then scaled.
        moved_m: the furthest that a microphone moved beyond that; 0 if the stated shape was kept.
        error_before_deg, error_after_deg: median angle between a take's label and its measured direction.
        held_out: each take's error after comes from a fit that left its direction out.
    """

    array: MicArray
    order: tuple[int, ...]
    mirrored: bool
    rotation_deg: float
    scale: float
    moved_m: float
    error_before_deg: float
    error_after_deg: float
    held_out: bool
    takes: int
    directions: int
    notes: tuple[str, ...]
    reordered: bool = field(repr=False, default=False)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"array": self.array.to_dict()}

    def __str__(self) -> str:
        moved = f"moved by up to {self.moved_m * 1000:.1f} mm" if self.moved_m else "shape as stated"
        lines = [
            f"Fitted to {self.takes} sounds from {self.directions} directions.",
            f"Channel order: {','.join(map(str, self.order)) if self.reordered else 'as stated'}",
            f"Mirrored:      {'yes' if self.mirrored else 'no'}",
            f"Rotation:      {self.rotation_deg:.1f} degrees counter-clockwise",
            f"Scale:         {self.scale:.3f} ({self.array.aperture * 100:.1f} cm across)",
            f"Positions:     {moved}",
            f"Median error:  {self.error_before_deg:.1f} degrees before, {self.error_after_deg:.1f} after"
            + (" (on directions left out of the fit)" if self.held_out else " (on the fitted sounds)"),
        ]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])


def calibrate(
    dataset: PathLike | Dataset,
    array: PathLike | MicArray | None = None,
    *,
    sound_speed: float = SOUND_SPEED,
    advance: Callable[[float], object] | None = None,
) -> Calibration:
    """Fit the array that a dataset's recordings and labels imply.

    Args:
        array: the starting point, in place of the dataset's array.json.
        advance: called with 1 after each recording, for a progress bar.
    """
    sound_speed = checked_sound_speed(sound_speed)
    dataset = Dataset.load(dataset, array)
    takes, channels = measure_takes(dataset, sound_speed, advance)
    problem = _Problem(dataset.array, takes)
    everything = np.ones(len(takes), bool)
    alignment = problem.align()
    folds = [fold for fold in _folds(problem.directions) if problem.spans(~fold)]
    held_out = len(folds) >= 3 and bool(np.any(folds, axis=0).all())
    reshape = alignment.error > RESHAPED
    if held_out:
        misses = [problem.path_error(alignment.order, folds, reshape) for reshape in (False, True)]
        reshape = misses[1] < 0.8 * misses[0] and alignment.error > 0.02
    positions = problem.positions(alignment.order, everything, reshape)
    fitted = problem.array(positions, channels)
    errors = problem.errors_deg(fitted)
    if np.median(errors) > MISFIT_DEG:
        raise InputError(
            f"No array fits these labels: the best is still {np.median(errors):.0f} degrees off. Check that "
            "each azimuth_deg is in degrees and belongs to its file, and run `check` on the recordings."
        )
    notes = problem.notes(errors, held_out)
    for fold in folds if held_out else ():
        errors[fold] = problem.errors_deg(problem.array(problem.positions(alignment.order, ~fold, reshape)))[
            fold
        ]
    turn = alignment.turn
    ranked = np.argsort(channels)
    return Calibration(
        array=problem.array(positions[ranked], sorted(channels)),
        order=tuple(channels[mic] for mic in np.argsort(alignment.order)),
        reordered=bool((alignment.order != np.arange(len(channels))).any()),
        mirrored=alignment.mirrored,
        rotation_deg=float(np.degrees(np.arctan2(turn[1, 0], turn[0, 0]))) if len(turn) > 1 else 0.0,
        scale=alignment.scale,
        moved_m=float(
            np.linalg.norm(positions - problem.positions(alignment.order, everything, False), axis=1).max()
        ),
        error_before_deg=float(np.median(problem.errors_deg(dataset.array))),
        error_after_deg=float(np.median(errors)),
        held_out=held_out,
        takes=len(takes),
        directions=len(_distinct(problem.directions)),
        notes=tuple(notes),
    )


class _Problem:
    """The takes as matrices, and the axes along which their directions can place microphones."""

    def __init__(self, stated: MicArray, takes: list[Take]) -> None:
        self.stated, self.takes = stated, takes
        self.directions = np.array([take.label.direction for take in takes])
        self.heard = np.array([take.paths for take in takes])
        self.paths = self.heard  # of plane waves, once `align` has removed the curvature
        self.has_elevation = np.array([take.label.elevation_deg is not None for take in takes])
        everything = np.ones(len(takes), bool)
        self.axes = [0, 1] if stated.view.gives_azimuth else [2]
        if not self.spans(everything):
            raise InputError(
                "The sounds that can be used all lie along one line through the array, which cannot show a "
                "mirror image. Add a recording of one source about 90 degrees from the others."
            )
        if stated.view.gives_azimuth and self.has_elevation.all() and self._needs_height():
            self.axes = [0, 1, 2]

    def spans(self, chosen: Floats, axes: list[int] | None = None) -> bool:
        """Whether the chosen takes fix a position along every axis."""
        axes = axes or self.axes
        spreads = np.linalg.svd(_distinct(self.directions[chosen])[:, axes], compute_uv=False)
        return len(spreads) == len(axes) and bool(spreads[-1] > MIN_SPREAD * max(spreads[0], 1))

    def _needs_height(self) -> bool:
        """Whether heights can be fitted, and the array has some or the recordings show that it is tilted."""
        if not self.spans(np.ones(len(self.takes), bool), [0, 1, 2]):
            return False
        if np.ptp(self.stated.centred[:, 2]) > 0.04 * self.stated.aperture:
            return True
        level, tilted = (
            np.median(np.linalg.norm(self.paths - u @ free_positions(u, self.paths).T, axis=1))
            for u in (self.directions[:, :2], self.directions)
        )
        heights = free_positions(self.directions, self.paths)[:, 2]
        return (
            len(_distinct(self.directions)) >= 5
            and tilted < level / 3
            and np.ptp(heights) > 0.1 * np.ptp(self.paths)
        )

    def align(self) -> Alignment:
        """Match the stated array to the takes. Each round's positions refine the next one's paths."""
        everything, given = np.ones(len(self.takes), bool), self.stated.centred
        positions = given
        for _ in range(3):
            alignment = Alignment.best(given[:, self.axes], self._measured(positions, everything))
            positions = self.positions(alignment.order, everything, alignment.error > RESHAPED)
            self.paths = self.heard - self._curvature(positions)
        return alignment

    def _curvature(self, positions: Floats) -> Floats:
        """(takes, mics): how the paths from a source at its labelled distance differ from a plane wave's."""
        ranges = np.array([[min(take.label.distance_m or 1e4, 1e4)] for take in self.takes])
        extra = -distances(ranges * self.directions, positions) - self.directions @ positions.T
        return extra - extra.mean(axis=1, keepdims=True)

    def _measured(self, positions: Floats, chosen: Floats) -> Floats:
        """(mics, axes) as the takes place them, where `positions` holds on the other axes."""
        others = [axis for axis in range(3) if axis not in self.axes]
        paths = self.paths - self.directions[:, others] @ positions[:, others].T
        return free_positions(self.directions[chosen][:, self.axes], paths[chosen])

    def positions(self, order: Ints, chosen: Floats, reshape: bool) -> Floats:
        """(mics, 3) from the chosen takes: the stated shape turned and scaled, or any with `reshape`."""
        given = self.stated.centred
        positions = given[order]
        for _ in range(2):
            measured = self._measured(positions, chosen)
            alignment = Alignment.with_order(given[:, self.axes], measured, order)
            positions = alignment.scale * given[order]
            positions[:, self.axes] = measured if reshape else alignment.placed(given[:, self.axes])
        # Measuring errors must not make a line flat, or a flat array solid
        left, extents, right = np.linalg.svd(positions, full_matrices=False)
        kept = {"line": 1, "flat": 2, "solid": 3}[self.stated.view.shape]
        return (left * extents * ((np.arange(len(extents)) < kept) | (extents > 0.25 * extents[0]))) @ right

    def path_error(self, order: Ints, folds: list[Floats], reshape: bool) -> float:
        """The median error in the paths of takes that the fit did not see."""
        errors = [
            self.paths[fold] - self.directions[fold] @ self.positions(order, ~fold, reshape).T
            for fold in folds
        ]
        return float(np.median(np.linalg.norm(np.concatenate(errors), axis=1)))

    def array(self, positions: Floats, channels: list[int] | None = None) -> MicArray:
        """The array that faces the labelled sources; where they do not pick a side, the stated one."""
        if channels == list(range(len(positions))) and self.stated.channels is None:
            channels = None
        sources = self.directions.mean(axis=0)
        facings = [sources + 0.05 * self.stated.view.facing, self.stated.view.facing]
        if abs(sources[2]) < 0.1 and np.ptp(positions[:, 2]) < 1e-9 and self.stated.view.shape == "flat":
            facings.reverse()
        for facing in facings:
            try:
                return MicArray(positions.round(6), channels, facing=facing, unit="m")
            except InputError:
                continue
        try:
            return MicArray(positions.round(6), channels, unit="m")
        except InputError as error:
            raise InputError(
                f"The fitted array is unusable. Run `check` on the recordings. {error}"
            ) from error

    def errors_deg(self, array: MicArray) -> Floats:
        """(takes,) angles between the labels and the directions that `array` gives their delays."""
        view = array.view
        found = view.directions(view.points(self.paths @ np.linalg.pinv(array.centred, rcond=0.02).T))
        both = np.stack([found, view.fold(self.directions)])
        both[:, ~self.has_elevation, 2] = 0
        return angle_between_deg(*normalized(both))

    def notes(self, errors: Floats, held_out: bool) -> list[str]:
        notes = []
        if strays := [
            take.name for take, error in zip(self.takes, errors, strict=True) if error > MISFIT_DEG
        ]:
            listed = ", ".join(strays[:5]) + f" and {len(strays) - 5} more" * (len(strays) > 5)
            notes.append(f"Over {MISFIT_DEG:g} degrees from their labels, which may be wrong: {listed}.")
        if not self.has_elevation.all():
            notes.append(
                "Sources without an elevation are taken as level; raised ones make the scale too small."
            )
        if self.axes == [0, 1] and np.ptp(self.stated.centred[:, 2]) > 0.04 * self.stated.aperture:
            notes.append("The labels hardly vary in elevation, so heights are taken from the stated array.")
        if not held_out:
            notes.append(
                "With so few directions a wrong label cannot show. Four or more, all round, are better."
            )
        return notes


def _distinct(directions: Floats) -> Floats:
    """One of each group of (takes, 3) directions that lie close together."""
    kept = []
    while len(directions):
        kept.append(directions[0])
        directions = directions[angle_between_deg(directions, directions[0]) >= FOLD_DEG]
    return np.array(kept).reshape(-1, 3)


def _folds(directions: Floats) -> list[Floats]:
    """Masks over the takes, each holding those of one direction (or of several, when there are many)."""
    nearest = (directions @ _distinct(directions).T).argmax(axis=1) % MAX_FOLDS
    return [nearest == fold for fold in np.unique(nearest)]
