"""What spoils a training clip: background noise, and the faults of the recorder."""

from functools import cache

import numpy as np
from numpy.random import Generator
from scipy import fft

from soundbearing.aliases import Floats
from soundbearing.estimators.neural.layout import FRAMING
from soundbearing.simulation.noise import coloured_noise, unit_power
from soundbearing.training.neural.arrays import log_uniform
from soundbearing.training.neural.sources import RATE, random_curve
from soundbearing.training.neural.venues import Venue

SENSOR_SHARES = {1.0: 0.12, 0.3: 0.28, 0.1: 0.2, 0.02: 0.2, 0.002: 0.2}  # of the noise's power: its chance


def with_flaws(rng: Generator, venue: Venue, signals: Floats, sources: int) -> Floats:
    """(mics, samples) signals of `sources` sounds near unit power, as a recorder would give them."""
    if venue.is_ideal and sources and rng.random() < 0.3:
        return signals * (np.abs(signals).max(0) > 1e-5 * np.abs(signals).max())  # pauses are exactly silent
    quiet = rng.random() < (0.6 if venue.is_ideal else 0.15)
    snr_db = rng.uniform(25, 80) if quiet else rng.uniform(-4, 27)
    gain = np.float32(10 ** (-snr_db / 20) * np.sqrt(max(sources, 1)))
    signals = signals + gain * _noise(rng, venue, signals.shape[1], sources)
    # Without echoes, noise in the wiring is just like a sound from straight ahead
    if not venue.is_ideal and rng.random() < (0.03 if len(signals) == 2 else 0.15):
        wiring = max(float(gain) * log_uniform(rng, 0.2, 3), log_uniform(rng, 0.02, 0.5))
        signals = signals + wiring * _wiring_noise(rng, *signals.shape)
    fault = rng.random()
    if fault < 0.015:
        return signals.clip(*np.array([-1, 1], np.float32) * signals.std() * np.float32(rng.uniform(1, 3)))
    if fault < 0.03 and len(signals) > 4:  # one microphone is dead, or gives only noise
        level = signals.std() * rng.choice([0, 0.01, 1])
        signals[rng.integers(len(signals))] = level * _hiss(0)[: signals.shape[1]]
    return signals


def _noise(rng: Generator, venue: Venue, length: int, sources: int) -> Floats:
    """(mics, length): the venue's background, sensor noise and, at times, hum."""
    sensor_share = rng.choice(list(SENSOR_SHARES), p=list(SENSOR_SHARES.values()))
    if venue.is_ideal and rng.random() < 0.5:
        sensor_share = 1.0
    mics, loop = venue.noise.shape
    start = int(rng.integers(loop))
    noise = np.tile(venue.noise.astype(np.float32), 2 + length // loop)[:, start : start + length]
    noise *= np.float32(np.sqrt(1 - sensor_share))
    table = _hiss(int(rng.integers(3)) if rng.random() < 0.3 else 0)
    for row, start in zip(noise, rng.permutation(mics) * 4001 + rng.integers(100_000), strict=True):
        row += np.float32(np.sqrt(sensor_share) * np.exp(rng.normal(0, 0.15))) * table[start : start + length]
    if rng.random() < (0.03 if sources else 0.2):
        noise += _hum(rng, length)
    return noise


def _wiring_noise(rng: Generator, mics: int, length: int) -> Floats:
    """(mics, length) near unit power: crackle that all channels share.

    Steady noise that they share is left out: it is just like a fan straight ahead, which must be found.
    """
    shape = random_curve(rng, length // 2 + 1, 5, rng.uniform(-30, 20))
    shared = unit_power(fft.irfft(fft.rfft(_crackle(rng, length)) * shape))
    return np.exp(rng.normal(0, rng.uniform(0, 0.25), (mics, 1))).astype(np.float32) * shared


def _crackle(rng: Generator, length: int) -> Floats:
    """(length,) spikes, regular or not, for a while: a radio's bursts, a switch or a loose contact."""
    gap = RATE / log_uniform(rng, 5, 250)
    count = int(rng.uniform(0.1, 1) * length / gap) + 1
    gaps = rng.exponential(gap, count) if rng.random() < 0.5 else np.full(count, gap)
    spikes = np.zeros(length, np.float32)
    spikes[(rng.uniform(0, length) + np.cumsum(gaps)).astype(int) % length] = rng.normal(1, 0.6, count)
    return spikes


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
    elif kind < 0.1:
        low = rng.uniform(0.1, 2.3) ** 2 * 1000
        gains[(FRAMING.frequencies < low) | (FRAMING.frequencies > low + rng.uniform(800, 5000))] = 0
    return gains
