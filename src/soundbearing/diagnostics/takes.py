"""The labelled sounds of a dataset, each with the delays that the microphones heard."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from soundbearing.aliases import Floats
from soundbearing.audio.reading import open_audio
from soundbearing.datasets import Dataset, Example, Label, sounding
from soundbearing.diagnostics.checking import UNUSABLE, merged_faults
from soundbearing.diagnostics.delays import Arrivals, microphone_pairs
from soundbearing.diagnostics.survey import Survey, survey
from soundbearing.errors import InputError
from soundbearing.geometry.directions import distances

WINDOWS_UNTIMED, WINDOWS_TIMED = 20, 1800  # seconds of each recording that are analysed
MAX_SEGMENTS = 400
LATE_IN_CROSSINGS = 15  # a size typed ten times too small is still ours to fit


@dataclass(frozen=True)
class Take:
    """One labelled stretch in which one source sounds alone."""

    name: str
    label: Label
    paths: Floats  # (mics,), metres by which each microphone is nearer the source than the average one


def measure_takes(
    dataset: Dataset, sound_speed: float, advance: Callable[[float], object] | None
) -> tuple[list[Take], list[int]]:
    """The usable takes, and the microphones' channels. Refuses channels that no geometry can mend."""
    array, takes, surveys = dataset.array, [], []
    crossing_s = array.aperture / sound_speed
    for example in dataset:
        if len(example.sources) == 1 or (example.labels and example.timed):
            found = survey(
                open_audio(example.path),
                array,
                sound_speed,
                WINDOWS_TIMED if example.timed else WINDOWS_UNTIMED,
            )
            surveys.append(found)
            if not found.mics_with(*UNUSABLE) or (
                found.noiseless and not found.mics_with("dead", "inverted")
            ):
                takes += _takes_in(example, found, crossing_s, sound_speed)
        if advance:
            advance(1)
    for fault in merged_faults(
        [part for part in surveys if not part.noiseless or part.mics_with("dead", "inverted")]
    ):
        broken = fault.kind in UNUSABLE or abs(fault.delay_s or 0) > LATE_IN_CROSSINGS * crossing_s
        if broken and 2 * len(fault.files) > len(surveys):
            raise InputError(f"Cannot calibrate with a faulty channel. {fault.message}")
    if not takes:
        raise InputError(
            f"No recording in {dataset.folder} has one labelled source that sounds clearly and alone. "
            "Record claps, speech or noise from one direction at a time, a metre or two away."
        )
    return takes, surveys[0].channels


def _takes_in(example: Example, found: Survey, crossing_s: float, sound_speed: float) -> list[Take]:
    mics, sources = len(found.channels), example.sources
    arrivals = Arrivals.of(found.lags, microphone_pairs(mics), np.arange(mics), crossing_s)
    active = sounding(sources, arrivals.times_s)
    alone = np.count_nonzero(active >= 0, axis=1) == 1
    takes = []
    for stretches, indices in zip(sources, active.T, strict=True):
        for index in np.unique(indices[alone & (indices >= 0)]):
            chosen = np.flatnonzero(alone & (indices == index))
            chosen = chosen[np.argsort(-arrivals.power[chosen])[:MAX_SEGMENTS]]
            paths = _dominant(-sound_speed * arrivals.delays_s[chosen], arrivals.power[chosen])
            label = stretches[index]
            takes.append(
                Take(example.name + (f" at {label.span[0]:g} s" if example.timed else ""), label, paths)
            )
    return takes


def _dominant(paths: Floats, power: Floats) -> Floats:
    """The paths that most of the sound's energy shares: a fan in the pauses does not count."""
    close = distances(paths, paths) <= 0.25 * np.linalg.norm(paths, axis=1).max()
    return np.median(paths[close[(close @ power).argmax()]], axis=0)
