"""The one causal path: blocks, spectra, maps, peaks, tracks, detections."""

import math
import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from soundbearing.aliases import Floats, Ints
from soundbearing.audio.framer import KEPT_S, Framer, Ticks
from soundbearing.audio.samples import as_samples, checked_sample_rate
from soundbearing.errors import InputError, InputWarning
from soundbearing.estimators.base import MEMORY_S
from soundbearing.geometry.array import MicArray
from soundbearing.geometry.directions import normalized
from soundbearing.health import Monitor
from soundbearing.results import Detection, Result, Source, Step
from soundbearing.setups import Setups
from soundbearing.tracking.summary import Summary
from soundbearing.tracking.tracker import Tracker

TICK_S = 0.1  # a longer step is made of several ticks of about this length
MAX_PEAKS = 8  # in one tick, when sources are counted
BATCH_TICKS = 42  # processed together, unless that is more than BATCH_SAMPLES over all microphones
BATCH_SAMPLES = 1_300_000
# Converters fold sound from above half the rate to just below it, where it seems to come from the other side.
# At a low rate that is a loud part of most sounds, so only frequencies under this share of the rate are used.
FULL_RATE, CLEAN_SHARE = 16_000, 0.44
SILENCE = 1e-20  # the power reported for none at all: -200 dB


class _Heard(NamedTuple):
    """One source during one tick or step."""

    track: int
    direction: Floats
    angles: tuple[float | None, float | None]
    confidence: float
    power: float


class _Gathered:
    """The ticks of one step, so far."""

    def __init__(self, now: Floats, powers: Floats, heard: list[_Heard]) -> None:
        self.ticks, self.map, self.powers, self.heard = 1, now, powers, heard

    def add(self, now: Floats, powers: Floats, heard: list[_Heard]) -> None:
        self.ticks += 1
        self.map = np.maximum(self.map, now)
        self.powers = self.powers + powers
        self.heard += heard


class Stream:
    """Locates sounds in audio that arrives in blocks of any size. Made by `Locator.stream`.

    A block is (samples, channels), with all of the device's channels. A stream keeps no detections.
    """

    def __init__(self, array: MicArray, setups: Setups, sample_rate: float, step_s: float, name: str) -> None:
        self.array = array
        self.sample_rate = checked_sample_rate(sample_rate)
        self.step_s = step_s
        self.name = name
        self.left_out: list[int] = []  # microphones that were faulty at any time
        self.warnings: list[str] = []
        self._setups = setups
        self._setup = setups.whole
        self._check_band()
        self._ticks_per_step = max(1, round(step_s / TICK_S))
        self._tick_s = step_s / self._ticks_per_step
        self._batch = min(BATCH_TICKS, math.ceil(BATCH_SAMPLES / (len(array) * sample_rate * TICK_S)))
        self._framer = Framer(self._setup.estimator.framing, sample_rate, self._tick_s)
        self._state = self._setup.estimator.start(self._tick_s)
        self._tracker = Tracker(habits := self._setup.estimator.habits)
        self._summary = Summary(self._setup.finder, self._tick_s, MEMORY_S, habits)
        self._sounded_s = -math.inf  # when the audio last held anything but digital silence
        self._monitor = Monitor(array.centred, setups.search.sound_speed, self._tick_s, self._framer.framing)
        self._faulty: list[int] = []
        self._regrid: tuple[Ints, Floats] | None = None  # from the setup's grid to the locator's
        self._channels: list[int] = []
        self._channel_count: int | None = None
        self._gathered: _Gathered | None = None
        self._finished: list[Step] = []
        self._ended = False

    @property
    def duration_s(self) -> float:
        """Of the audio so far, skipped samples included."""
        return self._framer.received / self.sample_rate

    @property
    def ambiguity(self) -> str | None:
        """What the working microphones cannot tell, in words."""
        return self._setup.estimator.grid.view.ambiguity

    def push(self, block: ArrayLike) -> list[Detection]:
        """The detections of the steps that this block completes."""
        return [detection for step in self.steps(block) for detection in step.detections]

    def flush(self) -> list[Detection]:
        """Ends the stream and returns the remaining detections, those of a last partial step included."""
        return [detection for step in self.last_steps() for detection in step.detections]

    def steps(self, block: ArrayLike) -> list[Step]:
        """As `push`, but whole steps, with their maps and levels."""
        if self._ended:
            raise InputError("This stream was flushed, which ended it. Make another with locator.stream().")
        samples = as_samples(block)
        if not len(samples):
            return self._take_finished()
        channels = self._channels_in(samples.shape[1])
        size = math.ceil(self._batch * self._tick_s * self.sample_rate)
        for start in range(0, len(samples), size):
            self._framer.add(np.ascontiguousarray(samples[start : start + size].T[channels]))
            self._work()
        return self._take_finished()

    def last_steps(self) -> list[Step]:
        """As `flush`, but whole steps."""
        if self._ended:
            return []
        self._ended = True
        if 0 < self._framer.received < self._framer.frame_length:
            raise InputError(
                f"{self.name} is only {1000 * self.duration_s:.3g} ms long. "
                f"Give at least {1000 * self._framer.framing.frame_s:.3g} ms, which is one frame."
            )
        self._work()
        self._monitor.finish()
        self._report_faults()
        if self._gathered:
            self._finish_step(self._gathered, (self._framer.tick - 1) // self._ticks_per_step)
        return self._take_finished()

    def skip(self, samples: int) -> None:
        """Notes that this many samples were lost, so that later times stay right."""
        step_length = self.step_s * self.sample_rate
        margin = math.ceil(step_length + KEPT_S * self.sample_rate) + 2 * self._framer.frame_length
        self._add_gap(min(samples, margin))
        if samples > margin:
            before = self._framer.received
            self._framer.jump(int((samples - margin) / step_length) * self._ticks_per_step)
            self._add_gap(samples - margin - (self._framer.received - before))
            self._state = self._setup.estimator.start(self._tick_s)

    def sources(self) -> list[Source]:
        """The distinct sources so far, strongest first."""
        return self._summary.sources(self._setups.search.sources, self.duration_s)

    def result(self, detections: list[Detection]) -> Result:
        """The result so far, with the detections that the caller kept."""
        return Result(
            self.sources(),
            detections,
            self.ambiguity,
            self.duration_s,
            self.step_s,
            self.sample_rate,
            self.array,
            tuple(sorted(self.left_out)),
            tuple(self.warnings),
        )

    def _check_band(self) -> None:
        rate, band = self.sample_rate, self._setups.search.band or (0, 0)
        if (low := max(band[0], self._setup.estimator.framing.frequencies[0])) >= rate / 2:
            raise InputError(
                f"{self.name} is sampled at {rate:g} Hz, so it holds nothing above {rate / 2:g} Hz, "
                f"but the band starts at {low:g} Hz. Lower --band."
            )

    def _channels_in(self, count: int) -> list[int]:
        if self._channel_count is None:
            self._channels = self.array.channels_in(count, self.name)
            self._channel_count = count
        if count != self._channel_count:
            raise InputError(
                f"This block has {count} channels but earlier ones had {self._channel_count}. "
                "Give every block as (samples, channels)."
            )
        return self._channels

    def _add_gap(self, samples: int) -> None:
        size = math.ceil(self.sample_rate)
        for start in range(0, samples, size):
            self._framer.add(np.full((len(self.array), min(size, samples - start)), np.nan, np.float32))
            self._work()

    def _take_finished(self) -> list[Step]:
        finished, self._finished = self._finished, []
        return finished

    def _work(self) -> None:
        while count := min(self._framer.ready(ended=self._ended), self._batch):
            ticks = self._framer.peek(count)
            count = self._monitor.watch(ticks)
            self._locate(Ticks(ticks.first, ticks.spectra[:count], ticks.powers[:count]))
            self._framer.advance(count)
            if self._faulty != sorted(self._monitor.faults):
                self._report_faults()
                self._leave_out(sorted(self._monitor.faults))

    def _report_faults(self) -> None:
        """Warns once of each faulty microphone, and refuses audio that never had two good ones."""
        faults = self._monitor.faults
        named = {
            mic: f"microphone {mic} (channel {self._channels[mic]}) {faults[mic]}" for mic in sorted(faults)
        }
        too_few = len(self.array) - len(faults) < 2
        if too_few and not self._monitor.has_worked:
            raise InputError(
                f"{self.name} has fewer than two working microphones: {', '.join(named.values())}. "
                "Check the wiring, or pick other channels with --channels."
            )
        outcome = "too few are left to locate anything" if too_few else "it is left out"
        for mic in sorted(named.keys() - self.left_out):
            self.left_out.append(mic)
            self.warnings.append(
                f"{self.name}: {named[mic]} from {self._monitor.judged_s:.1f} s, so {outcome}."
            )
            warnings.warn(self.warnings[-1], InputWarning, stacklevel=4)

    def _leave_out(self, faulty: list[int]) -> None:
        self._faulty = faulty
        if len(self.array) - len(faulty) < 2:
            return
        setup = self._setups.without(faulty, self._summary.strongest_direction())
        if setup is self._setup:
            return
        grid, whole = setup.estimator.grid, self._setups.whole.estimator.grid
        if grid.view is not self._setup.estimator.grid.view:
            self._tracker.forget()
        self._setup, self._state = setup, setup.estimator.start(self._tick_s)
        self._framer.framing = setup.estimator.framing
        self._monitor.restart(setup.estimator.framing)
        self._summary.move_to(setup.finder)
        self._regrid = (
            None if np.array_equal(grid.points, whole.points) else grid.interpolation(whole.directions)
        )

    def _locate(self, ticks: Ticks) -> None:
        setup = self._setup
        spectra = ticks.spectra.take(setup.mics, axis=2)
        if self.sample_rate < FULL_RATE and not self._setups.search.band:
            spectra[..., setup.estimator.framing.frequencies > CLEAN_SHARE * self.sample_rate] = 0
        live = ticks.powers[:, setup.mics] > 0
        if self._faulty:  # an estimator that needs all its microphones hears silence from these
            unusable = np.isin(setup.mics, self._faulty)
            spectra[:, :, unusable], live[:, unusable] = 0, False
        now, recent = setup.estimator.step(spectra, self._state)
        sounding = live.sum(axis=1) >= 2
        times_s = (ticks.first + 0.5 + np.arange(len(now))) * self._tick_s
        if not sounding.all():
            now = now * sounding[:, None]
        sounded_s = np.maximum.accumulate(np.where(sounding, times_s, self._sounded_s))
        self._sounded_s, remembered = sounded_s[-1], times_s - sounded_s < MEMORY_S
        self._summary.add_maps(recent[remembered], times_s[remembered])
        found = setup.finder.find(now, setup.estimator.habits.keep, self._setups.search.sources or MAX_PEAKS)
        rows, sightings = [], []
        for row, (peaks, time_s) in enumerate(zip(found, times_s.tolist(), strict=True)):
            seen = self._tracker.update(peaks, time_s)
            self._summary.add_sightings(seen, time_s)
            rows += [row] * len(seen)
            sightings += seen
        heard: list[list[_Heard]] = [[] for _ in now]
        if sightings:
            view = setup.estimator.grid.view
            directions = view.directions(np.array([sighting.point for sighting in sightings]))
            powers = setup.beam_powers(spectra, rows, directions).tolist()
            for index, angles in enumerate(view.reported_angles(directions)):
                track, *_, confidence = sightings[index]
                heard[rows[index]].append(_Heard(track, directions[index], angles, confidence, powers[index]))
        if self._regrid:
            now = np.vecdot(now[:, self._regrid[0]], self._regrid[1]).astype(np.float32)
        for row in range(len(now)):
            self._gather(ticks.first + row, now[row], ticks.powers[row], heard[row])

    def _gather(self, tick: int, now: Floats, powers: Floats, heard: list[_Heard]) -> None:
        if self._gathered is None:
            self._gathered = _Gathered(now, powers, heard)
        else:
            self._gathered.add(now, powers, heard)
        if (tick + 1) % self._ticks_per_step == 0:
            self._finish_step(self._gathered, tick // self._ticks_per_step)

    def _finish_step(self, gathered: _Gathered, index: int) -> None:
        time_s = round((index * self.step_s + min((index + 1) * self.step_s, self.duration_s)) / 2, 6)
        heard = gathered.heard if gathered.ticks == 1 else self._by_track(gathered)
        detections = [
            Detection(time_s, track, *angles, confidence, 10 * math.log10(power + SILENCE))
            for track, _, angles, confidence, power in sorted(heard, key=lambda one: one.track)
        ]
        levels_db = 10 * np.log10(gathered.powers / gathered.ticks + SILENCE)
        self._finished.append(Step(time_s, detections, gathered.map, levels_db))
        self._gathered = None

    def _by_track(self, gathered: _Gathered) -> list[_Heard]:
        """One entry for each track of a step of several ticks."""
        groups: dict[int, list[_Heard]] = {}
        for one in gathered.heard:
            groups.setdefault(one.track, []).append(one)
        view, merged = self._setup.estimator.grid.view, []
        strongest = sorted(groups.values(), key=lambda group: -sum(one.confidence for one in group))
        for group in strongest[: self._setups.search.sources]:
            direction = normalized(np.sum([one.confidence * one.direction for one in group], axis=0))
            confidence = max(one.confidence for one in group)
            power = sum(one.power for one in group) / gathered.ticks
            angles = view.reported_angles(direction[None])[0]
            merged.append(_Heard(group[0].track, direction, angles, confidence, power))
        return merged
