"""The dry sounds that the any-array model learns from, varied so that it learns kinds and not files."""

from functools import cache

import numpy as np
from numpy.random import Generator
from scipy import fft

from soundbearing.aliases import Complexes, Floats
from soundbearing.simulation.noise import unit_power
from soundbearing.simulation.sounds import SoundPool
from soundbearing.simulation.synthetic import SYNTHETIC
from soundbearing.training.neural.arrays import log_uniform

RATE = 16_000
KINDS = ("speech", "voice", "sounds", "noise", "claps", "tone", "sweeps")
# The chance of each kind
EVERYDAY = (0.54, 0.015, 0.21, 0.1, 0.06, 0.04, 0.035)
SPEECHLESS = (0, 0, 0.46, 0.22, 0.18, 0.08, 0.06)
TEST_SIGNALS = (0.18, 0.07, 0.07, 0.22, 0.08, 0.26, 0.12)
FANS = (0, 0, 0.1, 0.9, 0, 0, 0)
RINGING_SHARES = {"claps": 0.55, "noise": 0.2, "sounds": 0.15}
MUFFLED_SHARE = 0.17  # of sounds other than speech
SPEEDS = {"speech": (0.88, 1.14), "sounds": (0.55, 1.7)}
KNOTS_HZ = np.array([0, 150, 300, 600, 1100, 2000, 3200, 4800, 6400, 8000])


class Sounds:
    """Draws from recorded speech and sounds where there are any, and from synthetic ones."""

    def __init__(self, speech: SoundPool | None, sounds: SoundPool | None) -> None:
        self._pools = {"speech": speech, "sounds": sounds}

    def draw(self, rng: Generator, length: int, chances: tuple[float, ...] = EVERYDAY) -> tuple[Floats, bool]:
        """(length,) float32 of unit power that can be looped, and whether it is speech."""
        kind = str(rng.choice(KINDS, p=chances))
        is_speech = kind in ("speech", "voice")
        if kind == "tone" and rng.random() < 0.4:
            cycles = round(log_uniform(rng, 300, 7700) * length / RATE)
            phase = (2 * np.pi * (np.arange(length) * cycles % length) / length).astype(np.float32)
            return unit_power(np.sin(phase)), False
        if pool := self._pools.get(kind):
            speed = log_uniform(rng, *SPEEDS[kind]) if rng.random() < 0.7 else 1.0
            dry = pool.draw(rng, fft.next_fast_len(int(length * speed), real=True))
            if not is_speech and rng.random() < 0.25:
                dry = dry[::-1]
        else:
            stand_in = "voice" if is_speech else str(rng.choice(["noise", "claps", "tone", "sweeps"]))
            dry = SYNTHETIC[kind if kind in SYNTHETIC else stand_in](rng, length, RATE)
        if kind in ("sounds", "noise", "tone") and rng.random() < 0.25:  # gusts, rattles and passing cars
            knots = np.exp(rng.normal(0, rng.uniform(0.2, 1.2), int(length / RATE * rng.uniform(1, 14)) + 2))
            envelope = np.interp(np.linspace(0, len(knots) - 1, len(dry)), range(len(knots)), knots)
            dry = dry * envelope.astype(np.float32)
        spectrum = fft.rfft(dry)[: length // 2 + 1]  # read at another length, it plays at another speed
        spectrum *= random_curve(
            rng, length // 2 + 1, rng.uniform(0, 5 if is_speech else 8), rng.normal(0, 7)
        )[: len(spectrum)]
        hertz = np.arange(len(spectrum), dtype=np.float32) * np.float32(RATE / length)
        if rng.random() < RINGING_SHARES.get(kind, 0):
            spectrum *= _ringing(rng, hertz)
        if kind in RINGING_SHARES and rng.random() < MUFFLED_SHARE:  # thuds, wind and distant traffic
            spectrum /= (1 + 1j * hertz / log_uniform(rng, 120, 1500)) ** int(rng.integers(1, 3))
        return unit_power(fft.irfft(spectrum, length)), is_speech


def _ringing(rng: Generator, hertz: Floats) -> Complexes:
    """The response of a struck or humming object: a few resonances that die within 10 to 600 ms."""
    decay_hz = log_uniform(rng, 2, 100)
    response = np.full(len(hertz), log_uniform(rng, 0.01, 0.3), np.complex64)
    for _ in range(rng.integers(2, 10)):
        detuning = (hertz - log_uniform(rng, 120, 7500)) / (decay_hz * log_uniform(rng, 0.5, 2))
        response += rng.normal() / (1 + 1j * detuning)
    return response


def random_curve(rng: Generator, bins: int, ripple_db: float, tilt_db: float) -> Floats:
    """(bins,) float32 smooth gains from 0 to 8 kHz, which change by `tilt_db` from end to end."""
    decibels = rng.normal(0, ripple_db, len(KNOTS_HZ)) + tilt_db * np.linspace(-0.3, 0.7, len(KNOTS_HZ))
    return np.exp((decibels * np.log(10) / 20).astype(np.float32) @ _knot_shares(bins))


@cache
def _knot_shares(bins: int) -> Floats:
    frequencies = np.linspace(0, RATE / 2, bins)
    return np.array([np.interp(frequencies, KNOTS_HZ, one) for one in np.eye(len(KNOTS_HZ))], np.float32)
