"""Times, levels, views, settings and damaged input."""

import tracemalloc

import numpy as np
import pytest
import soundfile
from scenes import RATE, angle_gap, azimuth_gap, bursts, line, noise, plane_wave, ring, with_hiss

import soundbearing as sb


def locator(positions=None, **options):
    return sb.Locator(sb.MicArray(ring() if positions is None else positions), "srp-phat", **options)


def steady(seconds, positions=None, azimuth=60, elevation=20, rate=RATE):
    positions = ring() if positions is None else positions
    return with_hiss(plane_wave(noise(seconds, rate=rate), positions, azimuth, elevation, rate=rate))


@pytest.mark.parametrize("rate", [RATE, 11_025])
@pytest.mark.parametrize(
    ("step", "times"),
    [
        (0.1, [0.05, 0.15, 0.25, 0.35, 0.42]),
        (0.25, [0.125, 0.345]),
        (5, [0.22]),
        (0.02, 0.01 + 0.02 * np.arange(22)),
    ],
)
def test_times_are_the_middles_of_steps(step, times, rate):
    result = locator(step=step).locate(steady(0.44, rate=rate), rate)
    assert [detection.time_s for detection in result.detections] == pytest.approx(list(times))
    assert (result.sources[0].start_s, result.sources[0].end_s, result.duration_s) == (0, 0.44, 0.44)


def test_detections_come_within_a_tenth_of_a_second():
    stream, samples, delays = locator().stream(RATE), steady(1), []
    for end in range(100, RATE + 1, 100):
        delays += [end / RATE - detection.time_s for detection in stream.push(samples[end - 100 : end])]
    assert len(delays) == 9
    assert max(delays) < 0.1


def test_a_caller_may_reuse_its_buffer():
    stream, samples, buffer = locator().stream(RATE), steady(0.5), np.empty((6, 100), np.float32).T
    for block in np.split(samples, 80):
        buffer[:] = block
        stream.push(buffer)
    assert angle_gap(stream.sources()[0], 60, 20) < 1


@pytest.mark.parametrize("step", [0.1, 0.5])
def test_levels_are_rms_relative_to_full_scale(step):
    stream = locator(step=step).stream(RATE)
    first = stream.steps(steady(1) + 0.4)[0]
    assert first.levels_db == pytest.approx([-20] * 6, abs=0.4)
    assert first.detections[0].level_db == pytest.approx(-20 + 10 * np.log10(7500 / 8000), abs=0.5)


@pytest.mark.parametrize("lost_s", [0.3, 2.5, 86_400])
def test_skipped_audio_keeps_the_clock_right(lost_s):
    stream = locator().stream(RATE)
    detections = stream.push(steady(1) + 0.4)
    stream.skip(round(lost_s * RATE))
    detections += stream.push(steady(1) + 0.4) + stream.flush()
    expected = 0.05 + np.arange(10) / 10
    assert [d.time_s for d in detections] == pytest.approx([*expected, *(expected + 1 + lost_s)], abs=1e-6)
    assert max(angle_gap(detection, 60, 20) for detection in detections) < 2


def test_memory_is_flat():
    stream, samples = locator(line(2)).stream(RATE), steady(5, line(2))
    stream.push(samples)
    tracemalloc.start()
    sizes = []
    for _ in range(12):
        stream.push(samples)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[1] < 50_000


def test_the_shorthand_reads_a_device_file(tmp_path):
    array = sb.MicArray.load("respeaker-usb-4")
    samples = with_hiss(np.zeros((RATE, 6)), 0.2)
    samples[:, 1:5] = steady(1, array.centred)
    soundfile.write(tmp_path / "take.wav", samples, RATE)
    result = sb.locate(tmp_path / "take.wav", "respeaker-usb-4", rotate_deg=30, method="srp-phat")
    assert angle_gap(result.sources[0], 90, 20) < 2


def test_lines_report_only_what_they_observe():
    level = locator(line()).locate(steady(0.3, line(), 300, 0), RATE)
    assert (level.sources[0].azimuth_deg, level.sources[0].elevation_deg) == (pytest.approx(60, abs=1), None)
    assert "mirror" in level.ambiguity
    upright = line()[:, ::-1]
    (source,) = locator(upright).locate(steady(0.3, upright, 300, -25), RATE).sources
    assert (source.azimuth_deg, source.elevation_deg) == (None, pytest.approx(-25, abs=1))


@pytest.mark.parametrize(("facing", "azimuth"), [([0, -1, 0], 250), ([0, 1, 0], 110)])
def test_an_array_on_a_wall_answers_on_the_side_that_it_faces(facing, azimuth):
    wall = ring()[:, [0, 2, 1]]
    result = sb.Locator(sb.MicArray(wall, facing=facing), "srp-phat").locate(
        steady(0.3, wall, 250, -15), RATE
    )
    assert angle_gap(result.sources[0], azimuth, -15) < 1


@pytest.mark.parametrize("step", [0.1, 0.5])
def test_a_given_count_caps_each_step_and_fills_the_list(step):
    samples = sum(plane_wave(bursts(seed=azimuth), ring(), azimuth) for azimuth in (0, 120, 240))
    result = locator(sources=2, step=step).locate(samples, RATE)
    assert np.unique([d.time_s for d in result.detections], return_counts=True)[1].max() == 2
    assert len(result.sources) == 2
    assert len(locator(sources=3).locate(with_hiss(0 * samples), RATE).sources) == 3


def test_a_nan_sample_warns_and_changes_little():
    samples = steady(1)
    samples[5000, 2], samples[9000] = np.nan, np.inf
    with pytest.warns(sb.InputWarning, match="NaN"):
        (source,) = locator().locate(samples, RATE).sources
    assert azimuth_gap(source.azimuth_deg, 60) < 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "srp"}, "Unknown method"),
        ({"method": "music", "model": "x.onnx"}, "not both"),
        ({"target": "birds"}, "Unknown target"),
        *[({"sources": count}, "--sources") for count in (0, -1, 1.5, "2", 99)],
        *[
            ({"band": band}, "band")
            for band in ((4000, 500), (-1, 9), (500,), "low", (0, np.nan), (1, 1e9), 5)
        ],
        *[({"step": step}, "--step") for step in (0, -1, np.nan, 1e9, None)],
        *[({"sound_speed": speed}, "--sound-speed") for speed in (0, 0.343, np.inf)],
    ],
)
def test_impossible_settings(options, message):
    with pytest.raises(sb.InputError, match=message):
        sb.Locator("circle:4:0.05", **options)


@pytest.mark.parametrize(
    ("shape", "rate", "message"),
    [
        ((100, 6), RATE, "only 6.25 ms long"),
        ((0, 6), RATE, "empty"),
        ((999, 4), RATE, "4 channels"),
        ((999, 6), 16, "sample rate"),
        ((999, 6), None, "sample rate"),
        ((999, 6), 8000, "nothing above 4000 Hz"),
    ],
)
def test_impossible_audio(shape, rate, message):
    with pytest.raises(sb.InputError, match=message):
        locator(band=(5000, 7000)).locate(np.ones(shape), rate)


def test_misuse_of_a_stream():
    stream = locator().stream(RATE)
    stream.push(steady(0.1))
    with pytest.raises(sb.InputError, match="earlier ones had 6"):
        stream.push(np.zeros((10, 4)))
    stream.flush()
    assert stream.flush() == []
    with pytest.raises(sb.InputError, match="flushed"):
        stream.push(steady(0.1))
