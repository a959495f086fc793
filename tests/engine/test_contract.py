"""What every method must do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scenes import RATE, angle_gap, ball, bursts, diffuse_noise, line, noise, plane_wave, ring, with_hiss

import soundbearing as sb

pytestmark = pytest.mark.filterwarnings("error")


def locate(samples, positions, method, rate=RATE, **options):
    return sb.Locator(sb.MicArray(positions), method, **options).locate(samples, rate)


@pytest.mark.parametrize(
    ("positions", "azimuth", "elevation"),
    [
        (line(2), 47, 0),
        (line(), 122, 0),
        (ring(3), 203, 35),
        (ring(), 359, 40),
        (ball(), 71, -33),
        (ball(), 10, 88),
    ],
)
def test_finds_a_plane_wave(method, positions, azimuth, elevation):
    result = locate(with_hiss(plane_wave(bursts(), positions, azimuth, elevation)), positions, method)
    (source,) = result.sources
    assert angle_gap(source, azimuth, elevation) < 3
    assert source.confidence > 0.8
    assert len(result.detections) >= 9
    assert {detection.track for detection in result.detections} == set(source.tracks) == {1}


@pytest.mark.parametrize("size", [1, 333, 1600, 9000])
def test_block_size_changes_nothing(method, size):
    seconds = 0.23 if size == 1 else 1.23
    samples = with_hiss(plane_wave(bursts(seconds), ring(), 40, 20))
    locator = sb.Locator(sb.MicArray(ring()), method)
    stream, pushed = locator.stream(RATE), []
    for start in range(0, len(samples), size):
        pushed += stream.push(samples[start : start + size])
    pushed += stream.flush()
    whole = locator.locate(samples, RATE)
    assert [(d.time_s, d.track) for d in pushed] == [(d.time_s, d.track) for d in whole.detections] != []
    for ours, theirs in zip([*pushed, *stream.sources()], whole.detections + whole.sources, strict=True):
        assert ours.azimuth_deg == pytest.approx(theirs.azimuth_deg, abs=0.01)
        assert ours.confidence == pytest.approx(theirs.confidence, abs=0.001)


def test_order_of_microphones_changes_nothing(method):
    samples, order = with_hiss(plane_wave(bursts(0.5), ball(), 250, 20)), [3, 7, 0, 5, 1, 6, 2, 4]
    maps = sb.Locator(sb.MicArray(ball()), method).maps(samples, RATE)
    assert_allclose(
        sb.Locator(sb.MicArray(ball()[order]), method).maps(samples[:, order], RATE), maps, atol=1e-3
    )


@pytest.mark.parametrize("level", [0.0, 0.25])
def test_silence_gives_zero_maps_and_no_source(method, level):
    locator = sb.Locator(sb.MicArray(ring()), method, sources=1)
    silence = np.full((RATE, 6), level)
    assert_allclose(locator.maps(silence, RATE), np.zeros((10, len(locator.grid))))
    assert locator.locate(silence, RATE).sources == []


@pytest.mark.parametrize("positions", [line(2), ring(4, 0.03), ball(12)])
def test_hiss_and_diffuse_noise_hold_no_source(method, positions):
    diffuse = diffuse_noise(positions, 2)
    for samples in (with_hiss(0 * diffuse, 0.05), diffuse):
        result = locate(samples, positions, method)
        assert result.sources == result.detections == []


@pytest.mark.parametrize("rate", [8_000, 22_050, 44_100, 96_000])
def test_sample_rate_does_not_move_the_source(method, rate):
    samples = plane_wave(bursts(0.5, rate=rate), ring(), 130, 30, rate=rate)
    (source,) = locate(with_hiss(samples, 0.001), ring(), method, rate).sources
    assert angle_gap(source, 130, 30) < 3


@pytest.mark.parametrize(("gain", "offset"), [(1e-7, 0), (1e-3, 0.5), (3e4, 0)])
def test_level_and_offset_do_not_move_the_source(method, gain, offset):
    samples = gain * with_hiss(plane_wave(bursts(0.6), ring(), 130, 30)) + offset * np.linspace(-1, 1, 6)
    (source,) = locate(samples, ring(), method).sources
    assert angle_gap(source, 130, 30) < 3


def test_hydrophones(method):
    positions = ring(5, 0.25)
    samples = with_hiss(plane_wave(bursts(0.6), positions, 300, 30, sound_speed=1500))
    (source,) = locate(samples, positions, method, sound_speed=1500).sources
    assert angle_gap(source, 300, 30) < 3


@pytest.mark.parametrize("count", [None, 2])
def test_two_sources_at_once(method, count):
    samples = plane_wave(bursts(2, seed=1), ball(), 30, 10) + plane_wave(bursts(2, seed=2), ball(), 150, -20)
    result = locate(with_hiss(samples), ball(), method, sources=count)
    first, second = sorted(result.sources, key=lambda source: source.azimuth_deg)
    assert angle_gap(first, 30, 10) < 4
    assert angle_gap(second, 150, -20) < 4


def test_one_click_in_ten_seconds(method):
    signal = np.zeros(10 * RATE)
    signal[68_000:68_160] = 3 * noise(0.01)
    result = locate(with_hiss(plane_wave(signal, ring(4), 222, 30)), ring(4), method)
    (source,) = result.sources
    assert angle_gap(source, 222, 30) < 5
    assert 4.1 <= source.start_s <= 4.25 <= source.end_s <= 4.6


def test_one_call_never_changes_the_next(method):
    locator = sb.Locator(sb.MicArray(ring()), method)
    samples = with_hiss(plane_wave(bursts(0.5), ring(), 40))
    before = locator.locate(samples, RATE)
    locator.locate(with_hiss(plane_wave(bursts(0.5), ring(), 200)), RATE)
    assert locator.locate(samples, RATE) == before


def test_a_band_above_the_audio_is_refused(method):
    locator = sb.Locator(sb.MicArray(ring()), method, band=(5000, 7000))
    with pytest.raises(sb.InputError, match="nothing above 4000 Hz"):
        locator.stream(8000)
