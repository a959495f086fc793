"""Dead and noise-only microphones."""

import numpy as np
import pytest
from scenes import (
    RATE,
    angle_gap,
    azimuth_gap,
    bursts,
    diffuse_noise,
    line,
    noise,
    plane_wave,
    ring,
    with_hiss,
)

import soundbearing as sb

pytestmark = pytest.mark.filterwarnings("error")


def talker(positions, seconds=2.0, azimuth=100, elevation=30):
    return with_hiss(plane_wave(bursts(seconds), positions, azimuth, elevation))


def locate(samples, positions, method=None):
    return sb.Locator(sb.MicArray(positions), method).locate(samples, RATE)


@pytest.mark.parametrize(
    ("gain", "offset", "fault"),
    [
        (0, 0, "is dead"),
        (0, 0.3, "is dead"),
        (1e-4, 0, "is dead"),
        (0.5, 0, "holds only noise"),
        (9, 0, "holds only noise"),
    ],
)
def test_a_faulty_microphone_is_named_and_left_out(method, gain, offset, fault):
    samples = talker(ring(4))
    samples[:, 2] = gain * noise(2, seed=7) + offset
    with pytest.warns(sb.InputWarning, match=rf"microphone 2 \(channel 2\) {fault} from 0.0 s") as caught:
        result = locate(samples, ring(4), method)
    assert result.left_out == (2,)
    assert list(result.warnings) == [str(warning.message) for warning in caught]
    (source,) = result.sources
    assert angle_gap(source, 100, 30) < 5


def test_a_passing_fault_keeps_the_track_and_ignores_block_size():
    samples = talker(ring(), 4)
    samples[RATE : 5 * RATE // 2, 1] = noise(1.5, seed=7)
    locator = sb.Locator(sb.MicArray(ring()), "srp-phat")
    stream = locator.stream(RATE)
    with pytest.warns(sb.InputWarning, match="from 1.0 s"):
        whole = locator.locate(samples, RATE)
        steps = [step for block in np.array_split(samples, 77) for step in stream.steps(block)]
    steps += stream.last_steps()
    pushed = [detection.azimuth_deg for step in steps for detection in step.detections]
    assert pushed == pytest.approx([detection.azimuth_deg for detection in whole.detections], abs=0.01)
    assert {detection.track for detection in whole.detections} == {1}
    assert all(angle_gap_of(step, locator) < 6 for step in steps)
    # Once it has recovered, the maps are again those of the whole array.
    assert steps[-1].map == pytest.approx(locator.maps(talker(ring(), 4), RATE)[-1], abs=1e-3)


def angle_gap_of(step, locator):
    x, y, _ = locator.grid.directions[step.map.argmax()]
    return azimuth_gap(np.degrees(np.arctan2(y, x)), 100)


def test_a_triangle_that_loses_a_corner_becomes_a_line_facing_the_source():
    samples = talker(ring(3), 3, azimuth=200, elevation=0)
    samples[RATE:, 0] = 0
    with pytest.warns(sb.InputWarning):
        result = locate(samples, ring(3), "srp-phat")
    assert "line array" in result.ambiguity
    assert azimuth_gap(result.sources[0].azimuth_deg, 200) < 3
    assert result.detections[-1].elevation_deg is None


@pytest.mark.parametrize(("mics", "gain", "seconds"), [(2, 0, 1), (2, 0, 0.3), (4, 0, 1), (4, 1e-5, 1)])
def test_fewer_than_two_are_refused(mics, gain, seconds):
    samples = talker(line(mics), seconds)
    samples[:, 1:] = with_hiss(0 * samples[:, 1:], gain)
    with pytest.raises(sb.InputError, match=r"fewer than two working microphones: microphone 1 .* is dead"):
        locate(samples, line(mics))


def test_a_pair_that_fails_later_keeps_what_it_heard():
    samples = talker(line(2), 3, elevation=0)
    samples[RATE:, 1] = 0
    with pytest.warns(sb.InputWarning, match="too few are left"):
        result = locate(samples, line(2))
    assert azimuth_gap(result.sources[0].azimuth_deg, 100) < 3
    assert result.detections[-1].time_s < 1


def test_no_false_alarm():
    outlier = np.array([[0, 0, 0], [0.02, 0, 0], [0.04, 0, 0], [0.9, 0, 0]])
    click = np.zeros(2 * RATE)
    click[9000:9100] = noise(100 / RATE)
    scenes = {
        "a distant microphone in diffuse noise": (diffuse_noise(outlier, 3), outlier),
        "unequal gains": (talker(ring(4)) * [1, 0.003, 1, 3], ring(4)),
        "so quiet that some channels round to zero": (
            (with_hiss(np.zeros((2 * RATE, 4)), 1) * [0.4, 0.05, 0.3, 0.05]).round().astype(np.int16),
            ring(4),
        ),
        "a click in digital silence": (np.stack([np.roll(click, lag) for lag in range(4)], axis=1), line()),
        "hiss": (with_hiss(np.zeros((3 * RATE, 32))), ring(32)),
    }
    for name, (samples, positions) in scenes.items():
        assert locate(samples, positions).left_out == (), name
