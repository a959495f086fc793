"""The loops that make frames quickly enough for the network, not its data, to set the pace."""

import numpy as np

from soundbearing.aliases import Complexes, Floats, Ints
from soundbearing.compiling import compiled


@compiled
def delayed_spectra(sources: Complexes, delays: Floats, gains: Floats, side: float) -> Complexes:
    """(frames, mics, bins) windowed spectra of what each microphone hears of a source.

    The window follows the delay, as it does in a recording. Only the few samples that wrap around the frame's
    ends, where the window is near zero, differ from one.

    Args:
        sources: (frames, bins), spectra taken without a window.
        delays: (frames, mics), samples; gains: the same.
        side: float32; the window is 1 - 2 * side * cos, which mixes each bin with its two neighbours.
    """
    frames, mics = delays.shape
    bins = sources.shape[1]
    spectra = np.empty((frames, mics, bins), np.complex64)
    turns = np.empty(bins, np.complex64)
    padded = np.empty(bins + 2, np.complex64)
    parts = padded.view(np.float32)
    for frame in range(frames):
        source = sources[frame]
        for mic in range(mics):
            turns[0] = gains[frame, mic]
            turn, done = np.exp(-1j * np.pi * delays[frame, mic] / (bins - 1)), 1
            while done < bins:  # doubling, unlike a running product, vectorizes
                factor, ahead = np.complex64(turn), turns[done:]
                for k in range(min(done, bins - done)):
                    ahead[k] = turns[k] * factor
                turn, done = turn * turn, 2 * done
            for k in range(bins):
                padded[k + 1] = source[k] * turns[k]
            padded[bins] = padded[bins].real
            padded[0], padded[bins + 1] = padded[2].conjugate(), padded[bins - 1].conjugate()
            windowed = spectra[frame, mic].view(np.float32)
            for k in range(2 * bins):
                windowed[k] = parts[k + 2] - side * (parts[k] + parts[k + 4])
    return spectra


@compiled
def mix_noise(spectra: Complexes, gains: Floats, noise: Complexes, rows: Ints, levels: Floats) -> None:
    """Scale each frame of (frames, mics, bins) spectra by its gain, and add its level times noise, in place.

    Args:
        noise: (many, bins) spectra, of which (frames, mics) `rows` are used.
    """
    for frame in range(spectra.shape[0]):
        gain, level = np.float32(gains[frame]), np.float32(levels[frame])
        for mic in range(spectra.shape[1]):
            parts, added = spectra[frame, mic].view(np.float32), noise[rows[frame, mic]].view(np.float32)
            for k in range(len(parts)):
                parts[k] = gain * parts[k] + level * added[k]
