"""Test audio with known directions. It uses formulas only, and nothing from the package."""

import numpy as np

RATE = 16_000


def toward(azimuth_deg, elevation_deg=0.0):
    azimuth, elevation = np.radians(azimuth_deg), np.radians(elevation_deg)
    level = np.cos(elevation)
    return np.stack(
        np.broadcast_arrays(level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)), -1
    )


def ring(mics=6, radius=0.05):
    return radius * toward(np.arange(mics) * 360 / mics)


def line(mics=4, spacing=0.05):
    return np.outer(np.arange(mics) - (mics - 1) / 2, [spacing, 0, 0])


def ball(mics=8, radius=0.06):
    """Microphones spread over a sphere."""
    index = np.arange(mics)
    return radius * toward(137.5 * index, np.degrees(np.arcsin(1 - (2 * index + 1) / mics)))


def noise(seconds=1.0, *, rate=RATE, seed=0):
    return 0.1 * np.random.default_rng(seed).normal(size=round(seconds * rate))


def bursts(seconds=1.0, *, rate=RATE, seed=0):
    """Noise that comes and goes in time and frequency, as speech does, so that two can be told apart."""
    rng, length = np.random.default_rng(seed), round(seconds * rate)
    spectrum, hertz = np.fft.rfft(noise(seconds, rate=rate, seed=seed)), np.fft.rfftfreq(length, 1 / rate)
    times, total = np.arange(length) / rate, np.zeros(length)
    for low in range(0, 8000, 500):
        band = np.fft.irfft(spectrum * ((low <= hertz) & (hertz < low + 500)), length)
        total += band * np.sin(np.pi * rng.uniform(2, 5) * times + rng.uniform(0, np.pi)) ** 4
    return total


def plane_wave(signal, positions, azimuth_deg, elevation_deg=0.0, *, rate=RATE, sound_speed=343.0):
    """(samples, mics): a microphone nearer the source hears the signal earlier."""
    leads = np.asarray(positions) @ toward(azimuth_deg, elevation_deg) / sound_speed
    shifts = np.exp(2j * np.pi * np.outer(np.fft.rfftfreq(len(signal), 1 / rate), leads))
    return np.fft.irfft(np.fft.rfft(signal)[:, None] * shifts, len(signal), axis=0).astype(np.float32)


def moving_wave(signal, positions, azimuths_deg, *, rate=RATE):
    """A source that passes evenly through the given azimuths, one for each piece of the signal."""
    pieces = np.array_split(signal, len(azimuths_deg))
    return np.concatenate(
        [plane_wave(p, positions, a, rate=rate) for p, a in zip(pieces, azimuths_deg, strict=True)]
    )


def with_hiss(samples, level=0.003, *, seed=99):
    """Adds noise that is independent at each microphone."""
    return (samples + level * np.random.default_rng(seed).normal(size=samples.shape)).astype(np.float32)


def diffuse_noise(positions, seconds=1.0, *, rate=RATE, seed=0):
    """Noise from all sides equally: the coherence of two microphones is sinc(2 f d / c)."""
    length, positions = round(seconds * rate), np.asarray(positions)
    gaps = np.linalg.norm(positions[:, None] - positions, axis=-1)
    coherence = np.sinc(2 * np.fft.rfftfreq(length, 1 / rate)[:, None, None] * gaps / 343)
    mixing = np.linalg.cholesky(coherence + 1e-6 * np.eye(len(positions)))
    white = np.fft.rfft(np.random.default_rng(seed).normal(size=(length, len(positions))), axis=0)
    return (0.1 * np.fft.irfft((mixing @ white[..., None])[..., 0], length, axis=0)).astype(np.float32)


def azimuth_gap(a, b):
    return np.abs((np.asarray(a) - b + 180) % 360 - 180)


def angle_gap(found, azimuth_deg, elevation_deg=0.0):
    """Degrees from a source or detection to a true direction."""
    cosine = toward(found.azimuth_deg, found.elevation_deg or 0.0) @ toward(azimuth_deg, elevation_deg)
    return np.degrees(np.arccos(min(cosine, 1.0)))
