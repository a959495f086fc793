"""pyroomacoustics, set up as fast as it goes, for the other benchmarks to compare with."""

from typing import Any

import numpy as np
import pyroomacoustics as pra

METHODS = ["SRP", "NormMUSIC"]
BANDS = [(300, 7000), (500, 4000)]


def frame_length(rate: int) -> int:
    return 512 * rate // 16_000


def finder(name: str, positions: np.ndarray, rate: int, *, sphere: bool = False) -> Any:
    """A search of 360 azimuths, or of 1,000 points on the sphere, with steering vectors computed ahead."""
    size = frame_length(rate)
    mics, grid = (positions, {"dim": 3, "n_grid": 1000}) if sphere else (positions[:, :2], {"n_grid": 360})
    doa = pra.doa.algorithms[name](mics.T, rate, size, **grid)
    doa.mode_vec = pra.doa.ModeVector(doa.L, rate, size, doa.c, doa.grid, precompute=True)
    return doa


def search(doa: Any, samples: np.ndarray, count: int = 1, band: tuple[int, int] = BANDS[0]) -> np.ndarray:
    """The value of each of the finder's points, for (samples, mics) audio."""
    frames = pra.transform.stft.analysis(samples, doa.nfft, doa.nfft // 2, win=pra.hann(doa.nfft))
    doa.locate_sources(frames.transpose(2, 1, 0), num_src=min(count, doa.M - 1), freq_range=list(band))
    return np.array(doa.grid.values)


def azimuths(doa: Any, samples: np.ndarray, count: int, band: tuple[int, int], half: bool) -> np.ndarray:
    """The `count` highest peaks, in degrees. With `half`, a line's mirror images do not use up the count."""
    values, degrees = search(doa, samples, count, band), np.degrees(doa.grid.azimuth)
    peaks = [i for i in np.argsort(-values) if values[i - 1] <= values[i] > values[(i + 1) % len(values)]]
    return degrees[[i for i in peaks if not half or degrees[i] <= 180.5][:count]]
