"""What users expect of the defaults. Scenes come from formulas."""

import numpy as np
import pytest
from scenes import (
    RATE,
    angle_gap,
    azimuth_gap,
    ball,
    bursts,
    diffuse_noise,
    line,
    moving_wave,
    noise,
    plane_wave,
    ring,
    toward,
    with_hiss,
)
from scipy.signal import chirp, lfilter
from scipy.signal.windows import tukey
from scipy.spatial.transform import Rotation

import soundbearing as sb
from soundbearing.simulation.synthetic import voice

RING = ring(6, 0.05)


def locate(samples, positions=RING, **options):
    array = positions if isinstance(positions, sb.MicArray) else sb.MicArray(positions, unit="m")
    return sb.Locator(array, **options).locate(samples, sample_rate=RATE)


def talk(seconds, seed=0):
    return 0.05 * voice(np.random.default_rng(seed), round(seconds * RATE), RATE)


def fan(seconds, level=0.1):
    sound = lfilter([1], [1, -0.9], noise(seconds, seed=5))
    return level * sound / sound.std()


def sine(hertz, seconds):
    return 0.1 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * RATE)) / RATE)


def assert_azimuths(found, expected, within=5):
    assert len(found) == len(expected), found
    for azimuth in expected:
        assert min(azimuth_gap(one.azimuth_deg, azimuth) for one in found) <= within, found


@pytest.mark.parametrize(
    "positions", [RING, line(), line(2, 0.1), ball()], ids=["ring", "line", "pair", "ball"]
)
@pytest.mark.parametrize("kind", ["silence", "hiss", "diffuse"])
def test_empty_scenes_have_no_source(kind, positions):
    silence = np.zeros((5 * RATE, len(positions)), np.float32)
    samples = {"silence": silence, "hiss": with_hiss(silence), "diffuse": diffuse_noise(positions, 5)}[kind]
    result = locate(samples, positions)
    assert not result.sources
    assert not result.detections


def test_talker_beside_a_louder_fan():
    samples = with_hiss(plane_wave(talk(3), RING, 40) + plane_wave(fan(3), RING, 200))
    assert_azimuths(locate(samples).sources, [40, 200])
    assert_azimuths(locate(samples, target="speech").sources, [40])


def test_a_fan_alone_is_not_speech():
    assert not locate(with_hiss(plane_wave(fan(5), RING, 200)), target="speech").sources


@pytest.mark.parametrize("hiss", [0, 0.001])
@pytest.mark.parametrize("positions", [ring(4, 0.032), RING], ids=["4", "6"])
def test_half_a_second_of_tone(positions, hiss):
    assert_azimuths(
        locate(with_hiss(plane_wave(sine(1000, 0.5), positions, 70), hiss), positions).sources, [70]
    )


@pytest.mark.parametrize("hiss", [0, 0.002])
def test_one_click_in_ten_seconds(hiss):
    samples = np.zeros((10 * RATE, len(RING)), np.float32)
    click = plane_wave(np.pad(noise(0.01), 200), RING, 130)
    samples[int(6.23 * RATE) :][: len(click)] = click
    sources = locate(with_hiss(samples, hiss)).sources
    assert_azimuths(sources, [130])
    assert 6.1 <= sources[0].start_s <= 6.25 <= sources[0].end_s <= 6.6


def test_bird_beside_loud_rumble():
    call = 0.01 * chirp(np.arange(RATE // 5) / RATE, 6000, 0.2, 8000) * np.hanning(RATE // 5)
    rumble = lfilter([1], np.poly([0.97] * 3), noise(2)) * tukey(2 * RATE, 0.1)
    bird = np.tile(np.pad(call, (RATE // 5, 0)), 5)
    samples = with_hiss(
        plane_wave(bird, RING, 310) + plane_wave(0.2 * rumble / rumble.std(), RING, 100), 3e-4
    )
    assert min(azimuth_gap(source.azimuth_deg, 310) for source in locate(samples).sources) <= 5
    assert_azimuths(locate(samples, band=(5000, 8000)).sources, [310])


@pytest.mark.parametrize(
    ("positions", "hertz"), [(line(2, 0.2), 4000), (line(4, 0.1), 5000), (ring(4, 0.1), 6000)]
)
def test_a_tone_too_high_for_the_spacing_is_not_a_confident_alias(positions, hertz):
    result = locate(with_hiss(plane_wave(sine(hertz, 2), positions, 60)), positions)
    wrong = [one for one in [*result.sources, *result.detections] if azimuth_gap(one.azimuth_deg, 60) > 10]
    assert max((one.confidence for one in wrong), default=0) < 0.6


def test_talkers_are_counted_each_time():
    locator = sb.Locator(sb.MicArray(RING))
    for turn, azimuths in enumerate([[], [30], [100, 220], [300], [10, 75]]):
        waves = [plane_wave(talk(2, 10 * turn + i), RING, azimuth) for i, azimuth in enumerate(azimuths)]
        samples = with_hiss(sum(waves, np.zeros((2 * RATE, len(RING)))))
        assert_azimuths(locator.locate(samples, sample_rate=RATE).sources, azimuths)


def test_four_talkers_at_once():
    azimuths, positions = [20, 110, 190, 290], ring(8, 0.08)
    samples = with_hiss(sum(plane_wave(talk(3, i), positions, a) for i, a in enumerate(azimuths)))
    assert_azimuths(locate(samples, positions).sources, azimuths)


def test_an_array_on_a_wall_answers_on_the_side_that_it_faces():
    positions = RING[:, [2, 0, 1]]
    array = sb.MicArray(positions, facing=[-1, 0, 0])
    (source,) = locate(with_hiss(plane_wave(talk(2), positions, 150, 20)), array).sources
    assert angle_gap(source, 150, 20) <= 5


def test_a_line_gives_one_track_and_states_its_mirror():
    result = locate(with_hiss(plane_wave(talk(3), line(), 300)), line())
    assert_azimuths(result.sources, [60])
    assert {(one.track, one.elevation_deg) for one in result.detections} == {(1, None)}
    assert "mirror" in result.ambiguity


def test_hydrophones():
    positions = ball(5, 0.4)
    samples = with_hiss(plane_wave(bursts(2), positions, 250, -30, sound_speed=1500))
    (source,) = locate(samples, positions, sound_speed=1500).sources
    assert angle_gap(source, 250, -30) <= 4


@pytest.mark.parametrize(
    "positions",
    [ring(4, 0.012), ring(4, 0.5), ring(8, 1.5), line(4, 0.6), ball(6, 0.5), ring(64, 0.2), ball(32, 0.042)],
    ids=["tiny", "1 m", "3 m", "long line", "large ball", "64", "32"],
)
def test_arrays_of_any_size(positions):
    assert_azimuths(locate(with_hiss(plane_wave(talk(2), positions, 115)), positions).sources, [115])


def test_the_answer_turns_with_the_array():
    positions, turn = ball(6), Rotation.from_euler("xyz", [50, -20, 110], degrees=True)
    samples = with_hiss(plane_wave(talk(2), positions, 200, 25))
    (before,), (after,) = (locate(samples, mics).sources for mics in (positions, turn.apply(positions)))
    turned = turn.apply(toward(before.azimuth_deg, before.elevation_deg))
    assert np.degrees(np.arccos(turned @ toward(after.azimuth_deg, after.elevation_deg))) <= 2


def test_a_walking_talker_keeps_one_track():
    samples = with_hiss(moving_wave(talk(5), RING, np.linspace(20, 145, 50)))
    result = locate(samples)
    assert {one.track for one in result.detections} == {1}
    assert np.median([azimuth_gap(one.azimuth_deg, 20 + 25 * one.time_s) for one in result.detections]) <= 4
    assert len(result.sources) == 1


def test_a_band_that_the_model_cannot_hear_is_refused():
    with pytest.raises(sb.InputError, match="srp-phat"):
        sb.Locator(sb.MicArray(RING), band=(9000, 20000))


@pytest.mark.parametrize("elevation", [45, 60, 85])
def test_a_drone_overhead(elevation):
    (source,) = locate(with_hiss(plane_wave(fan(2), RING, 130, elevation))).sources
    assert angle_gap(source, 130, elevation) <= 5


@pytest.mark.parametrize("azimuth", [80, 90])
@pytest.mark.parametrize("positions", [line(), line(2, 0.1)], ids=["line", "pair"])
def test_steady_noise_straight_ahead_of_a_line(positions, azimuth):
    assert_azimuths(locate(with_hiss(plane_wave(noise(2), positions, azimuth)), positions).sources, [azimuth])


def test_a_talker_straight_above_is_found_beside_another():
    samples = with_hiss(plane_wave(talk(3), RING, 0, 90) + plane_wave(talk(3, 1), RING, 200, 10))
    sources = locate(samples).sources
    assert len(sources) == 2
    assert min(angle_gap(source, 0, 90) for source in sources) <= 5
