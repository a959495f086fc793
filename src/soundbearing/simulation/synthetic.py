"""Synthetic sounds. Each is `f(rng, length, sample_rate)`: (length,) float32 with a mean power of 1."""

from collections.abc import Callable

import numpy as np
from scipy import fft

from soundbearing.aliases import Floats
from soundbearing.simulation.noise import random_spectra, tilt, unit_power

Sound = Callable[[np.random.Generator, int, int], Floats]

# The first three resonances of the vocal tract for a range of vowels, hertz.
VOWELS = np.array(
    [[280, 2250, 2950], [420, 2000, 2600], [680, 1700, 2450], [740, 1120, 2500], [520, 880, 2450],
     [330, 850, 2300], [500, 1450, 2450]]
)  # fmt: skip


def steady_noise(rng: np.random.Generator, length: int, sample_rate: int) -> Floats:
    """A fan, hiss or rumble: tilted noise with broad resonances, at times band-limited or throbbing."""
    noise = _shaped_noise(rng, length, sample_rate, slope=rng.uniform(-0.5, 2), band_share=0.3)
    if rng.random() < 0.25:
        phase = np.arange(length, dtype=np.float32) * np.float32(rng.uniform(3, 120) / sample_rate)
        noise *= 1 + np.float32(rng.uniform(0.1, 0.7)) * np.sin(phase)
    return unit_power(noise)


def claps(rng: np.random.Generator, length: int, sample_rate: int) -> Floats:
    """Claps, knocks or clicks: bursts that die within 1 to 60 ms, one to six a second, at least one."""
    decay = _log_uniform(rng, 0.0003, 0.015) * sample_rate
    burst = np.exp(-np.arange(int(8 * decay) + 1) / decay)
    interval = sample_rate / _log_uniform(rng, 1, 6)
    envelope = np.zeros(length, np.float32)
    start = int(rng.uniform(0, min(interval, 0.7 * length)))
    while start < length:
        envelope[start : start + len(burst)] += rng.uniform(0.5, 1) * burst[: length - start]
        start += int(interval * rng.uniform(0.6, 1.4))
    noise = _shaped_noise(rng, length, sample_rate, slope=rng.uniform(-0.5, 1.5), band_share=0.15)
    return unit_power(envelope * noise)


def tone(rng: np.random.Generator, length: int, sample_rate: int) -> Floats:
    """A beep, whine or hum: pure or with harmonics, steady or with vibrato, at times pulsed."""
    pure = rng.random() < 0.35
    pitch = min(_log_uniform(rng, 300, 4000) if pure else _log_uniform(rng, 80, 1500), 0.4 * sample_rate)
    time = np.arange(length) / sample_rate
    vibrato = rng.uniform(0, 0.03) * (rng.random() < 0.4) * np.sin(rng.uniform(6, 45) * time)
    sound = _harmonics(rng, pitch * (1 + vibrato) / sample_rate, 1 if pure else int(rng.integers(2, 25)))
    if rng.random() < 0.25:
        rate = rng.uniform(6, 25)
        sound *= (np.cos(rate * time) * 200 / rate + 0.5).clip(0, 1)
    return unit_power(sound)


def sweeps(rng: np.random.Generator, length: int, sample_rate: int) -> Floats:
    """Bird calls, chirps or a siren: repeated glides, at times trilled, anywhere from 300 Hz up."""
    top = min(0.49 * sample_rate, 10_000)
    centre = rng.uniform(0.2, 0.9) * top if rng.random() < 0.6 else _log_uniform(rng, 500, top / 2)
    spread = _log_uniform(rng, 1.08, 2.5)
    ends = np.clip([centre / spread, centre * spread], 300, top)[:: rng.choice([1, -1])]
    call_s, gap_s = _log_uniform(rng, 0.04, 0.8), _log_uniform(rng, 0.02, 0.35)
    trill, harmonics = rng.uniform(0, 0.25) * (rng.random() < 0.4), int(rng.choice([1, 1, 2, 4]))
    sound = np.zeros(length, np.float32)
    start = int(rng.uniform(0, min(gap_s * sample_rate, length / 2)))
    while start < length:
        count = int(call_s * rng.uniform(0.7, 1.3) * sample_rate)
        progress = np.linspace(0, 1, count) ** rng.uniform(0.6, 1.6)
        progress += trill * np.sin(np.arange(count) * rng.uniform(100, 400) / sample_rate)
        pitch = np.minimum(ends[0] * (ends[1] / ends[0]) ** progress, top)
        call = _harmonics(rng, pitch / sample_rate, harmonics) * _arch(count)
        sound[start : start + count] = call[: length - start]
        start += count + int(gap_s * rng.uniform(0.5, 1.5) * sample_rate)
    return unit_power(sound)


def voice(rng: np.random.Generator, length: int, sample_rate: int) -> Floats:
    """Speech-like babbling by one talker: pitched vowels and hissed consonants, with gaps between words."""
    pitch = _log_uniform(rng, 90, 260)
    tract = (pitch / 120) ** 0.25 * rng.uniform(0.95, 1.05)
    sound = np.zeros(length, np.float32)
    start = 0
    while start < length:
        parts = [_vowel(rng, pitch, tract, sample_rate)]
        if rng.random() < 0.6:
            parts.insert(0, _consonant(rng, sample_rate))
        syllable = np.concatenate(parts) * rng.uniform(0.4, 1)
        sound[start : start + len(syllable)] += syllable[: length - start]
        gap_s = rng.uniform(0.04, 0.18) if rng.random() < 0.35 else -0.01
        start += len(syllable) + int(gap_s * sample_rate)
    return unit_power(sound)


SYNTHETIC: dict[str, Sound] = {
    "voice": voice,
    "noise": steady_noise,
    "claps": claps,
    "tone": tone,
    "sweeps": sweeps,
}


def _vowel(rng: np.random.Generator, pitch: float, tract: float, sample_rate: int) -> Floats:
    count = fft.next_fast_len(int(rng.uniform(0.08, 0.24) * sample_rate), real=True)
    first, last = pitch * rng.uniform(0.8, 1.25, 2)
    cycles = np.cumsum(np.linspace(first, last, count)) / sample_rate
    # Glottal pulses, each shared between two samples so that the pitch does not jitter.
    pulses = np.maximum(0, 1 - np.abs((cycles + 0.5) % 1 - 0.5) / np.gradient(cycles))
    excitation = pulses + 0.01 * rng.standard_normal(count)
    frequencies = fft.rfftfreq(count, 1 / sample_rate)
    formants = tract * rng.uniform(0.92, 1.08, 5) * [*VOWELS[rng.integers(len(VOWELS))], 3500, 4600]
    ratios = frequencies / formants[:, None]
    resonances = 1j * ratios / (1 - ratios**2 + 1j * ratios * (60 / formants + 0.04)[:, None])
    spectrum = (np.array([1, -0.45, 0.2, -0.1, 0.05]) @ resonances) * fft.rfft(excitation)
    return unit_power(fft.irfft(spectrum, count)) * _arch(count)


def _consonant(rng: np.random.Generator, sample_rate: int) -> Floats:
    count = fft.next_fast_len(int(rng.uniform(0.015, 0.1) * sample_rate), real=True)
    frequencies = fft.rfftfreq(count, 1 / sample_rate)
    shape = 1 / (1 + ((frequencies - rng.uniform(2000, 6500)) / 1500) ** 2)
    hiss = fft.irfft(random_spectra(rng, shape.shape) * shape, count)
    return rng.uniform(0.1, 0.5) * unit_power(hiss) * _arch(count)


def _shaped_noise(
    rng: np.random.Generator, length: int, sample_rate: int, *, slope: float, band_share: float
) -> Floats:
    size = fft.next_fast_len(max(length, 2), real=True)
    frequencies = fft.rfftfreq(size, 1 / sample_rate).astype(np.float32)
    knots = np.geomspace(50, sample_rate / 2, 10)
    shape = tilt(frequencies, slope) * np.interp(frequencies, knots, np.exp(rng.normal(0, 0.5, 10)))
    if rng.random() < band_share:
        low = _log_uniform(rng, 100, 0.3 * sample_rate)
        high = low * _log_uniform(rng, 1.5, 10)
        shape /= (1 + (low / (frequencies + 1.0).astype(float)) ** 4) * (1 + (frequencies / high) ** 4)
    return fft.irfft(random_spectra(rng, shape.shape) * shape.astype(np.float32), size)[:length]


def _harmonics(rng: np.random.Generator, pitch: Floats, count: int) -> Floats:
    """Up to `count` harmonics of a (samples,) pitch in cycles per sample; none passes half the rate."""
    phase = (2 * np.pi * (np.cumsum(pitch) % 1)).astype(np.float32)
    rolloff = rng.uniform(0.3, 2)
    sound = np.zeros(len(pitch), np.float32)
    for number in range(1, max(1, min(count, int(0.5 / pitch.max()))) + 1):
        sound += rng.uniform(0.3, 1) * number**-rolloff * np.sin(number * phase + rng.uniform(0, 2 * np.pi))
    return sound


def _arch(count: int) -> Floats:
    return np.sin(np.pi * (np.arange(count) + 0.5) / count) ** 0.6


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())
