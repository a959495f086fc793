"""Scoring one recording's results against its labels."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from soundbearing.aliases import Floats, Ints
from soundbearing.datasets import Label, mean_direction, sounding
from soundbearing.errors import InputError
from soundbearing.geometry.directions import angle_between_deg, angles_deg, unit_vectors
from soundbearing.geometry.view import View
from soundbearing.results import Detection, Result, Source

MISS_DEG = 180.0  # the error of a source that got no estimate
ROUNDING_DEG = 1e-6


@dataclass(frozen=True)
class Match:
    """A labelled source, folded into the array's view, and its estimate with the count known."""

    true_azimuth_deg: float | None
    true_elevation_deg: float | None
    azimuth_deg: float | None
    elevation_deg: float | None
    error_deg: float


@dataclass(frozen=True)
class Score:
    """One method on one recording. `counts` holds the sums from which the metrics are made."""

    matches: list[Match]
    counts: dict[str, float]


@dataclass(frozen=True)
class Scorer:
    """The rules of comparison. Angles are (n, 2) azimuth and elevation in degrees, NaN where unknown.

    Attributes:
        tolerance_deg: the largest error of a hit.
        class_deg: the width of the classes of frame accuracy, which are centred on its multiples.
        full_angle: measure the angle between directions wherever elevation is known, not only azimuth.
    """

    view: View
    tolerance_deg: float = 10.0
    class_deg: float = 5.0
    full_angle: bool = False

    def __post_init__(self) -> None:
        for flag, value in [("--tolerance", self.tolerance_deg), ("--class-width", self.class_deg)]:
            if not 0 < value < MISS_DEG:
                raise InputError(f"{flag} must be above 0 and below 180 degrees, not {value:g}.")

    def score(self, sources: Sequence[Sequence[Label]], told: Result, untold: Result) -> Score:
        """Scores the results of locating with the number of `sources` given, and with it left to count."""
        means = self._truth([mean_direction(labels) for labels in sources], [labels[0] for labels in sources])
        matches = self._matches(means, _angles(told.sources))
        elevation_errors = [
            90.0 if match.elevation_deg is None else abs(match.elevation_deg - match.true_elevation_deg)
            for match in matches
            if match.true_elevation_deg is not None
        ]
        counts = {
            "recordings": 1,
            "sources": len(sources),
            "error": sum(match.error_deg for match in matches),
            "within": sum(self.is_hit(match.error_deg) for match in matches),
            "elevations": len(elevation_errors),
            "elevation_error": sum(elevation_errors),
            "reported": len(untold.sources),
            "hits": len(self._hits(self._errors(means, _angles(untold.sources)))),
            "right_counts": len(untold.sources) == len(sources),
            **self._frame_counts(sources, told),
            **self._tracking_counts(sources, untold),
        }
        return Score(matches, {name: float(count) for name, count in counts.items()})

    def is_hit(self, error_deg: Floats | float) -> Floats:
        return np.less_equal(error_deg, self.tolerance_deg + ROUNDING_DEG)

    def _matches(self, truth: Floats, found: Floats) -> list[Match]:
        errors = self._errors(truth, found)
        paired = dict(zip(*self._pair(errors), strict=True))
        return [
            Match(*_known(angles), *_known(found[paired[row]]), float(errors[row, paired[row]]))
            if row in paired
            else Match(*_known(angles), None, None, MISS_DEG)
            for row, angles in enumerate(truth)
        ]

    def _frame_counts(self, sources: Sequence[Sequence[Label]], told: Result) -> Counter[str]:
        """In each step, the strongest detections, as many as there are sources, must name their classes."""
        counts: Counter[str] = Counter()
        for _, truth, detections in self._steps(sources, told):
            strongest = sorted(detections, key=lambda detection: -detection.confidence)[: len(truth)]
            counts["frames"] += len(truth)
            counts["right_frames"] += (self._classes(truth) & self._classes(_angles(strongest))).total()
        return counts

    def _tracking_counts(self, sources: Sequence[Sequence[Label]], untold: Result) -> Counter[str]:
        """Hits step by step. A source stays with its track while that is in tolerance, as in CLEAR MOT."""
        counts: Counter[str] = Counter()
        last_track = np.full(len(sources), -1)
        for active, truth, detections in self._steps(sources, untold):
            counts["step_sources"] += len(active)
            counts["step_reported"] += len(detections)
            tracks = np.array([detection.track for detection in detections])
            errors = self._errors(truth, _angles(detections))
            for row, column in self._hits(errors, preferred=last_track[active, None] == tracks):
                counts["step_hits"] += 1
                counts["switches"] += last_track[active[row]] not in (-1, tracks[column])
                last_track[active[row]] = tracks[column]
        return counts

    def _steps(
        self, sources: Sequence[Sequence[Label]], result: Result
    ) -> Iterator[tuple[Ints, Floats, list[Detection]]]:
        """For each step: the sources that sound in it, their angles, and its detections."""
        count = max(math.ceil(result.duration_s / result.step_s - 1e-6), 1)
        edges = np.minimum(np.arange(count + 1) * result.step_s, result.duration_s)
        middles = (edges[:-1] + edges[1:]) / 2
        indices = sounding(sources, middles)
        for column, labels in zip(indices.T, sources, strict=True):
            for index, label in enumerate(labels):  # a click may hold no step's middle
                start, end = label.span
                first, last = np.searchsorted(middles, [start, end])
                if first == last and start < result.duration_s:
                    column[min(int((start + end) / 2 / result.step_s), count - 1)] = index
        angles = [self._truth([label.direction for label in labels], labels) for labels in sources]
        detections: list[list[Detection]] = [[] for _ in middles]
        for detection in result.detections:
            detections[min(int(detection.time_s / result.step_s), count - 1)].append(detection)
        for row, found in zip(indices, detections, strict=True):
            active = np.flatnonzero(row >= 0)
            yield active, np.reshape([angles[source][row[source]] for source in active], (-1, 2)), found

    def _truth(self, directions: Sequence[Floats], labels: Sequence[Label]) -> Floats:
        """The angles that a perfect estimator would report."""
        azimuths, elevations = angles_deg(self.view.fold(np.reshape(directions, (-1, 3))))
        known = np.array([label.elevation_deg is not None for label in labels], dtype=bool)
        return np.column_stack(
            [
                np.where(self.view.gives_azimuth, azimuths, np.nan),
                np.where(
                    known & self.view.gives_elevation | (not self.view.gives_azimuth), elevations, np.nan
                ),
            ]
        )

    def _errors(self, truth: Floats, found: Floats) -> Floats:
        """(truths, estimates) degrees."""
        gaps = np.abs((truth[:, None] - found + 180) % 360 - 180)
        errors = gaps[..., 0 if self.view.gives_azimuth else 1]
        if self.full_angle:
            full = angle_between_deg(unit_vectors(*truth.T)[:, None], unit_vectors(*found.T))
            errors = np.where(np.isnan(full), errors, full)
        return np.where(np.isnan(errors), MISS_DEG, errors)

    def _pair(self, errors: Floats, preferred: Floats | bool = False) -> tuple[Ints, Ints]:
        """One to one: the most hits, then the most preferred pairs among them, then the least error."""
        hit = self.is_hit(errors)
        return linear_sum_assignment(errors - 1e9 * hit - 1e5 * (hit & preferred))

    def _hits(self, errors: Floats, preferred: Floats | bool = False) -> list[tuple[int, int]]:
        return [
            pair for pair in zip(*self._pair(errors, preferred), strict=True) if self.is_hit(errors[pair])
        ]

    def _classes(self, angles: Floats) -> Counter[int]:
        values = angles[:, 0 if self.view.gives_azimuth else 1] % 360
        classes = np.floor(values[~np.isnan(values)] / self.class_deg + 0.5) % round(360 / self.class_deg)
        return Counter(classes.astype(int).tolist())


def _angles(found: Sequence[Source] | Sequence[Detection]) -> Floats:
    return np.array([(each.azimuth_deg, each.elevation_deg) for each in found], dtype=float).reshape(-1, 2)


def _known(angles: Floats) -> tuple[float | None, float | None]:
    azimuth, elevation = (None if math.isnan(angle) else angle for angle in angles.tolist())
    return azimuth, elevation
