"""Noise at the microphones. Each kind is (length, mics) float32 with a mean power of 1."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import fft

from soundbearing.aliases import Floats
from soundbearing.geometry.directions import SOUND_SPEED, diffuse_coherence

FLAT_BELOW_HZ = 100.0  # keeps the power of steep slopes in the audible band
Amplitude = Callable[[Floats, Floats], Floats]


def white_noise(mics: int, length: int, rng: np.random.Generator) -> Floats:
    """Independent at each microphone."""
    return unit_power(rng.standard_normal((mics, length), dtype=np.float32).T)


def coloured_noise(
    mics: int, length: int, rng: np.random.Generator, *, slope: float = 1.0, sample_rate: int = 16_000
) -> Floats:
    """Independent at each microphone, with power falling as 1 / f^slope: 1 is pink and 2 is brown."""
    size = fft.next_fast_len(length, real=True)
    spectra = random_spectra(rng, (mics, size // 2 + 1))
    spectra *= tilt(fft.rfftfreq(size, 1 / sample_rate), slope)
    return unit_power(fft.irfft(spectra, size)[:, :length].T)


def diffuse_noise(
    positions: Floats,
    length: int,
    rng: np.random.Generator,
    *,
    slope: float = 0.0,
    sample_rate: int = 16_000,
    sound_speed: float = SOUND_SPEED,
) -> Floats:
    """Arriving equally from all sides at (mics, 3) positions, with power falling as 1 / f^slope."""

    def amplitude(times: Floats, frequencies: Floats) -> Floats:
        return tilt(frequencies, slope)[:, None]

    return unit_power(diffuse_field(positions, length, rng, amplitude, sample_rate, sound_speed))


def diffuse_field(
    positions: Floats,
    length: int,
    rng: np.random.Generator,
    amplitude: Amplitude,
    sample_rate: int,
    sound_speed: float,
) -> Floats:
    """(length, mics) noise with sinc coherence.

    `amplitude(times, frequencies)` gives its (frequencies, times) envelope; 1 throughout is unit power.
    """
    centred = np.round(positions - np.mean(positions, axis=0), 7).astype(float)
    mixing = _mixing(centred.tobytes(), sample_rate, sound_speed)
    hop, mics = len(mixing) - 1, len(positions)
    frames = -(-length // hop) + 1
    spectra = random_spectra(rng, (hop + 1, mics, frames))
    spectra = (mixing @ spectra.view(np.float32)).view(np.complex64)
    envelope = amplitude(np.arange(frames) * hop / sample_rate, fft.rfftfreq(2 * hop, 1 / sample_rate))
    spectra *= envelope.astype(np.float32)[:, None]
    pieces = fft.irfft(spectra.transpose(1, 2, 0), norm="ortho")
    pieces *= np.sin(np.pi * (np.arange(2 * hop, dtype=np.float32) + 0.5) / (2 * hop))
    return (pieces[:, :-1, hop:] + pieces[:, 1:, :hop]).reshape(mics, -1)[:, :length].T


def scaled_to_snr(noise: Floats, signal_power: float, snr_db: float) -> Floats:
    """`noise`, scaled so that `signal_power` is `snr_db` above its mean power."""
    return unit_power(noise) * np.float32(np.sqrt(signal_power) * 10 ** (-snr_db / 20))


def unit_power(signal: Floats) -> Floats:
    """A float32 signal scaled to a mean power of 1; silence stays silent."""
    signal = signal.astype(np.float32, copy=False)
    power = mean_power(signal)
    return signal * np.float32(power**-0.5) if power else signal


def mean_power(signal: Floats) -> float:
    return float(np.mean(signal * signal)) if signal.size else 0.0


def tilt(frequencies: Floats, slope: float) -> Floats:
    """Amplitudes for power that falls as 1 / f^slope."""
    return np.maximum(frequencies.astype(np.float32) / FLAT_BELOW_HZ, 1) ** np.float32(-slope / 2)


def random_spectra(rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """complex64 bins of unit variance. Uniform draws are fastest, and turn Gaussian in the transform."""
    parts = rng.random((*shape[:-1], 2 * shape[-1]), dtype=np.float32)
    parts -= 0.5
    parts *= np.float32(6**0.5)
    return parts.view(np.complex64)


@lru_cache(maxsize=2)
def _mixing(position_bytes: bytes, sample_rate: int, sound_speed: float) -> Floats:
    """(bins, mics, mics) square roots of the coherence, for frames much longer than the array."""
    positions = np.frombuffer(position_bytes).reshape(-1, 3)
    crossing = np.linalg.norm(np.ptp(positions, axis=0)) / sound_speed
    hop = 2 ** int(np.log2(max(0.008, 8 * crossing) * sample_rate).clip(4, 11).round())
    coherence = diffuse_coherence(positions, fft.rfftfreq(2 * hop, 1 / sample_rate), sound_speed=sound_speed)
    return np.linalg.cholesky(coherence + 1e-7 * np.eye(len(positions))).astype(np.float32)
