"""Links peaks into tracks that survive pauses and crossings.

A tick has only a few peaks, so plain floats are faster here than arrays.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from soundbearing.tracking.habits import Habits
from soundbearing.tracking.peaks import Peak, Point

LONG_PAUSE_S = 2.0
FORGET_S = 30.0
MAX_TRACKS = 24
GATE = math.radians(17)  # around the stretch from where a track was last heard to where it is predicted
GATE_GROWTH = 1.2  # times that stretch: only a moving source gets a wider gate
COAST_S = 1.5  # time constant with which a silent source is taken to slow down
PEAK_VARIANCE = math.radians(3) ** 2  # of a peak with confidence 1
SPEED_VARIANCE = math.radians(20) ** 2  # of a new track, per second squared
ACCELERATION = math.radians(11) ** 2  # growth of the speed's variance, per second
PAUSE_COST = math.radians(3)  # per second: of two equally near tracks, the one heard last wins


class Sighting(NamedTuple):
    track: int
    point: Point  # smoothed
    height: float  # of its peak
    confidence: float  # which also counts the track's past


@dataclass(slots=True)
class Track:
    """A constant-velocity Kalman filter, as of the last time that it was heard. Axes share one covariance."""

    number: int
    heard_s: float
    point: Point
    variance: float
    velocity: Point = (0.0, 0.0, 0.0)
    covariance: float = 0.0
    speed_variance: float = SPEED_VARIANCE

    def cost(self, peak: Peak, time_s: float, birth: float) -> float:
        """How badly the peak fits; infinite outside the gate."""
        pause_s = time_s - self.heard_s
        if peak.height < birth and pause_s > LONG_PAUSE_S:
            return math.inf
        predicted = _moved(self.point, self.velocity, _travel_s(pause_s))
        from_last, from_predicted = math.dist(peak.point, self.point), math.dist(peak.point, predicted)
        stretch = math.dist(self.point, predicted)
        along = min(max((from_last**2 - from_predicted**2 + stretch**2) / (2 * stretch + 1e-12), 0), stretch)
        share = along / (stretch + 1e-12)
        aside = math.sqrt(
            max(0, (1 - share) * from_last**2 + share * from_predicted**2 - along * (stretch - along))
        )
        if aside > GATE + GATE_GROWTH * stretch:
            return math.inf
        return (aside + from_predicted) / 2 + PAUSE_COST * min(pause_s, LONG_PAUSE_S)

    def update(self, peak: Peak, time_s: float) -> None:
        pause_s = time_s - self.heard_s
        travel_s, damping = _travel_s(pause_s), math.exp(-max(0, pause_s - 0.15) / COAST_S)
        drift = ACCELERATION * travel_s
        variance = self.variance + travel_s * (
            2 * self.covariance + travel_s * (self.speed_variance + drift / 3)
        )
        covariance = damping * (self.covariance + travel_s * (self.speed_variance + drift / 2))
        total = variance + _variance(peak)
        predicted = _moved(self.point, self.velocity, travel_s)
        surprise = _moved(peak.point, predicted, -1)
        self.point = _moved(predicted, surprise, variance / total)
        self.velocity = _moved([damping * v for v in self.velocity], surprise, covariance / total)
        self.speed_variance = damping**2 * self.speed_variance + drift - covariance**2 / total
        self.covariance = covariance * (1 - variance / total)
        self.variance = variance * (1 - variance / total)
        self.heard_s = time_s


class Tracker:
    """Gives each peak the number of its track. One confident peak is enough to start a track."""

    def __init__(self, habits: Habits) -> None:
        self._habits = habits
        self._tracks: list[Track] = []
        self._born = 0

    def forget(self) -> None:
        """Ends every track. Numbers are not reused."""
        self._tracks = []

    def update(self, peaks: list[Peak], time_s: float) -> list[Sighting]:
        """The sightings among one tick's peaks, in the peaks' order."""
        if not peaks:
            return []
        birth, lag_s, odds = self._habits.birth, self._habits.lag_s, self._habits.track_odds
        tracks = [track for track in self._tracks if time_s - track.heard_s <= FORGET_S]
        matches = _assign([[track.cost(peak, time_s, birth) for track in tracks] for peak in peaks])
        sightings = []
        for index, peak in enumerate(peaks):
            if index in matches:
                track = tracks[matches[index]]
                track.update(peak, time_s)
                confidence = odds * peak.height / (1 + (odds - 1) * peak.height)
            elif peak.height >= birth:
                self._born += 1
                track = Track(self._born, time_s, peak.point, _variance(peak))
                tracks.append(track)
                confidence = peak.height
            else:
                continue
            point = _moved(track.point, track.velocity, lag_s)
            sightings.append(Sighting(track.number, point, peak.height, confidence))
        if len(tracks) > MAX_TRACKS:
            tracks = sorted(tracks, key=lambda track: track.heard_s)[-max(MAX_TRACKS, len(peaks)) :]
        self._tracks = tracks
        return sightings


def _assign(costs: list[list[float]]) -> dict[int, int]:
    """The cheapest pairing of rows with columns, among finite costs."""
    favourites = {
        row: line.index(min(line)) for row, line in enumerate(costs) if min(line, default=math.inf) < math.inf
    }
    if len(set(favourites.values())) == len(favourites):
        return favourites
    if all(sum(cost < math.inf for cost in costs[row]) == 1 for row in favourites):  # no second choices
        worst_first = sorted(favourites, key=lambda row: -min(costs[row]))
        return {row: column for column, row in {favourites[row]: row for row in worst_first}.items()}
    from scipy.optimize import linear_sum_assignment  # late: slow to import, and seldom needed

    rows, columns = linear_sum_assignment([[min(cost, 10) for cost in line] for line in costs])
    return {int(r): int(c) for r, c in zip(rows, columns, strict=True) if costs[r][c] < math.inf}


def _variance(peak: Peak) -> float:
    """It grows fast with doubt, since a faint peak is often the echo of where a source was."""
    return PEAK_VARIANCE / peak.height**4


def _travel_s(pause_s: float) -> float:
    """For how long, in effect, a source keeps its speed during a pause."""
    return COAST_S * -math.expm1(-pause_s / COAST_S) if pause_s > 0.15 else pause_s


def _moved(point: Point, direction: Point, amount: float) -> Point:
    return (
        point[0] + amount * direction[0],
        point[1] + amount * direction[1],
        point[2] + amount * direction[2],
    )
