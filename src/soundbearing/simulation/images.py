"""The image method's inner loops.

Each image is added to a 16-times oversampled response by linear interpolation, and the sum is decimated
once. An image then costs two additions, where a fractional-delay filter of its own would cost eighty.
"""

from functools import cache

import numpy as np

from soundbearing.aliases import Floats
from soundbearing.compiling import compiled

OVERSAMPLING = 16
LATENCY = 40  # taps before time zero, which leave room for the fractional-delay filter
ANY_ORDER = 10**6


def image_responses(
    size: Floats, reflection: Floats, mics: Floats, source: Floats, *, reach: float, max_order: int
) -> Floats:
    """(taps, mics) float32 sum of the images within `reach`, each with gain 1 / distance.

    All lengths are in samples of travel. `reflection` is (3, 2): the amplitude kept by each axis' two walls.
    """
    axes = [_axis_images(size[i], reflection[i], source[i], reach, max_order) for i in np.argsort(-size)]
    whole = int(reach) + 1
    responses = np.zeros((len(mics), whole + 2 * LATENCY + 1), np.float32)
    fine = np.empty((whole + 1, OVERSAMPLING), np.float32)
    for response, mic in zip(responses, mics[:, np.argsort(-size)], strict=True):
        fine[:] = 0
        x, y, z = (
            np.stack([(places - at) ** 2, gains]).astype(np.float32)
            for (places, gains), at in zip(axes, mic, strict=True)
        )
        _add_images(fine.reshape(-1), x, y, z, np.float32(reach), np.float32(size.min()), max_order)
        _add_diagonals(response, _decimator() @ fine[:whole].T)
    return responses.T


def _axis_images(
    length: float, reflection: Floats, source: float, reach: float, max_order: int
) -> tuple[Floats, Floats]:
    """Coordinates and gains of the images along one axis, with the source itself in the middle."""
    count = min(int(reach / length) + 1, max_order)
    index = np.arange(-count, count + 1)
    places = index * length + np.where(index % 2, length - source, source)
    return places, reflection[0] ** np.abs(index // 2) * reflection[1] ** np.abs((index + 1) // 2)


@cache
def _decimator() -> Floats:
    """(2 LATENCY + 1, OVERSAMPLING): a Hann-windowed sinc for each fraction of a sample."""
    time = np.arange(-LATENCY, LATENCY + 1)[:, None] - np.arange(OVERSAMPLING) / OVERSAMPLING
    return (np.sinc(time) * np.cos(np.pi * time / (2 * LATENCY + 2)) ** 2).astype(np.float32)


@compiled
def _add_images(
    fine: Floats, x: Floats, y: Floats, z: Floats, reach: float, z_length: float, max_order: int
) -> None:
    """Add every image to `fine`. `x`, `y` and `z` are (2, images): squared offsets, and gains."""
    slots = np.empty(z.shape[1], np.uint32)
    before, after = np.empty(z.shape[1], np.float32), np.empty(z.shape[1], np.float32)
    middle = z.shape[1] // 2
    for i in range(x.shape[1]):
        for j in range(y.shape[1]):
            across = x[0, i] + y[0, j]
            orders_left = max_order - abs(i - x.shape[1] // 2) - abs(j - y.shape[1] // 2)
            if orders_left < 0 or across > reach * reach:
                continue
            span = min(middle, orders_left, int(np.sqrt(reach * reach - across) / z_length) + 1)
            squares, gains = z[0, middle - span :], z[1, middle - span :]
            kept = x[1, i] * y[1, j]
            for k in range(2 * span + 1):  # apart from the scattered additions, so that it vectorizes
                distance = np.sqrt(across + squares[k])
                gain = kept * gains[k] / distance if distance < reach else np.float32(0)
                place = min(distance, reach) * np.float32(OVERSAMPLING)
                slot = np.int32(place)
                slots[k] = slot
                after[k] = gain * (place - np.float32(slot))
                before[k] = gain - after[k]
            for k in range(2 * span + 1):
                fine[slots[k]] += before[k]
                fine[slots[k] + np.uint32(1)] += after[k]


@compiled
def _add_diagonals(total: Floats, rows: Floats) -> None:
    for shift in range(rows.shape[0]):
        shifted = total[shift:]
        for i in range(rows.shape[1]):
            shifted[i] += rows[shift, i]


@compiled
def high_pass(signals: Floats, cutoff: float) -> None:
    """Second-order Butterworth filter on (samples, channels), in place; `cutoff` is in cycles per sample."""
    warped = np.tan(np.pi * cutoff)
    gain = 1 / (1 + np.sqrt(2.0) * warped + warped**2)
    a1, a2 = 2 * (warped**2 - 1) * gain, (1 - np.sqrt(2.0) * warped + warped**2) * gain
    for channel in range(signals.shape[1]):
        first = second = 0.0
        for i in range(signals.shape[0]):
            scaled = gain * signals[i, channel]
            out = scaled + first
            first = second - 2 * scaled - a1 * out
            second = scaled - a2 * out
            signals[i, channel] = out
