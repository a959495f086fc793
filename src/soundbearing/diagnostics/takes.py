"""The labelled sounds of a dataset, each with the delays that the microphones heard."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from soundbearing.aliases import Floats
from soundbearing.audio.reading import open_audio
from soundbearing.datasets import Dataset, Example, Label, sounding
from soundbearing.diagnostics.checking import UNUSABLE, merged_faults
from soundbearing.diagnostics.delays import Arrivals, microphone_pairs
from soundbearing.diagnostics.fit import simultaneous
from soundbearing.diagnostics.survey import survey
from soundbearing.errors import InputError
from soundbearing.geometry.array import MicArray
from soundbearing.geometry.directions import distances

WINDOWS_UNTIMED, WINDOWS_TIMED = 20, 1800  # seconds of each recording that are analysed
MAX_SEGMENTS = 400
SAME_SOUND = 0.25  # distance between two segments' paths, relative to the longest
LATE_IN_CROSSINGS = 15  # a size typed ten times too small is still ours to fit


@dataclass(frozen=True)
class Take:
    """One source, over one labelled stretch."""

    name: str
    label: Label
    paths: Floats  # (mics,), metres by which each microphone is nearer the source than the average one


def measure_takes(
    dataset: Dataset, sound_speed: float, advance: Callable[[float], object] | None
) -> tuple[list[Take], list[int]]:
    """The usable takes, and the microphones' channels. Refuses channels that no geometry can mend."""
    array, surveys = dataset.array, []
    takes: list[Take] = []
    mics, pairs, crossing_s = (
        np.arange(len(array)),
        microphone_pairs(len(array)),
        array.aperture / sound_speed,
    )
    for example in sorted(dataset, key=lambda example: len(example.labels) * (not example.timed)):
        sources = example.sources
        alone = len(sources) == 1 or (len(sources) > 1 and example.timed)
        new = [label for label in example.labels if not _at(label, takes)] if not alone else []
        if alone or len(new) == 1:
            found = survey(
                open_audio(example.path),
                array,
                sound_speed,
                WINDOWS_TIMED if example.timed else WINDOWS_UNTIMED,
            )
            if found.noiseless:  # in a simulation, microphones equally far from the source are alike
                found = replace(found, faults=[fault for fault in found.faults if fault.kind != "duplicated"])
            surveys.append(found)
            if not found.mics_with(*UNUSABLE):
                sounds = _Sounds(Arrivals.of(found.lags, pairs, mics, crossing_s), array, sound_speed)
                takes += (
                    sounds.of_lone_sources(example) if alone else sounds.of_newcomer(example, new[0], takes)
                )
        if advance:
            advance(1)
    for fault in merged_faults(surveys):
        broken = fault.kind in UNUSABLE or abs(fault.delay_s or 0) > LATE_IN_CROSSINGS * crossing_s
        if broken and 2 * len(fault.files) > len(surveys):
            raise InputError(f"Cannot calibrate with a faulty channel. {fault.message}")
    if not takes:
        raise InputError(
            f"No recording in {dataset.folder} has one labelled source that sounds clearly and alone. "
            "Record claps, speech or noise from one direction at a time, a metre or two away."
        )
    return takes, surveys[0].channels


def _at(label: Label, takes: list[Take]) -> list[Take]:
    """The takes from this label's direction."""
    angles = label.azimuth_deg, label.elevation_deg
    return [take for take in takes if (take.label.azimuth_deg, take.label.elevation_deg) == angles]


class _Sounds:
    """The clear segments of one recording."""

    def __init__(self, arrivals: Arrivals, array: MicArray, sound_speed: float) -> None:
        self.arrivals, self.array = arrivals, array
        self.paths = -sound_speed * arrivals.delays_s

    def of_lone_sources(self, example: Example) -> Iterator[Take]:
        sources = example.sources
        active = sounding(sources, self.arrivals.times_s)
        alone = np.count_nonzero(active >= 0, axis=1) == 1
        for stretches, indices in zip(sources, active.T, strict=True):
            for index in np.unique(indices[alone & (indices >= 0)]):
                label = stretches[index]
                name = example.name + (f" at {label.span[0]:g} s" if example.timed else "")
                yield from self._take(name, label, alone & (indices == index), least=1)

    def of_newcomer(self, example: Example, label: Label, known: list[Take]) -> list[Take]:
        """Of several sources, the one not met before: its segments are those that the others leave."""
        others = np.array([take.paths for other in example.labels for take in _at(other, known)])
        size = np.linalg.norm(np.concatenate([others, self.paths]), axis=1).max()
        unexplained = distances(self.paths, others).min(axis=1) > 1.5 * SAME_SOUND * size
        return list(self._take(example.name, label, unexplained, least=2))

    def _take(self, name: str, label: Label, allowed: Floats, least: int) -> Iterator[Take]:
        """The paths that most of the allowed sound shares, by loudness, so not a fan in the pauses."""
        view = self.array.view
        if view.shape != "line" and np.linalg.norm(view.points(label.direction)) > 0.3:
            allowed = allowed & ~simultaneous(self.paths, self.array.aperture)
        chosen = np.flatnonzero(allowed)
        chosen = chosen[np.argsort(-self.arrivals.power[chosen])[:MAX_SEGMENTS]]
        if len(chosen):
            paths = self.paths[chosen]
            close = distances(paths, paths) <= SAME_SOUND * np.linalg.norm(paths, axis=1).max()
            members = close[(close @ np.sqrt(self.arrivals.power[chosen])).argmax()]
            if members.sum() >= least:
                yield Take(name, label, np.median(paths[members], axis=0))
