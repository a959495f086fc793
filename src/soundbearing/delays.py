"""Time differences of arrival between channels, by GCC-PHAT."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from soundbearing.aliases import Complexes, Floats, Ints
from soundbearing.audio.reading import Audio, Recording, open_audio
from soundbearing.audio.stft import Framing
from soundbearing.errors import InputError
from soundbearing.geometry.specs import MAX_MICS
from soundbearing.settings import checked_band, checked_range

MAX_DELAY_RANGE_S = (1e-6, 1.0)
FRAME_PER_DELAY = 4
SHORTEST_FRAME_S = 0.032
MIN_SAMPLES = 16
MAX_CROSS_SPECTRA = 20_000_000  # pairs times bins
OVERSAMPLING = 4
NEWTON_STEPS = 3
FLOOR = 1e-6  # of the strongest cross-spectrum; weaker bins hold only leakage
MOST_COHERENCE = 0.99


def tdoa(
    audio: Audio,
    sample_rate: float | None = None,
    *,
    pairs: Sequence[tuple[int, int]] | None = None,
    max_delay_s: float = 0.016,
    band: Sequence[float] | None = None,
) -> Floats:
    """Delays of the strongest sound between channels, over a whole recording, to a fraction of a sample.

    Args:
        audio: a path, or (samples, channels) numbers with their `sample_rate`.
        pairs: the channels (i, j) to compare; by default, all.
        max_delay_s: the largest delay searched, either way. The default is 5.5 m of air.
        band: (low, high) hertz to use; by default, all.

    Returns:
        Seconds by which channel j hears the sound later than channel i: (channels, channels) indexed [i, j],
        or (pairs,) if `pairs` is given. NaN where a channel is silent.
    """
    recording = open_audio(audio, sample_rate)
    rate = recording.sample_rate
    max_delay_s = checked_range(max_delay_s, MAX_DELAY_RANGE_S, "max_delay_s", "seconds")
    first, second = _checked_pairs(pairs, recording)
    framing = _framing(recording, max_delay_s, checked_band(band))
    if len(first) * len(framing.frequencies) > MAX_CROSS_SPECTRA:
        raise InputError(
            f"{len(first)} pairs are too many for delays this long. Lower max_delay_s, or give `pairs`."
        )
    cross = np.zeros((len(first), len(framing.frequencies)), complex)
    powers = np.zeros((recording.channels, len(framing.frequencies)))
    for spectra in _spectra(recording, framing):
        by_channel = np.ascontiguousarray(spectra.transpose(1, 2, 0))
        powers += np.vecdot(by_channel, by_channel).real
        for row, (i, j) in enumerate(zip(first, second, strict=True)):
            cross[row] += np.vecdot(by_channel[j], by_channel[i])
    delays = np.array(
        [
            _best_delay(_weighted(spectrum, powers[i] * powers[j]), framing, rate, max_delay_s)
            for spectrum, i, j in zip(cross, first, second, strict=True)
        ]
    )
    if pairs is not None:
        return delays
    matrix = np.zeros((recording.channels, recording.channels))
    matrix[first, second], matrix[second, first] = delays, -delays
    return matrix


def _checked_pairs(pairs: Sequence[tuple[int, int]] | None, recording: Recording) -> tuple[Ints, Ints]:
    count = recording.channels
    if pairs is None:
        if not 2 <= count <= MAX_MICS:
            raise InputError(
                f"{recording.name} has {count} channel{'s' * (count != 1)}; delays need 2 to {MAX_MICS}. "
                "Audio is (samples, channels)."
            )
        first, second = np.triu_indices(count, 1)
        return first, second
    problem = InputError(f"`pairs` must list pairs of channels from 0 to {count - 1}, such as [(0, 1)].")
    try:
        table = np.array(pairs)
    except ValueError as error:
        raise problem from error
    if table.dtype.kind not in "iu" or table.shape[1:] != (2,) or not np.all((table >= 0) & (table < count)):
        raise problem
    return table[:, 0], table[:, 1]


def _framing(recording: Recording, max_delay_s: float, band: tuple[float, float] | None) -> Framing:
    rate = recording.sample_rate
    if recording.frames < MIN_SAMPLES:
        raise InputError(
            f"{recording.name} has only {recording.frames} samples. Give at least {MIN_SAMPLES}."
        )
    wanted = max(SHORTEST_FRAME_S, FRAME_PER_DELAY * max_delay_s) * rate
    length = min(2 ** math.ceil(math.log2(wanted)), recording.frames // 2 * 2)
    frame_s = length / rate
    low, high = band or (0, rate / 2)
    first_bin, end_bin = max(2, round(low * frame_s)), min(round(high * frame_s) + 1, length // 2)
    if first_bin >= end_bin:
        raise InputError(f"{recording.name} holds nothing from {low:g} to {high:g} Hz. Widen the band.")
    return Framing(frame_s, frame_s / 2, first_bin, end_bin)


def _spectra(recording: Recording, framing: Framing) -> Iterator[Complexes]:
    """(frames, channels, bins) spectra, block by block."""
    length = framing.frame_length(recording.sample_rate)
    rest = np.zeros((0, recording.channels), np.float32)
    offset = None
    for block in recording.blocks():
        offset = block[0] if offset is None else offset  # makes a constant channel exactly silent
        rest = np.concatenate([rest, block - offset])
        spectra = framing.spectra(rest, recording.sample_rate)
        rest = rest[len(spectra) * (length // 2) :]
        yield spectra


def _weighted(cross: Complexes, power_products: Floats) -> Complexes:
    """The phase transform, with less weight on bins where the two channels share little."""
    magnitudes = np.abs(cross)
    coherence = np.minimum(magnitudes**2 / (power_products + 1e-300), MOST_COHERENCE)
    return cross * coherence / (magnitudes + FLOOR * magnitudes.max() + 1e-300)


def _best_delay(cross: Complexes, framing: Framing, rate: float, max_delay_s: float) -> float:
    """The highest point of the correlation: found on a fine grid, then refined on the exact curve."""
    if not cross.any():
        return math.nan
    size = OVERSAMPLING * framing.frame_length(rate)
    correlation = np.fft.irfft(np.pad(cross.conj(), (framing.first_bin, 0)), size)
    lag_s = 1 / (OVERSAMPLING * rate)
    reach = min(math.ceil(max_delay_s / lag_s), size // 2 - 1)
    lags = np.arange(-reach, reach + 1)
    delay = lags[correlation[lags].argmax()] * lag_s
    speeds = 2 * np.pi * framing.frequencies
    for _ in range(NEWTON_STEPS):
        turned = cross * np.exp(-1j * speeds * delay)
        if (curvature := turned.real @ speeds**2) > 0:
            delay += np.clip(turned.imag @ speeds / curvature, -lag_s, lag_s)
    return float(np.clip(delay, -max_delay_s, max_delay_s))
