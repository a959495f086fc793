"""Auditory filter banks, as weights on a spectrum's bins. Bandwidths follow Glasberg and Moore (1990)."""

import numpy as np

from soundbearing.aliases import Floats

ERB_AT_ZERO_HZ = 24.7
ERB_GROWTH_PER_HZ = 0.00437
GAMMATONE_ORDER = 4
DECAY_PER_ERB = 1.019  # gives a fourth-order gammatone a bandwidth of one ERB


def erb_centres(low_hz: float, high_hz: float, count: int) -> Floats:
    """(count,) frequencies, hertz, evenly spaced on the ERB scale, both ends included."""
    corner = 1 / ERB_GROWTH_PER_HZ
    return np.geomspace(low_hz + corner, high_hz + corner, count) - corner


def gammatone_gains(centres: Floats, frequencies: Floats) -> Floats:
    """(bands, frequencies) magnitudes for t^3 exp(-2 pi b t) cos(2 pi f t), about 1 at each centre f."""
    centres = centres[:, None]
    decay = DECAY_PER_ERB * ERB_AT_ZERO_HZ * (1 + ERB_GROWTH_PER_HZ * centres)
    halves = [(1 + 1j * (frequencies + side * centres) / decay) ** -GAMMATONE_ORDER for side in (-1, 1)]
    return np.abs(halves[0] + halves[1])
