"""Two talkers in a pyroomacoustics room, and the measure of how well they were separated."""

import numpy as np
from scenes import RATE, ring, toward
from scipy.signal import fftconvolve, stft

from soundbearing.simulation.synthetic import voice


def room_images(azimuths, t60, seconds, *, seed=0, signals=None):
    """(talkers, samples, mics): what each talker alone, 1.5 m away, gives at a 10 cm ring of 6."""
    import pyroomacoustics as pra

    size, centre, length = [6, 5, 2.8], np.array([3.1, 2.4, 1.1]), round(seconds * RATE)
    absorption, order = pra.inverse_sabine(t60, size)
    room = pra.ShoeBox(size, fs=RATE, materials=pra.Material(absorption), max_order=order)
    room.add_microphone_array((centre + ring()).T)
    for azimuth in azimuths:
        room.add_source(centre + 1.5 * toward(azimuth, 15))
    room.compute_rir()
    rng = np.random.default_rng(seed)
    signals = signals or [voice(rng, length, RATE) for _ in azimuths]
    images = [[fftconvolve(dry, mic[k])[:length] for mic in room.rir] for k, dry in enumerate(signals)]
    images = np.transpose(images, (0, 2, 1))
    return 0.05 * images / images[:, :, :1].std(axis=1, keepdims=True)


def sir_db(signal, references):
    """Each reference's power in the signal over the others', allowing each a half-second filter."""
    heard = stft(signal, nperseg=8192)[2][..., None]
    parts = stft(references, nperseg=8192)[2].transpose(1, 2, 0)
    gains = np.linalg.pinv(parts) @ heard
    powers = np.sum(np.abs(parts * gains.swapaxes(1, 2)) ** 2, axis=(0, 1))
    return 10 * np.log10(powers / (powers.sum() - powers))
