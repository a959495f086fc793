"""Where the array and the sources stand: in a random room, or where responses were measured."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import soxr

from soundbearing.aliases import Floats
from soundbearing.datasets import Dataset, Example
from soundbearing.errors import InputError
from soundbearing.geometry.array import MicArray
from soundbearing.geometry.directions import angle_between_deg, normalized, unit_vectors
from soundbearing.simulation.rooms import Room, check_cost, describe_size, shortest_t60
from soundbearing.simulation.scenes import Emitter, Stage
from soundbearing.simulation.settings import DEFAULT_T60, Settings, draw, ends

SMALLEST_ROOM, LARGEST_ROOM = np.array([3.0, 3.0, 2.4]), np.array([10.0, 8.0, 4.0])
WALL_MARGIN = 0.2  # metres
TURN_DEG_PER_S = (5.0, 30.0)
LONGEST_TURN_DEG = 120.0
PLACE_ATTEMPTS = 40  # per source in one room
# Settings must succeed within few rooms at the start, so that with many they cannot fail hours into a run.
TRIAL_ROOMS, MOST_ROOMS = 60, 20_000


@dataclass(frozen=True)
class Layout:
    stage: Stage
    emitters: list[Emitter]  # placed, with no sound yet
    t60_s: float | None


class RandomRooms:
    """Draws shoebox rooms and places in them."""

    def __init__(self, array: MicArray, settings: Settings) -> None:
        self.array, self.settings = array, settings
        radius = float(np.linalg.norm(array.centred, axis=1).max())
        edge = radius if radius > 0.25 else 0
        self.distance = ends((1 + edge, 3 + edge) if settings.distance is None else settings.distance)
        self.clearance = np.abs(array.centred).max(0) + settings.position_error + WALL_MARGIN
        level = array.view.shape == "line" and not array.view.gives_elevation
        usual = (0, 0) if level else (-45, 0) if array.view.facing[2] < -0.9 else (-30, 45)
        self.elevation = ends(usual if settings.elevation is None else settings.elevation)
        if settings.room is None:
            steepest = math.sin(math.radians(min(map(abs, self.elevation)))) * (math.prod(self.elevation) > 0)
            reach = self.distance[0] * np.array([1.2, 1.2, 2 * steepest])
            growth = np.maximum(2 * self.clearance + reach + 1 - SMALLEST_ROOM, 0)
            self.sizes = SMALLEST_ROOM + growth, LARGEST_ROOM + growth
        else:
            self.sizes = (Room(settings.room, 0).size,) * 2
        lift = max(1.01 * shortest_t60(self.sizes[0]) - DEFAULT_T60[0], 0)  # a hall cannot be that dry
        self.t60 = ends(
            (DEFAULT_T60[0] + lift, DEFAULT_T60[1] + lift) if settings.t60 is None else settings.t60
        )
        self._check()

    def draw(self, rng: np.random.Generator, count: int, attempts: int = MOST_ROOMS) -> Layout:
        """A room with `count` sources."""
        settings = self.settings
        t60 = draw(rng, self.t60)
        moving = rng.random(count) < settings.moving
        for _ in range(attempts):
            size = self._size(rng, t60)
            margin = np.minimum(self.clearance + np.array([0.6, 0.6, 0.5]), size / 2)
            top = np.maximum(margin, np.minimum(size - margin, [np.inf, np.inf, 1.8]))
            centre = rng.uniform(margin, top if self.elevation[0] >= -30 else size - margin)
            if (emitters := self._place(rng, size, centre, moving)) is None:
                continue
            room = Room(size, t60) if t60 >= shortest_t60(size) else None
            mics = self.array.centred + settings.position_error * rng.uniform(-1, 1, (len(self.array), 3))
            stage = Stage(room, centre, mics, settings.sample_rate, settings.sound_speed, settings.early_s)
            return Layout(stage, emitters, t60 if room else 0.0)
        raise InputError(
            f"Cannot place {count} source{'s' * (count != 1)} inside a {describe_size(self.sizes[1])} room, "
            f"at least {self.distance[0]:g} m from the array and {settings.separation:g} degrees apart. "
            "Lower --distance or --separation, widen --azimuth or --elevation, or give a larger --room."
        )

    def _check(self) -> None:
        settings, smallest = self.settings, self.sizes[0]
        if (2 * self.clearance > smallest).any():
            raise InputError(
                f"The array does not fit in a {describe_size(smallest)} room. Give a larger --room."
            )
        Room(smallest, self.t60[0])  # refuses a T60 that it cannot have
        livest = Room(smallest, self.t60[1])
        exact_s = livest.t60 if settings.early_s is None else min(settings.early_s, livest.t60)
        metres = self.distance[1] + exact_s * settings.sound_speed
        check_cost(livest, len(self.array), taps=livest.t60 * settings.sample_rate, metres=metres)
        for seed in range(2):
            self.draw(np.random.default_rng(seed), int(ends(settings.sources)[1]), TRIAL_ROOMS)

    def _size(self, rng: np.random.Generator, t60: float) -> Floats:
        """A room that is small enough to have this T60, if any is."""
        smallest, largest = self.sizes
        extra = rng.random(3) * (largest - smallest)
        for shrink in (1, 0.5, 0.25, 0.1):
            if t60 == 0 or shortest_t60(smallest + shrink * extra) <= t60:
                return smallest + shrink * extra
        return smallest if t60 >= shortest_t60(smallest) else smallest + extra

    def _place(
        self, rng: np.random.Generator, size: Floats, centre: Floats, moving: Floats
    ) -> list[Emitter] | None:
        emitters: list[Emitter] = []
        for moves in moving:
            for _ in range(PLACE_ATTEMPTS):
                emitter = self._aim(rng, moves)
                path = emitter.offsets()
                gaps = np.where(path > 0, size - centre, centre) - WALL_MARGIN
                furthest = min(float((gaps / np.maximum(np.abs(path), 1e-9)).min()), self.distance[1])
                if furthest >= self.distance[0] and self._in_view(path) and is_apart(emitter, emitters, self):
                    emitters.append(replace(emitter, distance_m=draw(rng, (self.distance[0], furthest))))
                    break
            else:
                return None
        return emitters

    def _aim(self, rng: np.random.Generator, moves: bool) -> Emitter:
        """A source at 1 m."""
        settings = self.settings
        low, high = ends((0, 360) if settings.azimuth is None else settings.azimuth)
        azimuth = draw(rng, (low, high))
        if step := settings.azimuth_step:
            first, last = math.ceil(low / step), math.floor(min(high, low + 360 - step / 2) / step)
            if first > last:
                raise InputError(f"--azimuth holds no multiple of --azimuth-step {step:g}. Widen it.")
            azimuth = step * int(rng.integers(first, last + 1))
        turn = min(draw(rng, TURN_DEG_PER_S) * settings.seconds, LONGEST_TURN_DEG) * rng.choice([-1, 1])
        return Emitter(azimuth % 360, draw(rng, self.elevation), 1.0, turn_deg=float(turn * moves))

    def _in_view(self, path: Floats) -> bool:
        """Whether a source stays on the side that the array reports, unless the settings chose its side."""
        view, settings = self.array.view, self.settings
        chosen = settings.elevation if abs(view.facing[2]) > 0.5 else settings.azimuth
        if view.shape == "solid" or not view.gives_azimuth or chosen is not None:
            return True
        return bool((path @ view.facing > -1e-9).all())


class MeasuredRooms:
    """Draws places from a dataset whose audio files are impulse responses, one source each."""

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        self.array, self.settings = dataset.array, settings
        self._responses = lru_cache(maxsize=256)(self._read)
        self.rooms: dict[float | None, list[Example]] = {}  # the sources of a scene share a stated T60
        for example in dataset:
            if len(example.labels) != 1:
                raise InputError(
                    f"{example.path} has {len(example.labels)} labels, but a response has one source. "
                    "Give --responses a dataset of impulse responses."
                )
            self._responses(example)
            self.rooms.setdefault(example.t60_s, []).append(example)
        self.draw(np.random.default_rng(0), int(ends(settings.sources)[1]), TRIAL_ROOMS)

    def draw(self, rng: np.random.Generator, count: int, attempts: int = MOST_ROOMS) -> Layout:
        """`count` of the measured places."""
        settings = self.settings
        stage = Stage(None, np.zeros(3), self.array.centred, settings.sample_rate, settings.sound_speed)
        for _ in range(attempts):
            t60, examples = list(self.rooms.items())[rng.integers(len(self.rooms))]
            emitters: list[Emitter] = []
            for index in rng.permutation(len(examples)):
                if len(emitters) == count:
                    break
                (label,) = examples[index].labels
                emitter = Emitter(label.azimuth_deg or 0, label.elevation_deg, label.distance_m)
                if is_apart(emitter, emitters, self):
                    emitters.append(replace(emitter, responses=self._responses(examples[index])))
            if len(emitters) == count:
                return Layout(stage, emitters, t60)
        raise InputError(
            f"{settings.responses} has no {count} places that are {settings.separation:g} degrees apart. "
            "Lower --sources or --separation."
        )

    def _read(self, example: Example) -> Floats:
        responses, rate = example.read(self.array)
        if not responses.any():
            raise InputError(f"The response {example.path} is silent. Remove its row from the labels.")
        wanted = self.settings.sample_rate
        return responses if rate == wanted else soxr.resample(responses, rate, wanted)


def is_apart(emitter: Emitter, others: list[Emitter], rooms: RandomRooms | MeasuredRooms) -> bool:
    """Whether the array sees `emitter` at least the set separation away from all `others`."""
    if not others:
        return True
    angles = np.array([(each.azimuth_deg, each.elevation_deg or 0) for each in [emitter, *others]])
    seen = normalized(rooms.array.view.fold(unit_vectors(*angles.T)))
    return bool(angle_between_deg(seen[0], seen[1:]).min() >= rooms.settings.separation - 1e-6)
