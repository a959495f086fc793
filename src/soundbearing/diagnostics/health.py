"""What can be wrong with a channel, judged one window of about a second at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import fft

from soundbearing.aliases import Floats, Ints
from soundbearing.diagnostics.delays import band_bins
from soundbearing.diagnostics.findings import Kind

# A pair's *kinship* is its highest whitened correlation, in standard deviations. Chance reaches about 5.
RELATED, UNRELATED, CLEARLY_RELATED = 8.0, 6.5, 11.0
DEAD_POWER = 1e-3  # of the typical channel's
COPY_ERROR = 1e-5  # unexplained share of a copy's power
CLIPPED_SHARE = 1e-3
RIVAL_PEAK = 0.6  # a channel is not late if a lag within the limit reaches this share of the best
CLEAR_POLARITY = 0.75  # the most that the opposite peak may reach, of the main one


class Symptom(NamedTuple):
    kind: Kind
    mics: tuple[int, ...]
    value: float = 0.0  # seconds for "late", share of the samples for "clipping"


class Examination(NamedTuple):
    symptoms: list[Symptom]
    judged: set[Kind]  # the kinds of fault that this window was able to show
    noiseless: bool = False  # it has copies, and all spectra are alike, as only in a simulation


def examine_levels(signals: Floats, power: Floats) -> Examination:
    """The quick tests, on (mics, samples) signals without DC offset, and their mean squares."""
    if not power.any():
        return Examination([], set())
    symptoms = [Symptom("dead", (int(mic),)) for mic in np.flatnonzero(power == 0)]
    for mic, signal in enumerate(signals):
        if share := _clipped_share(signal):
            symptoms.append(Symptom("clipping", (mic,), share))
    return Examination(symptoms, {"dead", "clipping"})


def _clipped_share(signal: Floats) -> float:
    """The share of samples piled up at either extreme, if they are far denser there than just inside it."""
    piled = 0
    for side in (signal, -signal):
        peak = side.max()
        near = side[side > 0.9 * peak]
        top = int(np.count_nonzero(near > 0.999 * peak))
        piled += top if top >= 4 and top > 0.2 * (len(near) - top) else 0
    # A quiet signal of a few quantization steps piles up too, and so does a tone that repeats exactly
    return (
        piled / len(signal) if piled >= CLIPPED_SHARE * len(signal) and len(np.unique(signal)) > 200 else 0.0
    )


def examine_kinship(
    signals: Floats, power: Floats, sample_rate: float, pairs: Ints, gaps_s: Floats
) -> Examination:
    """The tests that compare channels. `gaps_s` is (mics, mics): the time that sound takes between them."""
    if np.count_nonzero(power) < 2:
        return Examination([], set())
    copies = _copies(signals)
    length = fft.next_fast_len(signals.shape[1], real=True)
    bins = band_bins(length, sample_rate)
    spectra = fft.rfft(signals * _taper(signals.shape[1]), length)[:, bins]
    magnitude = np.abs(spectra)
    spectra /= magnitude + 1e-5 * magnitude.max(axis=1, keepdims=True) + np.float32(1e-30)
    limit_s = 2 * gaps_s.max() + 2.5e-4  # a lag within it may be the geometry's doing
    lags, kinship, polarity = _correlations(spectra, bins, length / sample_rate, pairs, limit_s)
    is_copy = np.array([any({a, b} <= set(group) for group in copies) for a, b in pairs])
    kinship[is_copy] = np.nan
    symptoms = [Symptom("duplicated", group) for group in copies]
    judged: set[Kind] = {"duplicated"}
    table = np.full((len(signals),) * 2, np.nan)
    table[tuple(pairs.T)] = table[tuple(pairs.T[::-1])] = kinship
    best = np.fmax.reduce(table, axis=1)
    strays = (best < UNRELATED) & (power > 0)
    faint = power < DEAD_POWER * np.median(power[power >= np.median(power)])
    rest = (best >= UNRELATED)[pairs].all(axis=1) & ~is_copy
    clarity = np.median(kinship[rest]) / CLEARLY_RELATED if rest.any() else 0
    for mic in np.flatnonzero(strays):
        # A microphone far from the others shares less with them than they do with each other
        remoteness = np.sort(gaps_s[mic])[1] / np.median(gaps_s[tuple(pairs[rest].T)]) if rest.any() else 1
        if faint[mic] or clarity >= max(1, remoteness):
            symptoms.append(Symptom("dead" if faint[mic] else "noise", (int(mic),)))
    if clarity >= 1:
        judged.add("noise")
    if (related := kinship >= RELATED).any():
        judged.add("late")
        symptoms += _late(pairs[related], lags[related], len(signals), limit_s)
    if (signed := related & (polarity != 0)).any():
        judged.add("inverted")
        symptoms += _inverted(pairs[signed], polarity[signed], len(signals))
    noiseless = bool(copies) and np.sum(np.ptp(magnitude, axis=0)) < 0.01 * np.sum(magnitude[0])
    return Examination(symptoms, judged, bool(noiseless))


def _copies(signals: Floats) -> list[tuple[int, ...]]:
    """Groups of channels that differ only in gain. Differences of samples keep shared rumble out of it."""
    steps = np.diff(signals.astype(float))
    products = steps @ steps.T
    alike = products**2 > (1 - COPY_ERROR) * np.outer(products.diagonal(), products.diagonal())
    return sorted({tuple(np.flatnonzero(row).tolist()) for row in alike if row.sum() > 1})


def _taper(samples: int) -> Floats:
    """Fades both ends, or the cut itself would be a click that all channels share."""
    edge = np.minimum(np.arange(samples), np.arange(samples)[::-1]) / (0.1 * samples)
    return (np.sin(np.pi / 2 * np.minimum(edge, 1)) ** 2).astype(np.float32)


def _correlations(spectra: Floats, bins: slice, window_s: float, pairs: Ints, limit_s: float) -> Floats:
    """(3, pairs) from whitened (mics, bins) spectra: lag (0 if in the limit), kinship, polarity (or 0)."""
    size = fft.next_fast_len(4 * bins.stop, real=True)
    padded = np.zeros(size // 2 + 1, np.complex64)
    near = np.arange(-int(limit_s / window_s * size), int(limit_s / window_s * size) + 1) % size
    rows = []
    for a, b in pairs:
        padded[bins] = spectra[a] * spectra[b].conj()
        correlation = fft.irfft(padded, size, norm="forward")
        highest, lowest = correlation.argmax(), correlation.argmin()
        up, down = float(correlation[highest]), -float(correlation[lowest])
        lag = ((highest if up >= down else lowest) / size + 0.5) % 1 - 0.5
        if np.abs(correlation[near]).max() > RIVAL_PEAK * max(up, down):  # an echo, or a period of a tone
            lag = 0.0
        spread = np.sqrt(2 * np.vdot(padded, padded).real) + 1e-9
        polarity = np.sign(up - down) * (min(up, down) < CLEAR_POLARITY * max(up, down))
        rows.append((lag * window_s, max(up, down) / spread, polarity))
    return np.array(rows).T


def _late(pairs: Ints, lags: Floats, mics: int, limit_s: float) -> Iterator[Symptom]:
    """Channels that hear the sound far from when the largest (then earliest) group of them does."""
    together = np.eye(mics, dtype=bool)
    for a, b in pairs[np.abs(lags) <= limit_s]:
        together[a, b] = together[b, a] = True
    for _ in range(mics.bit_length()):
        together = together @ together
    after = np.full((mics, mics), np.nan)
    after[tuple(pairs.T)], after[tuple(pairs.T[::-1])] = lags, -lags
    heard = np.unique(pairs)
    main = together[max(heard, key=lambda mic: (together[mic].sum(), -np.nanmean(after[mic])))]
    for mic in heard[~main[heard]] if 2 * main.sum() >= len(heard) else ():
        if not np.isnan(after[mic, main]).all():
            yield Symptom("late", (int(mic),), float(np.nanmedian(after[mic, main])))


def _inverted(pairs: Ints, polarity: Floats, mics: int) -> Iterator[Symptom]:
    """The smaller of two groups of opposite polarity; of equal ones, that without the first channel."""
    votes = np.zeros((mics, mics))
    votes[tuple(pairs.T)] = votes[tuple(pairs.T[::-1])] = polarity
    sides = np.sign(np.linalg.eigh(votes)[1][:, -1].round(6))
    sides *= np.sign(sides.sum()) or sides[np.flatnonzero(sides)[0]]
    for mic in np.flatnonzero(sides < 0):
        yield Symptom("inverted", (int(mic),))
