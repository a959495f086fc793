"""Arrival times measured from the audio alone, without trusting the geometry."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from soundbearing.aliases import Floats, Ints

BAND = (200.0, 7600.0)  # hertz
SEGMENT_S = 0.25
FRAME_S = 0.032
MIN_STRENGTH = 0.5
MIN_BANDWIDTH = 400.0  # hertz of coherent sound; a tone or hum fixes no delay


def microphone_pairs(mics: int) -> Ints:
    """(pairs, 2): all pairs of a small array, and eight partners for each microphone of a large one."""
    steps = range(1, mics) if mics <= 9 else (1, 2, 3, mics // 2)
    return np.array(
        sorted({tuple(sorted((mic, (mic + step) % mics))) for mic in range(mics) for step in steps})
    )


def band_bins(length: int, sample_rate: float) -> slice:
    """The bins of a `length`-sample transform that lie in the band."""
    low, high = min(BAND[0], 0.025 * sample_rate), min(BAND[1], 0.475 * sample_rate)
    return slice(int(np.ceil(low * length / sample_rate)), int(high * length / sample_rate))


class PairLags(NamedTuple):
    """What each pair hears in each segment of about a quarter second."""

    times_s: Floats  # (segments,), of each segment's middle
    lags_s: Floats  # (segments, pairs), arrival at the pair's first microphone minus that at its second
    strength: Floats  # (segments, pairs), 0 to 1: how well one lag explains what the two share
    power: Floats  # (segments,), to compare segments of one recording

    @classmethod
    def joined(cls, parts: "list[PairLags]", pairs: int) -> "PairLags":
        empty = cls(np.zeros(0), np.zeros((0, pairs)), np.zeros((0, pairs)), np.zeros(0))
        return cls(*map(np.concatenate, zip(empty, *parts, strict=True)))


def pair_lags(
    signals: Floats, sample_rate: float, pairs: Ints, crossing_s: float, start_s: float = 0
) -> PairLags:
    """The lags in (mics, samples) signals. `crossing_s` is the time that sound takes to cross the array."""
    frame_s = max(FRAME_S, 6 * crossing_s)
    length = fft.next_fast_len(round(frame_s * sample_rate), real=True)
    hop = length // 2
    frames = (signals.shape[1] - length) // hop + 1
    if frames < 6:
        return PairLags.joined([], len(pairs))
    segments = max(1, min(frames // 6, round(frames * hop / sample_rate / SEGMENT_S)))
    each = frames // segments
    framed = sliding_window_view(signals, length, axis=1)[:, ::hop][:, : segments * each]
    bins = band_bins(length, sample_rate)
    spectra = fft.rfft(framed * np.hanning(length).astype(np.float32))[..., bins]
    power = np.sum(np.abs(spectra) ** 2, axis=(0, 2)).reshape(segments, each).mean(axis=1)
    spectra = _stressing_onsets(spectra).reshape(len(signals), segments, each, -1)
    spectra /= np.sqrt(np.sum(np.abs(spectra) ** 2, axis=2, keepdims=True)) + np.float32(1e-30)
    coherence = np.stack([np.sum(spectra[a] * spectra[b].conj(), axis=1) for a, b in pairs], axis=1)
    weighted = coherence * np.abs(coherence) ** 2
    lags, peaks = _peaks(weighted, bins, length / sample_rate)
    total = np.abs(weighted).sum(axis=-1)
    wide = total * sample_rate / length >= min(MIN_BANDWIDTH, sample_rate / 20)
    times = start_s + ((np.arange(segments) + 0.5) * each + 0.5) * hop / sample_rate
    return PairLags(times, lags, wide * peaks / np.maximum(total, 1e-9), power)


def _stressing_onsets(spectra: Floats) -> Floats:
    """(mics, frames, bins) spectra with levels compressed, and weight on rises, which precede echoes."""
    magnitude = np.abs(spectra)
    level = magnitude.mean(axis=0)
    floor = 1e-4 * level.max() + np.float32(1e-20)  # below it lies only the window's leakage
    before = np.concatenate([level[:1], level[:1], np.maximum(level[1:-1], level[:-2])])
    rise = np.clip(1 - before / (level + floor), 0.1, 1)
    return spectra * (rise * (level > floor) / np.sqrt(magnitude + floor))


def _peaks(cross: Floats, bins: slice, frame_s: float) -> tuple[Floats, Floats]:
    """The lag and height of the highest correlation, for (..., bins) cross-spectra."""
    size = fft.next_fast_len(8 * bins.stop, real=True)
    padded = np.zeros((*cross.shape[:-1], size // 2 + 1), np.complex64)
    padded[..., bins] = cross
    correlation = fft.irfft(padded, size, norm="forward") / 2
    best = correlation.argmax(axis=-1)
    left, top, right = np.moveaxis(
        np.take_along_axis(correlation, (best[..., None] + [-1, 0, 1]) % size, -1), -1, 0
    )
    place = best + 0.5 * (left - right) / np.minimum(left - 2 * top + right, -1e-12)
    return ((place / size + 0.5) % 1 - 0.5) * frame_s, top


@dataclass(frozen=True)
class Arrivals:
    """The segments in which one sound reaches every microphone, and all pairs agree on when."""

    times_s: Floats  # (segments,)
    delays_s: Floats  # (segments, mics), around their mean
    power: Floats  # (segments,)

    @classmethod
    def of(cls, measured: PairLags, pairs: Ints, mics: Ints, crossing_s: float) -> "Arrivals":
        """The arrivals at `mics`, from the pairs among them."""
        among = np.isin(pairs, mics).all(axis=1)
        incidence = (pairs[among, :1] == mics).astype(float) - (pairs[among, 1:] == mics)
        strength = np.median(measured.strength[:, among], axis=1)
        strong = strength >= MIN_STRENGTH
        lags = measured.lags_s[strong][:, among]
        tolerance = 8e-6 + 0.03 * np.maximum(crossing_s, np.median(np.abs(lags), axis=1, keepdims=True))
        weights = np.ones_like(lags)
        for sweep in range(8):  # least squares, reweighted so that a pair that locked onto an echo drops out
            weighted = weights[:, None] * incidence.T
            normal = weighted @ incidence + 1e-9 * np.eye(len(mics))
            delays = np.linalg.solve(normal, weighted @ lags[..., None])[..., 0]
            errors = np.abs(lags - delays @ incidence.T) / tolerance
            weights = 1 / (0.25 + errors**2) if sweep >= 4 else 1 / (0.25 + errors)
        agreeing = (errors < 1) @ np.abs(incidence) / np.maximum(np.abs(incidence).sum(axis=0), 1)
        clear = agreeing.min(axis=1) > 0.7
        delays -= delays.mean(axis=1, keepdims=True)
        return cls(measured.times_s[strong][clear], delays[clear], measured.power[strong][clear])

    def __len__(self) -> int:
        return len(self.times_s)
