import numpy as np
import pyroomacoustics as pra
import pytest
from scenes import (
    RATE,
    angle_gap,
    azimuth_gap,
    ball,
    bursts,
    line,
    noise,
    plane_wave,
    ring,
    toward,
    with_hiss,
)

import soundbearing as sb


def locate(samples, positions, method, rate=RATE, **options):
    return sb.Locator(sb.MicArray(positions, unit="m"), method, **options).locate(samples, rate)


@pytest.mark.parametrize(
    ("positions", "azimuth", "elevation"), [(line(), 58, 0), (ring(), 231, 30), (ball(), 140, -25)]
)
def test_agrees_with_an_outside_room_simulator(method, positions, azimuth, elevation):
    centre = np.array([3.1, 2.6, 1.5])
    room = pra.ShoeBox([6, 5, 3.2], fs=RATE, materials=pra.Material(0.6), max_order=4)
    room.add_microphone_array((centre + positions).T)
    room.add_source(centre + 1.3 * toward(azimuth, elevation), signal=bursts())
    room.simulate()
    (source,) = locate(room.mic_array.signals.T, positions, method, sources=1).sources
    assert angle_gap(source, azimuth, elevation) < 4


@pytest.mark.parametrize("seed", range(6))
def test_random_arrays_are_precise_between_grid_points(classical, seed):
    rng = np.random.default_rng(seed)
    positions = rng.normal(size=(rng.integers(6, 20), 3)) * rng.uniform(0.02, 0.1)
    azimuth, elevation = rng.uniform(0, 360), rng.uniform(-80, 80)
    samples = with_hiss(plane_wave(noise(0.3), positions, azimuth, elevation))
    assert angle_gap(locate(samples, positions, classical).sources[0], azimuth, elevation) < 1


@pytest.mark.parametrize("positions", [ring(6, 1.5), ring(64, 0.2), ring(4, 0.01)])
def test_extreme_sizes(classical, positions):
    result = locate(with_hiss(plane_wave(noise(0.6), positions, 77, 30)), positions, classical)
    (source,) = result.sources
    assert angle_gap(source, 77, 30) < 3


def tone(hertz, seconds=0.5):
    return 0.1 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * RATE)) / RATE)


@pytest.mark.parametrize("hiss", [0, 0.003])
@pytest.mark.parametrize("hertz", [1000, 1024])
def test_a_tone_is_found(classical, hiss, hertz):
    samples = with_hiss(plane_wave(tone(hertz), ring(4, 0.032), 111), hiss)
    (source,) = locate(samples, ring(4, 0.032), classical).sources
    assert azimuth_gap(source.azimuth_deg, 111) < 5


@pytest.mark.parametrize("positions", [line(4, 0.1), ring(4, 0.1)])
def test_a_tone_too_high_for_the_spacing_is_not_confident(classical, positions):
    result = locate(with_hiss(plane_wave(tone(5000), positions, 50)), positions, classical, sources=1)
    assert result.sources[0].confidence < 0.5
    assert result.detections == []


def test_a_high_call_beside_loud_rumble(classical):
    times = np.arange(RATE) / RATE
    call = 0.02 * np.sin(2 * np.pi * np.cumsum(6000 + 2000 * (5 * times % 1)) / RATE)
    rumble = np.fft.irfft(np.fft.rfft(20 * noise()) * (np.arange(RATE // 2 + 1) < 150))
    samples = with_hiss(plane_wave(call, ring(), 250, 30) + plane_wave(rumble, ring(), 20), 0.001)
    assert angle_gap(locate(samples, ring(), classical).sources[0], 250, 30) < 5


def test_band_picks_a_source_even_above_8_khz(classical):
    rate, positions = 48_000, ring(6, 0.02)
    spectrum, is_high = np.fft.rfft(noise(0.5, rate=rate)), np.fft.rfftfreq(rate // 2, 1 / rate) > 9000
    low, high = (np.fft.irfft(spectrum * mask) for mask in (~is_high, is_high))
    samples = plane_wave(low, positions, 10, rate=rate) + plane_wave(high, positions, 190, rate=rate)
    for band, azimuth in [(None, 10), ((10_000, 16_000), 190)]:
        (source,) = locate(samples, positions, classical, rate, band=band).sources
        assert azimuth_gap(source.azimuth_deg, azimuth) < 1


@pytest.mark.parametrize(("name", "mics"), [("music", 2), ("music", 4), ("norm-music", 4)])
def test_music_needs_more_microphones_than_sources(name, mics):
    with pytest.raises(sb.InputError, match="more microphones than sources"):
        sb.Locator(sb.MicArray(line(mics)), name, sources=mics)


def test_norm_music_finds_two_sources_with_a_stereo_pair():
    pair = line(2, 0.1)
    samples = plane_wave(bursts(seed=1), pair, 50) + plane_wave(bursts(seed=2), pair, 120)
    found = sorted(source.azimuth_deg for source in locate(samples, pair, "norm-music", sources=2).sources)
    assert found == pytest.approx([50, 120], abs=6)


def test_speech_target_needs_the_neural_method(classical):
    with pytest.raises(sb.InputError, match="neural"):
        sb.Locator(sb.MicArray(ring()), classical, target="speech")


def test_the_largest_array_works_but_not_with_any_band():
    positions = ring(6, 14.9)
    (source,) = locate(plane_wave(noise(2), positions, 77, 30), positions, "srp-phat", sources=1).sources
    assert angle_gap(source, 77, 30) < 2
    with pytest.raises(sb.InputError, match="too wide"):
        sb.Locator(sb.MicArray(positions, unit="m"), "srp-phat", band=(100, 96_000))
