"""Simulated training clips: up to four sounds in a venue, with the truth about each tick."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.random import Generator
from scipy import fft

from soundbearing.aliases import Complexes, Floats
from soundbearing.estimators.neural.layout import BINS, FRAMING, Layout
from soundbearing.geometry.array import MicArray
from soundbearing.geometry.directions import SOUND_SPEED
from soundbearing.simulation.noise import coloured_noise, random_spectra, unit_power
from soundbearing.simulation.rooms import room_responses
from soundbearing.training.neural.arrays import log_uniform, random_array
from soundbearing.training.neural.sources import RATE, Sounds, random_curve
from soundbearing.training.neural.venues import EARLY_TAPS, WALL_MARGIN, Venue, random_venue

FRAMES, HOP, TICK_S = 8, 200, 0.1  # frames in a tick; samples in a hop
SHORT, LONG = 20, 58  # ticks
LOOP = {SHORT: 36_864, LONG: 98_304}  # a clip is cut from a loop, so its room is already ringing
COUNT_SHARES = {
    SHORT: [0.08, 0.27, 0.38, 0.2, 0.07],
    LONG: [0.16, 0.33, 0.28, 0.17, 0.06],
}  # of 0 to 4 sources
MOVING_SHARE = {SHORT: 0.08, LONG: 0.22}
SPEECHLESS_SHARE = 0.12  # of clips, beside those that have no speech by chance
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
        spread_db = 5 if rng.random() < 0.85 else 12
        mixture = np.zeros((len(venue.mics), length // 2 + 1), np.complex64)
        dry, places = np.zeros((count, length), np.float32), np.zeros((count, ticks, 3))
        is_speech, speechless = np.zeros(count, bool), rng.random() < SPEECHLESS_SHARE
        for source, place in enumerate(rng.choice(len(venue.places), count, replace=False)):
            sound, is_speech[source] = self._sounds.draw(rng, length, speechless=speechless)
            gate = _random_gate(rng, sound, 0.25 if ticks == SHORT else 0.6)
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
        signals = fft.irfft(mixture, length) + _noise(rng, venue, length, count)

        starts = np.arange(ticks * FRAMES) * HOP + DIRECT_DELAY
        spectra = FRAMING.spectra_at(signals, starts, RATE)
        direct = np.abs(FRAMING.spectra_at(dry, starts - DIRECT_DELAY, RATE)).transpose(1, 0, 2) ** 2
        shares = np.minimum(direct / ((spectra.real**2 + spectra.imag**2).mean(1) + 1e-9), 1)
        passed = random_channel(rng)
        spectra *= passed
        shares *= passed > 0
        return Clip(
            self._array(number)[1],
            spectra.reshape(ticks, FRAMES, -1, BINS),
            venue.directions(places),
            _sounding(direct * (passed > 0), shares, ticks),
            is_speech,
            np.minimum([shares[is_speech].sum(0), shares[~is_speech].sum(0)], 1)
            .reshape(2, -1, 2, BINS)
            .max(2),
        )


def _sounding(direct: Floats, shares: Floats, ticks: int) -> Floats:
    energy, bins = (values.reshape(len(values), ticks, FRAMES * BINS).sum(2) for values in (direct, shares))
    loud = energy > SOUNDING_SHARE * energy.mean(1, keepdims=True)
    return (loud & (bins > AUDIBLE_BINS)) | (bins > PLAIN_BINS)


def _random_gate(rng: Generator, sound: Floats, chance: float) -> Floats:
    """(samples,) gains that start, stop or pause a sound, or leave only a moment of it."""
    if rng.random() > chance:
        return np.ones(1, np.float32)
    time = np.arange(len(sound), dtype=np.float32)
    middle, half = rng.uniform(0, len(sound)), rng.uniform(0.1, 0.45) * len(sound)
    if rng.random() < 0.25:
        middle, half = float(np.abs(sound).argmax()), rng.uniform(0.02, 0.3) * RATE
    away = np.abs((time - middle + len(sound) / 2) % len(sound) - len(sound) / 2)
    return ((half - away) / rng.uniform(5, 200)).clip(0, 1)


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
    heard = sum(np.roll(thirds[:, :, third], third - 1, axis=0) for third in range(3))
    tail = venue.responses[place].astype(np.float32)
    tail[:, : EARLY_TAPS // 2] = 0
    spectrum = fft.rfft(np.concatenate(list(heard), axis=1)) + fft.rfft(tail, length) * fft.rfft(sound)
    return spectrum, places_at((np.arange(ticks) + 0.5) * FRAMES * HOP)


def _noise(rng: Generator, venue: Venue, length: int, sources: int) -> Floats:
    """(mics, length): the venue's background, sensor noise and, at times, noise in the wiring."""
    snr_db = rng.uniform(-4, 27) if rng.random() < 0.85 else rng.uniform(27, 90)
    if sources and rng.random() < 0.02:
        return np.zeros((1, 1), np.float32)
    mics, sensor_share = (
        len(venue.mics),
        rng.choice([1, 0.3, 0.1, 0.02, 0.002], p=[0.12, 0.28, 0.2, 0.2, 0.2]),
    )
    start = int(rng.integers(venue.noise.shape[1]))
    noise = np.tile(venue.noise.astype(np.float32), 1 + -(-length // venue.noise.shape[1]))[
        :, start : start + length
    ]
    noise *= np.float32(np.sqrt(1 - sensor_share))
    table = _hiss(int(rng.integers(3)) if rng.random() < 0.3 else 0)
    for row, start in zip(noise, rng.permutation(mics) * 4001 + rng.integers(100_000), strict=True):
        row += np.float32(np.sqrt(sensor_share) * np.exp(rng.normal(0, 0.15))) * table[start : start + length]
    if rng.random() < (0.03 if sources else 0.2):
        noise += _hum(rng, length)
    if rng.random() < 0.03 and mics > 2:  # a converter's own noise, the same on every channel
        shape = random_curve(rng, length // 2 + 1, 5, rng.uniform(0, 40))
        noise += rng.uniform(0.2, 1) * unit_power(fft.irfft(random_spectra(rng, shape.shape) * shape))
    return noise * np.float32(10 ** (-snr_db / 20) * np.sqrt(max(sources, 1)))


def _hum(rng: Generator, length: int) -> Floats:
    """(length,) harmonics of the mains."""
    mains = rng.choice([50, 60])
    period = np.arange(RATE // 10) * 2 * np.pi * mains / RATE
    numbers = np.arange(1, rng.integers(6, 40), rng.choice([1, 1, 2]))[:, None]
    phases = rng.uniform(0, 2 * np.pi, numbers.shape) * (rng.random() < 0.6)
    wave = np.sum(np.sin(numbers * period + phases) / numbers ** rng.uniform(0.6, 1.5), axis=0)
    return np.resize((log_uniform(rng, 1, 40) * wave).astype(np.float32), length)


@cache
def _hiss(slope: int) -> Floats:
    return coloured_noise(1, 2**18 + 2**15, np.random.default_rng(slope), slope=slope)[:, 0]


def random_channel(rng: Generator) -> Floats:
    """(bins,) gains of the recorder: its tone, a low sample rate, or a band that the user chose."""
    gains = random_curve(rng, round(RATE / 2 * FRAMING.frame_s) + 1, 2, rng.normal(0, 5))
    gains = gains[FRAMING.first_bin : FRAMING.end_bin] * np.float32(10 ** rng.uniform(-4, -1))
    kind = rng.random()
    if kind < 0.05:
        gains[FRAMING.frequencies > rng.choice([3500, 4000, 4000, 5500])] = 0
    elif kind < 0.08:
        low = rng.uniform(0.1, 2.3) ** 2 * 1000
        gains[(FRAMING.frequencies < low) | (FRAMING.frequencies > low + rng.uniform(800, 5000))] = 0
    return gains
