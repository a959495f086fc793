"""Simulated training clips: up to four sounds in a venue, with the truth about each tick."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.random import Generator
from scipy import fft

from soundbearing.aliases import Complexes, Floats
from soundbearing.estimators.neural.layout import BINS, FRAMING, Layout
from soundbearing.geometry.array import MicArray
from soundbearing.geometry.directions import SOUND_SPEED
from soundbearing.simulation.rooms import room_responses
from soundbearing.training.neural.arrays import log_uniform, random_array
from soundbearing.training.neural.flaws import random_channel, with_flaws
from soundbearing.training.neural.sources import (
    EVERYDAY,
    FANS,
    RATE,
    SPEECHLESS,
    TEST_SIGNALS,
    Sounds,
)
from soundbearing.training.neural.venues import EARLY_TAPS, WALL_MARGIN, Venue, random_venue

FRAMES, HOP, TICK_S = 8, 200, 0.1  # frames in a tick; samples in a hop
SHORT, LONG = 20, 58  # ticks
LOOP = {SHORT: 36_864, LONG: 98_304}  # a clip is cut from a loop, so its room is already ringing
COUNT_SHARES = {
    SHORT: [0.11, 0.27, 0.37, 0.19, 0.06],
    LONG: [0.16, 0.33, 0.28, 0.17, 0.06],
}  # of 0 to 4 sources
MOVING_SHARE = {SHORT: 0.12, LONG: 0.3}
FAN_FIRST_SHARE = 0.1  # of clips with steady noise at the first place, which is often straight ahead
SPEECHLESS_SHARE = 0.17  # of clips, beside those that have no speech by chance
SHORTEST_S, SHORTEST_WORD_S = 0.01, 0.3  # a briefer piece of speech is only a click
DIRECT_DELAY = 42  # samples, in a venue's responses
STRIDE = 2048  # samples between the places of a moving source
SOUNDING_SHARE = 0.04  # of its mean energy, for a source to sound in a tick
AUDIBLE_BINS, PLAIN_BINS = 0.7, 30.0  # in a tick: the least that is heard at all, and enough however quiet


@dataclass(frozen=True)
class Clip:
    """Attributes:
    spectra: (ticks, frames, mics, bins).
    directions: (sources, ticks, 3). sounding: (sources, ticks), boolean.
    is_speech: (sources,), or None if unknown.
    shares: (2, kept frames, bins) of each bin's power that is direct speech and other direct sound, if known.
    """

    layout: Layout
    spectra: Complexes
    directions: Floats
    sounding: Floats
    is_speech: Floats | None
    shares: Floats | None = None


class Simulator:
    """Draws clips from a bank of arrays and venues, each of which is built when it is first needed."""

    def __init__(self, sounds: Sounds, seed: int, arrays: int, venues_each: int) -> None:
        self._sounds, self._seed, self._arrays, self._venues_each = sounds, seed, arrays, venues_each
        self._array = lru_cache(None)(self._build_array)
        self._venue = lru_cache(None)(self._build_venue)

    def _build_array(self, number: int) -> tuple[MicArray, Layout]:
        array = random_array(np.random.default_rng([self._seed, number]))
        return array, Layout(array.centred, array.view, SOUND_SPEED)

    def _build_venue(self, number: int, which: int) -> Venue:
        rng = np.random.default_rng([self._seed, number, which + 1])
        return random_venue(rng, self._array(number)[0], self._sounds)

    def clip(self, rng: Generator, ticks: int) -> Clip:
        number = int(rng.integers(self._arrays))
        venue, length = self._venue(number, int(rng.integers(self._venues_each))), LOOP[ticks]
        count = min(int(rng.choice(5, p=COUNT_SHARES[ticks])), len(venue.places))
        if venue.is_ideal and rng.random() < 0.35:
            count = 1
        spread_db = 5 if rng.random() < 0.85 else 12
        mixture = np.zeros((len(venue.mics), length // 2 + 1), np.complex64)
        dry, places = np.zeros((count, length), np.float32), np.zeros((count, ticks, 3))
        is_speech = np.zeros(count, bool)
        kinds = (
            TEST_SIGNALS if venue.is_ideal else SPEECHLESS if rng.random() < SPEECHLESS_SHARE else EVERYDAY
        )
        order = rng.permutation(len(venue.places))
        if fan_first := rng.random() < FAN_FIRST_SHARE:
            order = np.roll(order, -order.argmin())
        for source, place in enumerate(order[:count]):
            sound, is_speech[source] = self._sounds.draw(
                rng, length, FANS if fan_first and not source else kinds
            )
            chance = 0.25 if ticks == SHORT and not venue.is_ideal else 0.55
            gate = _random_gate(rng, sound, chance, SHORTEST_WORD_S if is_speech[source] else SHORTEST_S)
            sound *= gate
            if rng.random() < MOVING_SHARE[ticks]:
                wet, places[source] = _moving(rng, venue, place, sound, ticks)
            else:
                wet = fft.rfft(venue.responses[place].astype(np.float32), length) * fft.rfft(sound)
                places[source] = venue.places[place]
            power = 2 * np.vdot(wet, wet).real / len(wet) / length**2 / max(gate.mean(), 0.2) + 1e-9
            gain = np.float32(10 ** (rng.uniform(-spread_db, spread_db) / 20) / np.sqrt(power))
            mixture += gain * wet
            dry[source] = gain * sound
        signals = with_flaws(rng, venue, fft.irfft(mixture, length), count)

        starts = np.arange(ticks * FRAMES) * HOP + DIRECT_DELAY
        spectra = FRAMING.spectra_at(signals, starts, RATE)
        direct = np.abs(FRAMING.spectra_at(dry, starts - DIRECT_DELAY, RATE)).transpose(1, 0, 2) ** 2
        shares = np.minimum(direct / ((spectra.real**2 + spectra.imag**2).mean(1) + 1e-9), 1)
        passed = random_channel(rng)
        spectra *= passed
        shares *= passed > 0
        by_kind = np.minimum([shares[is_speech].sum(0), shares[~is_speech].sum(0)], 1)
        return Clip(
            self._array(number)[1],
            spectra.reshape(ticks, FRAMES, -1, BINS),
            venue.directions(places),
            _sounding(direct * (passed > 0), shares, ticks),
            is_speech,
            by_kind.reshape(2, -1, 2, BINS).max(2),
        )


def _sounding(direct: Floats, shares: Floats, ticks: int) -> Floats:
    energy, bins = (values.reshape(len(values), ticks, FRAMES * BINS).sum(2) for values in (direct, shares))
    loud = energy > SOUNDING_SHARE * energy.mean(1, keepdims=True)
    return (loud & (bins > AUDIBLE_BINS)) | (bins > PLAIN_BINS)


def _random_gate(rng: Generator, sound: Floats, chance: float, shortest_s: float) -> Floats:
    """(samples,) gains that start, stop or pause a sound, or leave only a moment of it."""
    if rng.random() > chance:
        return np.ones(1, np.float32)
    time = np.arange(len(sound), dtype=np.float32)
    middle, half = rng.uniform(0, len(sound)), rng.uniform(0.1, 0.45) * len(sound)
    if rng.random() < 0.3:
        middle, half = float(np.abs(sound).argmax()), log_uniform(rng, shortest_s, 0.7) * RATE / 2
    away = np.abs((time - middle + len(sound) / 2) % len(sound) - len(sound) / 2)
    return ((half - away) / min(half, log_uniform(rng, 1, 200))).clip(0, 1)


def _moving(rng: Generator, venue: Venue, place: int, sound: Floats, ticks: int) -> tuple[Complexes, Floats]:
    """The (mics, bins) spectrum of a source that circles the array, and its (ticks, 3) places.

    Its direct sound and early echoes move with it; the tail is that of the place that it passes midway.
    """
    length, centre = len(sound), venue.mics.mean(0)
    offset = venue.places[place] - centre
    speed = np.radians(rng.uniform(5, 45)) * rng.choice([-1, 1])

    def places_at(samples: Floats) -> Floats:
        turned = complex(*offset[:2]) * np.exp(1j * speed * (samples - length / 2) / RATE)
        places = centre + np.stack([turned.real, turned.imag, np.full(len(samples), offset[2])], axis=1)
        return places.clip(WALL_MARGIN, venue.room.size - WALL_MARGIN)

    knots = np.arange(0, length, STRIDE)
    early = np.stack([
        venue.aligned(room_responses(venue.room, venue.mics, at, seconds=0.04, max_order=3), at, EARLY_TAPS)
        for at in places_at(knots)
    ])  # fmt: skip
    window = np.hanning(2 * STRIDE + 1)[:-1].astype(np.float32)
    pieces = sound[(knots[:, None] + np.arange(-STRIDE, STRIDE)) % length] * window
    pieces = fft.irfft(fft.rfft(early, 3 * STRIDE) * fft.rfft(pieces, 3 * STRIDE)[:, None])
    thirds = pieces.reshape(len(knots), -1, 3, STRIDE)
    heard = np.roll(thirds[:, :, 0], -1, axis=0) + thirds[:, :, 1] + np.roll(thirds[:, :, 2], 1, axis=0)
    tail = venue.responses[place].astype(np.float32)
    tail[:, : EARLY_TAPS // 2] = 0
    spectrum = fft.rfft(np.concatenate(list(heard), axis=1)) + fft.rfft(tail, length) * fft.rfft(sound)
    return spectrum, places_at((np.arange(ticks) + 0.5) * FRAMES * HOP)
