"""Training clips cut from a user's labelled recordings."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from soundbearing.aliases import Complexes, Floats
from soundbearing.audio.framer import Framer
from soundbearing.audio.reading import open_audio
from soundbearing.datasets import Dataset, Example, Label, sounding
from soundbearing.errors import InputError
from soundbearing.estimators.neural.front_end import FrontEnd
from soundbearing.estimators.neural.layout import FRAMING, Layout, chosen_mics
from soundbearing.geometry.directions import SOUND_SPEED, unit_vectors
from soundbearing.training.neural.clips import TICK_S, Clip
from soundbearing.training.neural.flaws import random_channel

MAX_SECONDS = 600  # of one recording
CACHED_RECORDINGS = 64
SOUNDING_SHARE = 0.1  # of the mean power, for an untimed source to sound in a tick
ELEVATIONS_DEG = np.array(sorted(range(-60, 81, 5), key=abs))


class Recordings:
    """Draws clips from some of a dataset's examples."""

    def __init__(self, dataset: Dataset, examples: list[Example]) -> None:
        self._array, self._examples = dataset.array, examples
        self._mics = chosen_mics(self._array.centred)
        self._layout = Layout(self._array.centred[self._mics], self._array.view, SOUND_SPEED)
        self._whole = lru_cache(CACHED_RECORDINGS)(self._read)
        self._lengths = np.array([_checked_seconds(example) for example in examples])

    def clip(self, rng: Generator, ticks: int) -> Clip:
        """A piece of one recording, padded with silence if that is short."""
        whole = self._whole(int(rng.choice(len(self._examples), p=self._lengths / self._lengths.sum())))
        length = len(whole.spectra)
        picks = np.arange(ticks) + rng.integers(max(length - ticks, 0) + 1)
        inside, picks = picks < length, picks.clip(max=length - 1)
        return replace(
            whole,
            spectra=whole.spectra[picks] * random_channel(rng) * inside[:, None, None, None],
            directions=whole.directions[:, picks],
            sounding=whole.sounding[:, picks] & inside,
        )

    def _read(self, index: int) -> Clip:
        example = self._examples[index]
        samples, sample_rate = example.read(self._array)
        framer = Framer(FRAMING, sample_rate, TICK_S)
        framer.add(np.ascontiguousarray(samples.T[self._mics]))
        _, spectra, powers = framer.peek(framer.ready(ended=True))
        sources, ticks = example.sources, len(spectra)
        directions, active = np.zeros((len(sources), ticks, 3)), np.zeros((len(sources), ticks), bool)
        times_s = (np.arange(ticks) + 0.5) * TICK_S
        for row, stretches in enumerate(sources):
            for label in stretches:
                during = sounding([[label]], times_s).ravel() >= 0
                if during.any():
                    directions[row, during] = self._direction(label, spectra[during])
                    active[row] |= during
        if not example.timed:
            active &= powers.mean(1) > SOUNDING_SHARE * powers.mean()
        known = all(label.kind for label in example.labels)
        is_speech = np.array([stretches[0].may_be_speech for stretches in sources], bool)
        return Clip(self._layout, spectra, directions, active, is_speech if known else None)

    def _direction(self, label: Label, spectra: Complexes) -> Floats:
        """The label's direction. A missing elevation is the one that the audio agrees with best."""
        grid = self._layout.grid
        if label.elevation_deg is not None or grid.view.shape == "line":
            return label.direction
        some = spectra[:: len(spectra) // 30 + 1]
        agreement = FrontEnd(self._layout).inputs(some, TICK_S)["agreement"].sum((0, 1))
        candidates = unit_vectors(label.azimuth_deg or 0.0, ELEVATIONS_DEG)
        cells, weights = grid.interpolation(candidates)
        return grid.view.fold(candidates)[np.sum(agreement[cells] * weights, axis=1).argmax()]


def _checked_seconds(example: Example) -> float:
    recording = open_audio(example.path)
    seconds = recording.frames / recording.sample_rate
    if not TICK_S <= seconds <= MAX_SECONDS:
        raise InputError(
            f"{example.path} lasts {seconds:.3g} s. Training takes recordings of {TICK_S:g} to "
            f"{MAX_SECONDS} s: split it or leave it out."
        )
    return seconds
