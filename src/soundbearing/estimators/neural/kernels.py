"""The front end's compiled loops. All arrays are float32, and inner loops run over contiguous memory."""

import numpy as np

from soundbearing.aliases import Floats, Ints
from soundbearing.compiling import compiled

f32 = np.float32

LEVELS = 4  # running statistics of each bin's power
SILENCE = f32(1e-22)  # the power of digital silence
DYNAMIC_RANGE = f32(1e-9)  # below a frame's total power, a bin is taken as empty
# The share of a running statistic that each 12.5 ms frame replaces
USUAL_RATE, FAST_RATE, BROADBAND_RATE, FLOOR_RISE, CROSS_RATE = 0.0125, 0.25, 0.01, 1.02, 0.04


@compiled
def split_phase(spectra: Floats, phasors: Floats, power: Floats) -> None:
    """Fill (frames, 2, mics, bins) unit phasors and (frames, bins) power from interleaved complex spectra."""
    frames, mics, bins = spectra.shape[0], spectra.shape[1], power.shape[1]
    for frame in range(frames):
        total = power[frame]
        for k in range(bins):
            total[k] = 0
        for mic in range(mics):
            row, real, imag = spectra[frame, mic], phasors[frame, 0, mic], phasors[frame, 1, mic]
            for k in range(bins):
                real[k], imag[k] = row[2 * k], row[2 * k + 1]
                total[k] += row[2 * k] * row[2 * k] + row[2 * k + 1] * row[2 * k + 1]
        floor = SILENCE
        for k in range(bins):
            floor += DYNAMIC_RANGE * total[k] / f32(mics)
        for k in range(bins):
            total[k] = total[k] / f32(mics) + floor
        for mic in range(mics):
            real, imag = phasors[frame, 0, mic], phasors[frame, 1, mic]
            for k in range(bins):  # the floor mutes a tone's rounding errors, whose phases mean nothing
                scale = f32(1) / np.sqrt(real[k] * real[k] + imag[k] * imag[k] + floor)
                real[k] *= scale
                imag[k] *= scale


@compiled
def compare_power(power: Floats, log_power: Floats, heard: int, levels: Floats, ratios: Floats) -> None:
    """Fill (4, frames, bins) ratios of each bin's power to its running `levels`."""
    usual, fast, floor, broadband = levels[0], levels[1], levels[2], levels[3]
    frames, bins = power.shape
    for frame in range(frames):
        start = 1 / (heard + frame + 1)  # early on, each statistic is the mean so far
        usual_rate, fast_rate = f32(max(start, USUAL_RATE)), f32(max(start, FAST_RATE))
        now, mean = power[frame], f32(0)
        for k in range(bins):
            mean += now[k] / f32(bins)
        broadband[0] += f32(max(start, BROADBAND_RATE)) * (mean - broadband[0])
        for k in range(bins):
            if heard + frame == 0:
                fast[k] = floor[k] = now[k]
            usual[k] += usual_rate * (log_power[frame, k] - usual[k])
            ratios[0, frame, k] = np.exp(log_power[frame, k] - usual[k])
            ratios[1, frame, k] = now[k] / fast[k]
            fast[k] += fast_rate * (now[k] - fast[k])
            floor[k] = min(fast[k], max(floor[k] * f32(FLOOR_RISE), fast[k] * f32(1e-5)))
            ratios[2, frame, k] = now[k] / broadband[0]
            ratios[3, frame, k] = now[k] / floor[k]


@compiled
def compare_phase(
    phasors: Floats, precision: Floats, heard: int, previous: Floats, cross: Floats, ratios: Floats
) -> None:
    """Fill (5, frames, bins) measures of how each bin's phase pattern differs from others.

    `previous` is the last frame's phasors and `cross` the running (pairs, 2, bins) cross-spectra.
    """
    mics, bins = precision.shape[0], precision.shape[2]
    pairs = f32(len(cross))
    sums = np.empty((7, bins), np.float32)
    for frame in range(len(phasors)):
        rate = f32(max(1 / (heard + frame + 1), CROSS_RATE))
        sums.fill(0)
        pair = 0
        for i in range(mics):
            real, imag = phasors[frame, 0, i], phasors[frame, 1, i]
            for k in range(bins):
                sums[0, k] += real[k] * previous[0, i, k] + imag[k] * previous[1, i, k]
                sums[1, k] += imag[k] * previous[0, i, k] - real[k] * previous[1, i, k]
            for k in range(bins):
                previous[0, i, k], previous[1, i, k] = real[k], imag[k]
                sums[6, k] += precision[i, i, k]
            for k in range(1, bins):
                sums[2, k] += real[k] * real[k - 1] + imag[k] * imag[k - 1]
                sums[3, k] += imag[k] * real[k - 1] - real[k] * imag[k - 1]
            for j in range(i):
                other_real, other_imag = phasors[frame, 0, j], phasors[frame, 1, j]
                past_real, past_imag, weight = cross[pair, 0], cross[pair, 1], precision[i, j]
                likeness, coherence, whitened = sums[4], sums[5], sums[6]
                for k in range(bins):
                    x = real[k] * other_real[k] + imag[k] * other_imag[k]
                    y = imag[k] * other_real[k] - real[k] * other_imag[k]
                    a, b = past_real[k], past_imag[k]
                    likeness[k] += x * a + y * b
                    coherence[k] += a * a + b * b
                    whitened[k] += f32(2) * x * weight[k]
                    past_real[k] = a + rate * (x - a) + f32(1e-12)  # never subnormal
                    past_imag[k] = b + rate * (y - b) + f32(1e-12)
                pair += 1
        for k in range(bins):
            ratios[0, frame, k] = f32(1.003) - (sums[0, k] ** 2 + sums[1, k] ** 2 - f32(mics)) / (
                f32(2) * pairs
            )
            ratios[1, frame, k] = f32(1.003) - (sums[2, k] ** 2 + sums[3, k] ** 2 - f32(mics)) / (
                f32(2) * pairs
            )
            ratios[2, frame, k] = f32(1.003) - sums[4, k] / pairs
            ratios[3, frame, k] = f32(1.003) - sums[5, k] / pairs
            ratios[4, frame, k] = sums[6, k] / f32(mics)


@compiled
def pick_onsets(phasors: Floats, ratios: Floats, picked_phasors: Floats, picked_ratios: Floats) -> None:
    """Of each two frames in a tick, keep for each bin the one whose power rose more: it has less echo.

    `ratios` is (n, ticks, frames, bins) and `picked_ratios` (n or more, ticks, kept frames, bins).
    `phasors` is (ticks, frames, 2 * mics, bins), and `picked_phasors` likewise.
    """
    count, ticks, frames, bins = ratios.shape
    for tick in range(ticks):
        for kept in range(picked_ratios.shape[2]):
            first, second = 2 * kept, min(2 * kept + 1, frames - 1)
            rise, next_rise = ratios[1, tick, first], ratios[1, tick, second]
            for row in range(count + phasors.shape[2]):
                if row < count:
                    pair, picked = ratios[row, tick], picked_ratios[row, tick, kept]
                    one, other = pair[first], pair[second]
                else:
                    picked = picked_phasors[tick, kept, row - count]
                    one, other = phasors[tick, first, row - count], phasors[tick, second, row - count]
                for k in range(bins):
                    a, b = one[k], other[k]
                    picked[k] = a if rise[k] >= next_rise[k] else b


@compiled
def vote(
    phasors: Floats,
    norms: Floats,
    onsets: Floats,
    steering: Floats,
    concentration: Floats,
    band_of_bin: Ints,
    shares: Floats,
    votes: Floats,
    agreement: Floats,
    ratios: Floats,
) -> None:
    """Fill each bin's vote over directions, the bands' summed agreement, and (3, frames, bins) ratios.

    A bin's agreement r with a direction runs from 0 to 1 once divided by its whitened `norms`.
    Its vote is exp(concentration * (r - best r)), by the limit (1 + x / 8) ** 8.
    `shares` is each point's share of the grid, which is 0 for padding.
    """
    ticks, bins, frames, points = votes.shape
    real, imag = np.zeros(points, np.float32), np.zeros(points, np.float32)
    bits = real.view(np.int32)  # these sort as the floats do, and their maximum vectorizes
    consensus = np.empty((frames, points), np.float32)
    for tick in range(ticks):
        consensus.fill(1e-6)
        for k in range(bins):
            band = band_of_bin[k]
            for frame in range(frames):
                at = tick * frames + frame
                for group in range(steering.shape[2] // 4):  # four at once, to keep the sums in registers
                    m = 4 * group
                    x0, y0 = phasors[at, 0, m, k], phasors[at, 1, m, k]
                    x1, y1 = phasors[at, 0, m + 1, k], phasors[at, 1, m + 1, k]
                    x2, y2 = phasors[at, 0, m + 2, k], phasors[at, 1, m + 2, k]
                    x3, y3 = phasors[at, 0, m + 3, k], phasors[at, 1, m + 3, k]
                    for p in range(points):
                        c0, s0 = steering[k, 0, m, p], steering[k, 1, m, p]
                        c1, s1 = steering[k, 0, m + 1, p], steering[k, 1, m + 1, p]
                        c2, s2 = steering[k, 0, m + 2, p], steering[k, 1, m + 2, p]
                        c3, s3 = steering[k, 0, m + 3, p], steering[k, 1, m + 3, p]
                        real[p] += (
                            c0 * x0 + c1 * x1 + c2 * x2 + c3 * x3 - s0 * y0 - s1 * y1 - s2 * y2 - s3 * y3
                        )
                        imag[p] += (
                            c0 * y0 + c1 * y1 + c2 * y2 + c3 * y3 + s0 * x0 + s1 * x1 + s2 * x2 + s3 * x3
                        )
                scale, highest = f32(1) / norms[at, k], np.int32(0)
                for p in range(points):
                    r = (real[p] * real[p] + imag[p] * imag[p]) * scale
                    real[p], imag[p] = r, 0
                    agreement[band, tick, p] += r
                for p in range(points):
                    highest = max(highest, bits[p])
                best = np.int32(highest).view(np.float32)
                slope, weight, heard = concentration[k] / f32(8), onsets[at, k], f32(best > 1e-4)
                for p in range(points):
                    v = max(f32(1) + slope * (real[p] - best), f32(0.1))
                    v *= v
                    v *= v
                    v *= v * heard
                    votes[tick, k, frame, p], real[p] = v, 0
                    consensus[frame, p] += weight * v
                ratios[0, at, k] = f32(1.003) - best
        for frame in range(frames):
            mean = f32(0)
            for p in range(points):
                consensus[frame, p] *= shares[p]
                mean += consensus[frame, p]
            for k in range(bins):
                total, agreed = f32(5e-6), f32(5e-6) * mean
                for p in range(points):
                    total += votes[tick, k, frame, p] * shares[p]
                    agreed += votes[tick, k, frame, p] * consensus[frame, p]
                ratios[1, tick * frames + frame, k] = total
                ratios[2, tick * frames + frame, k] = agreed / (total * mean)
