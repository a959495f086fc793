import numpy as np
import pytest
from numpy.testing import assert_allclose
from scenes import RATE, ball, bursts, line, noise, plane_wave, toward, with_hiss

import soundbearing as sb


@pytest.mark.parametrize("seed", range(5))
def test_delays_match_the_geometry_to_a_fiftieth_of_a_sample(seed):
    rng = np.random.default_rng(seed)
    positions, azimuth = ball(4, rng.uniform(0.02, 2)), rng.uniform(0, 360)
    arrivals = -positions @ toward(azimuth) / 343
    delays = sb.tdoa(with_hiss(plane_wave(bursts(5, seed=seed), positions, azimuth)) + 0.3, RATE)
    assert_allclose(delays, arrivals - arrivals[:, None], atol=0.02 / RATE)


def test_a_later_second_channel_is_positive():
    samples = np.stack([noise(), np.roll(noise(), 3)], axis=1)
    assert_allclose(sb.tdoa(samples, RATE, pairs=[(0, 1), (1, 0)]) * RATE, [3, -3], atol=0.001)


def test_long_delays_and_short_audio():
    assert sb.tdoa(np.stack([noise(), np.roll(noise(), 1600)], 1), RATE, max_delay_s=0.2).round(6)[
        0, 1
    ] == pytest.approx(0.1)
    short = np.stack([noise(), np.roll(noise(), 2)], 1)[:301]
    assert sb.tdoa(short, RATE)[0, 1] * RATE == pytest.approx(2, abs=0.1)


def test_band_picks_the_source():
    spectrum, is_high = np.fft.rfft(noise()), np.arange(RATE // 2 + 1) > 2000
    pair = line(2, 0.343)
    samples = plane_wave(np.fft.irfft(spectrum * ~is_high), pair, 0) + plane_wave(
        np.fft.irfft(spectrum * is_high), pair, 180
    )
    assert sb.tdoa(samples, RATE, band=(100, 1900))[0, 1] == pytest.approx(-0.001, abs=1e-6)
    assert sb.tdoa(samples, RATE, band=(2100, 7000))[0, 1] == pytest.approx(0.001, abs=1e-6)


def test_a_silent_channel_has_no_delay():
    delays = sb.tdoa(np.stack([noise(), noise(), np.full(RATE, 0.2)], axis=1), RATE)
    assert delays[0, 1] == pytest.approx(0, abs=1e-9)
    assert np.isnan(delays[0, 2])


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((999, 1), {}, "1 channel"),
        ((5, 2), {}, "only 5 samples"),
        ((999, 2), {"pairs": [(0, 2)]}, "from 0 to 1"),
        ((999, 2), {"pairs": [(0, 1), (1,)]}, "from 0 to 1"),
        ((999, 2), {"max_delay_s": -1}, "max_delay_s"),
        ((999, 2), {"band": (9000, 9500)}, "holds nothing"),
    ],
)
def test_bad_input(shape, options, message):
    with pytest.raises(sb.InputError, match=message):
        sb.tdoa(np.ones(shape), RATE, **options)
