"""What the networks that are trained for one array see. Training and locating both use this code."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from soundbearing.aliases import Complexes, Floats, PathLike
from soundbearing.audio.filterbanks import erb_centres, gammatone_gains
from soundbearing.audio.reading import Audio, open_audio
from soundbearing.audio.stft import Framing
from soundbearing.geometry.array import MicArray
from soundbearing.geometry.directions import SOUND_SPEED, distances, unit_vectors

FrontEnd = Callable[[Complexes], Floats]  # from (frames, mics, bins) spectra to float32 features

PHASE_FRAMING = Framing(0.032, 0.010, 0, 257, "hann")
SUBBAND_FRAMING = Framing(0.032, 0.032, 0, 257, "hamming")
SUBBANDS = {"low_hz": 100.0, "high_hz": 8000.0, "count": 32}
STEERING_COUNT, STEERING_DISTANCE = 72, 1.5
CHUNK = 24  # frames whose beams fit in the processor's cache


def complex_parts(spectra: Complexes) -> Floats:
    """(frames, 2, mics, bins): the real parts, then the imaginary ones."""
    return np.stack([spectra.real, spectra.imag], axis=1)


class SteeredPower:
    """SRP-PHAT of single frames, by band: (frames, mics, bins) spectra become (frames, bands, points).

    Each value sums, over bins and pairs of microphones, the band's gain times the cosine of the phase
    difference that the point leaves unexplained. It is scaled to variance 1 for independent random phases.

    Args:
        positions: (mics, 3), and points: (points, 3), metres.
        bands: `erb_centres`' arguments for a gammatone bank; None is one flat band.
    """

    def __init__(
        self, positions: Floats, points: Floats, frequencies: Floats, bands: dict[str, Any] | None = None
    ) -> None:
        mics = len(positions)
        gains = np.ones((1, len(frequencies)))
        if bands is not None:
            gains = gammatone_gains(erb_centres(**bands), frequencies)
        # A beam's power counts every pair twice.
        scale = 2 * np.sqrt(mics * (mics - 1) / 4) * np.linalg.norm(gains, axis=1, keepdims=True)
        self._gains = np.where(gains > 1e-7, gains / scale, 0).astype(np.float32)
        delays = distances(positions, points) / SOUND_SPEED
        steering = np.exp(2j * np.pi * frequencies[:, None, None] * delays)
        # (bins, real or imaginary part of a beam, the same of each microphone, points)
        parts = np.stack([steering, 1j * steering], axis=2).reshape(len(frequencies), 2 * mics, -1)
        self._steering = np.stack([parts.real, parts.imag]).astype(np.float32)

    def __call__(self, spectra: Complexes) -> Floats:
        bins, points = self._gains.shape[1], self._steering.shape[-1]
        powers = np.empty((len(spectra), len(self._gains), points), np.float32)
        for start in range(0, len(spectra), CHUNK):
            phasors = np.array(spectra[start : start + CHUNK].transpose(2, 0, 1), np.complex64, order="C")
            sizes = np.abs(phasors)
            heard = sizes > 1e-20
            phasors *= heard / np.maximum(sizes, 1e-20)
            beams = phasors.view(np.float32) @ self._steering
            np.square(beams, out=beams)
            beams[0] += beams[1]
            banded = (self._gains @ beams[0].reshape(bins, -1)).reshape(len(self._gains), -1, points)
            banded -= (self._gains @ heard.sum(axis=2, dtype=np.float32))[..., None]  # each with itself
            powers[start : start + CHUNK] = banded.transpose(1, 0, 2)
        return powers


def build_front_end(settings: dict[str, Any], positions: Floats, framing: Framing) -> FrontEnd:
    """The front end that a model's settings describe."""
    if settings["kind"] == "spectra":
        return complex_parts
    if settings["kind"] == "steered-power":
        return SteeredPower(positions, np.array(settings["points"]), framing.frequencies, settings["bands"])
    raise ValueError(f"unknown front end {settings['kind']!r}")


def subband_srp_phat(audio: Audio, array: MicArray | PathLike, *, sample_rate: float | None = None) -> Floats:
    """The gammatone sub-band SRP-PHAT features of Zhao, Zhou, Tong, Qi and Shi (2021).

    Args:
        audio: a file, or (samples, channels) with its `sample_rate`.

    Returns:
        (frames, 32, 72) float32: 32 ms Hamming frames without overlap, by ERB-spaced bands from 100 to
        8000 Hz, by azimuths 0, 5, ... 355 degrees, steered at 1.5 m. Silent frames are kept.
    """
    array, recording = MicArray.load(array), open_audio(audio, sample_rate)
    samples = recording.read()[:, array.channels_in(recording.channels, recording.name)]
    points = STEERING_DISTANCE * unit_vectors(np.arange(STEERING_COUNT) * 360 / STEERING_COUNT)
    front_end = SteeredPower(array.centred, points, SUBBAND_FRAMING.frequencies, SUBBANDS)
    return front_end(SUBBAND_FRAMING.spectra(samples, recording.sample_rate))
