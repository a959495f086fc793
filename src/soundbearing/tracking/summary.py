"""The distinct sources of a whole recording, from its maps and tracks."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from soundbearing.aliases import Floats
from soundbearing.geometry.directions import distances, normalized
from soundbearing.results import Source
from soundbearing.tracking.habits import Habits
from soundbearing.tracking.peaks import Peak, PeakFinder, Point, is_apart
from soundbearing.tracking.tracker import GATE, Sighting

SURE = 0.85  # a source that was once this confident is listed, however brief
MIN_SHARE = 0.25  # of the strongest's weight, which a source that is only likely needs
MIN_SURE_S = 0.25  # a track that was sure for this long, and for this share of the longest, is a source
MIN_SURE_SHARE = 0.05
AUDIBLE = 0.3  # marks the start and end of a source that has no track
MOVING_SWEEP = math.radians(25)
MOVING_HEARD_S = 1.0  # a briefer track is not taken to move
SEAT_RADIUS = math.radians(7)
MOVING_SHARE = 0.1  # of its time that a moving track spends away from its two usual places
PATH_CELL = 0.07  # a path keeps one point for each cube of this size
MAX_PEAKS = 64


@dataclass(slots=True)
class _History:
    """What is kept of one track. Its size is bounded, however long the track lasts."""

    start_s: float
    end_s: float = 0.0
    heard_s: float = 0.0
    sure_s: float = 0.0
    confidence: float = 0.0
    sums: Point = (0.0, 0.0, 0.0, 0.0)  # of the point and its length, each times the time heard
    path: dict[tuple[int, ...], Point] = field(default_factory=dict)
    visits: Counter[tuple[int, ...]] = field(default_factory=Counter)  # ticks in each cube

    @property
    def moves(self) -> bool:
        if self.heard_s < MOVING_HEARD_S - 1e-9 or not self.path:
            return False
        path = np.array(list(self.path.values()))
        farthest = path[np.linalg.norm(path - path[0], axis=1).argmax()]
        if np.linalg.norm(path - farthest, axis=1).max() <= MOVING_SWEEP:
            return False
        # A track that hopped between two still sources spent hardly any time elsewhere.
        visits = np.array([self.visits[cube] for cube in self.path])
        elsewhere = visits.copy()
        for _ in range(2):
            elsewhere[np.linalg.norm(path - path[elsewhere.argmax()], axis=1) < SEAT_RADIUS] = 0
        return bool(elsewhere.sum() > MOVING_SHARE * visits.sum())


@dataclass
class _Candidate:
    point: Floats
    weight: float  # confidence, summed over time
    confidence: float
    span_s: tuple[float, float]
    tracks: list[int] = field(default_factory=list)


class Summary:
    """Gathers evidence tick by tick. Still sources are peaks of the summed maps; moving ones are tracks."""

    def __init__(self, finder: PeakFinder, tick_s: float, memory_s: float, habits: Habits) -> None:
        self._finder = finder
        self._tick_s = tick_s
        self._memory_s = memory_s
        self._likely = habits.likely
        self._rate = tick_s / (tick_s + habits.lasting_s)
        self._total, self._lasting, self._held, self._latest = np.zeros((4, len(finder.grid)))
        self._first_s = np.full(len(finder.grid), np.inf)
        self._last_s = np.zeros(len(finder.grid))
        self._histories: dict[int, _History] = {}

    def add_maps(self, recent: Floats, times_s: Floats) -> None:
        """Takes (ticks, points) maps of the last few seconds, and the (ticks,) middle of each tick."""
        if not len(recent):
            return
        self._total += recent.sum(axis=0, dtype=float)
        for latest in recent:
            self._lasting += self._rate * (latest - self._lasting)
            np.maximum(self._held, self._lasting, out=self._held)
        self._latest = recent[-1]
        cells = np.flatnonzero(recent.max(axis=0) > AUDIBLE)
        audible = recent[:, cells] > AUDIBLE
        self._first_s[cells] = np.minimum(self._first_s[cells], times_s[audible.argmax(axis=0)])
        self._last_s[cells] = times_s[::-1][audible[::-1].argmax(axis=0)]

    def add_sightings(self, sightings: list[Sighting], time_s: float) -> None:
        tick_s = self._tick_s
        for track, point, height, _ in sightings:
            history = self._histories.get(track) or self._histories.setdefault(track, _History(time_s))
            history.end_s = time_s
            history.heard_s += tick_s
            history.sure_s += tick_s * (height >= SURE)
            history.confidence = max(history.confidence, height)
            x, y, z = point
            terms = (x, y, z, math.hypot(x, y, z))
            history.sums = [total + tick_s * term for total, term in zip(history.sums, terms, strict=True)]
            cube = (round(x / PATH_CELL), round(y / PATH_CELL), round(z / PATH_CELL))
            history.path.setdefault(cube, point)
            history.visits[cube] += 1

    def strongest_direction(self) -> Floats:
        """The grid's unit vector with the most evidence so far."""
        return self._finder.grid.directions[self._total.argmax()]

    def move_to(self, finder: PeakFinder) -> None:
        """Carries the evidence over to another grid."""
        old, self._finder = self._finder.grid, finder
        if np.array_equal(old.points, finder.grid.points):
            return
        if old.view.shape != finder.grid.view.shape:  # paths were measured in other terms
            for history in self._histories.values():
                history.path.clear()
                history.visits.clear()
        cells, weights = old.interpolation(finder.grid.directions)
        self._total, self._lasting, self._held, self._latest = (
            np.sum(values[cells] * weights, axis=1)
            for values in (self._total, self._lasting, self._held, self._latest)
        )
        self._first_s, self._last_s = self._first_s[cells].min(axis=1), self._last_s[cells].max(axis=1)

    def sources(self, count: int | None, duration_s: float) -> list[Source]:
        """The `count` strongest sources so far, or all that are likely to be real."""
        still = self._still_candidates(duration_s)
        moving, claimed = self._moving_candidates(still)
        ranked = sorted(moving + still, key=lambda candidate: -candidate.weight)
        likely = [candidate for candidate in ranked if candidate.confidence >= self._likely]
        chosen = [c for c in likely if c.confidence >= SURE or c.weight >= MIN_SHARE * likely[0].weight]
        chosen += self._overshadowed(chosen)
        if count is not None:
            taken = [Peak(candidate.point.tolist(), 1, 0) for candidate in chosen]
            chosen = (chosen + [c for c in ranked + claimed if is_apart(c.point.tolist(), taken)])[:count]
        self._attach_tracks(chosen)
        return [self._source(candidate, duration_s) for candidate in chosen]

    def _still_candidates(self, duration_s: float) -> list[_Candidate]:
        # The last map stands for the ticks that would still have remembered the end.
        weights = self._total * self._tick_s + self._latest * self._memory_s
        if (scale := 2 * weights.max()) <= 0:
            return []
        peaks = self._finder.find(weights[None] / scale, 0, MAX_PEAKS)[0]
        confidences = np.maximum(self._held, self._latest)
        held = self._finder.find(confidences[None], self._likely, MAX_PEAKS)[0]
        # In a long recording, a brief source is no peak of the sum.
        for peak in held:
            if peak.height >= SURE and is_apart(peak.point, peaks):
                peaks.append(peak._replace(height=weights[peak.cell] / scale))
        candidates = []
        for point, height, cell in peaks:
            near = [peak.height for peak in held if not is_apart(point, [peak])]
            audible = self._first_s[cell] <= self._last_s[cell]
            span_s = (self._first_s[cell], self._last_s[cell]) if audible else (0, duration_s)
            candidates.append(
                _Candidate(np.array(point), height * scale, max([confidences[cell], *near]), span_s)
            )
        return candidates

    def _moving_candidates(self, still: list[_Candidate]) -> tuple[list[_Candidate], list[_Candidate]]:
        """The moving sources, and the peaks on their paths, which are removed from `still`."""
        moving: list[_Candidate] = []
        claimed: list[_Candidate] = []
        paths: list[Floats] = []
        for track, history in sorted(self._histories.items(), key=lambda item: -item[1].heard_s):
            if not history.moves:
                continue
            path = np.array(list(history.path.values()))
            # A track that retraces another's path, at another time, is the same source again.
            for candidate, earlier in zip(moving, paths, strict=True):
                first = self._histories[candidate.tracks[0]]
                in_turn = history.start_s > first.end_s or history.end_s < first.start_s
                if in_turn and distances(path, earlier).min(axis=1).max() < GATE:
                    candidate.tracks.append(track)
                    break
            else:
                span_s = (history.start_s, history.end_s)
                moving.append(
                    _Candidate(_mean_point(history), history.heard_s, history.confidence, span_s, [track])
                )
                paths.append(path)
        for candidate, path in zip(moving, paths, strict=True):
            on_path = [np.linalg.norm(path - peak.point, axis=1).min() < GATE for peak in still]
            own = [peak for peak, is_on in zip(still, on_path, strict=True) if is_on]
            still[:] = [peak for peak, is_on in zip(still, on_path, strict=True) if not is_on]
            candidate.weight = max(candidate.weight, sum(peak.weight for peak in own))
            claimed += own[1:]
        return moving, claimed

    def _overshadowed(self, chosen: list[_Candidate]) -> list[_Candidate]:
        """Tracks that were often sure, but that stronger sources kept from making a peak of the sums."""
        taken = {track for candidate in chosen for track in candidate.tracks}
        histories = sorted(self._histories.items(), key=lambda item: -item[1].sure_s)
        points = [candidate.point for candidate in chosen]
        found = []
        for track, history in histories:
            if history.sure_s < max(MIN_SURE_S, MIN_SURE_SHARE * histories[0][1].sure_s):
                break
            point = _mean_point(history)
            if track not in taken and all(math.dist(point, other) > MOVING_SWEEP for other in points):
                span_s = (history.start_s, history.end_s)
                found.append(_Candidate(point, history.heard_s, history.confidence, span_s, [track]))
                points.append(point)
        return found

    def _attach_tracks(self, chosen: list[_Candidate]) -> None:
        """Gives each track that has no source yet to the nearest one."""
        if not chosen:
            return
        taken = {track for candidate in chosen for track in candidate.tracks}
        points = np.array([candidate.point for candidate in chosen])
        for track, history in self._histories.items():
            gaps = np.linalg.norm(points - _mean_point(history), axis=1)
            if track not in taken and gaps.min() < GATE:
                chosen[gaps.argmin()].tracks.append(track)

    def _source(self, candidate: _Candidate, duration_s: float) -> Source:
        histories = [self._histories[track] for track in candidate.tracks]
        start_s = min((history.start_s for history in histories), default=candidate.span_s[0])
        end_s = max((history.end_s for history in histories), default=candidate.span_s[1])
        view = self._finder.grid.view
        azimuth, elevation = view.reported_angles(view.directions(candidate.point[None]))[0]
        return Source(
            azimuth,
            elevation,
            float(candidate.confidence),
            round(max(0.0, float(start_s) - self._tick_s / 2), 6),
            min(duration_s, round(float(end_s) + self._tick_s / 2, 6)),
            tuple(sorted(candidate.tracks)),
        )


def _mean_point(history: _History) -> Floats:
    """Keeps the mean length too, or a walk around a flat array would average to a point above it."""
    return normalized(np.array(history.sums[:3])) * history.sums[3] / history.heard_s
