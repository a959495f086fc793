import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scenes import RATE, ball, bursts, line, moving_wave, noise, plane_wave, ring, toward, with_hiss

from soundbearing import InputError, MicArray
from soundbearing.cli.main import run
from soundbearing.diagnostics.calibration import calibrate

pytestmark = pytest.mark.filterwarnings("error")
AROUND = [(10,), (85,), (170,), (250,), (310,)]
UP_AND_DOWN = [(10, 0), (85, 50), (170, -40), (250, 20), (310, 60), (200, 45)]
SCATTERED = np.array([[5, 1, 0], [-2, 4, 0], [-4, -1, 0], [0, -6, 0], [1, 2, 0]]) / 100


def record(folder, positions, directions, *, labels=None, change=lambda samples: samples):
    rows = ["file,azimuth_deg,elevation_deg"]
    for index, (angles, label) in enumerate(zip(directions, labels or directions, strict=True)):
        samples = with_hiss(plane_wave(noise(0.5, seed=index), positions, *angles))
        soundfile.write(folder / f"{index}.wav", change(samples), RATE)
        rows.append(",".join(map(str, [f"{index}.wav", *label])))
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


def assert_recovers(result, positions, millimetres=1.0):
    assert_allclose(result.array.centred, positions - positions.mean(0), atol=millimetres / 1000)


def test_order_mirror_rotation_and_scale_are_each_reported(tmp_path):
    order = [3, 0, 4, 1, 2]
    true = MicArray(1.2 * SCATTERED * [1, -1, 1], rotate_deg=50).positions[order]
    result = calibrate(record(tmp_path, true, AROUND), MicArray(SCATTERED))
    assert_recovers(result, true)
    assert (result.order, result.mirrored, result.moved_m) == (tuple(np.argsort(order)), True, 0)
    assert (result.rotation_deg, result.scale) == (pytest.approx(50, abs=0.5), pytest.approx(1.2, abs=0.01))
    assert result.error_after_deg < 1 < 20 < result.error_before_deg
    assert result.held_out


@settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 2**32))
def test_any_flat_array_is_recovered_from_two_directions(tmp_path_factory, seed):
    rng = np.random.default_rng(seed)
    true = rng.uniform(-0.08, 0.08, (rng.integers(3, 10), 3)) * [1, 1, 0]
    stated = MicArray(
        rng.permutation(true) * [rng.choice([-1, 1]), 1, 1] * rng.uniform(0.3, 3),
        rotate_deg=rng.uniform(0, 360),
    )
    assert_recovers(calibrate(record(tmp_path_factory.mktemp("set"), true, AROUND[:2]), stated), true)


def test_a_right_array_is_left_alone(tmp_path):
    result = calibrate(record(tmp_path, ring(6), AROUND), "circle:6:0.05")
    assert (result.order, result.mirrored, result.moved_m) == ((0, 1, 2, 3, 4, 5), False, 0)
    assert result.rotation_deg == pytest.approx(0, abs=0.3)


def test_a_misplaced_microphone_is_moved(tmp_path):
    true = ring(6)
    true[2] += [0.008, -0.006, 0]
    result = calibrate(record(tmp_path, true, AROUND), "circle:6:0.05")
    assert_recovers(result, true)
    assert result.moved_m > 0.005


def test_a_line_stays_a_line_and_faces_its_sources(tmp_path):
    true = line(4)[[0, 2, 1, 3]]
    result = calibrate(record(tmp_path, true, [(200,), (260,), (330,)]), "line:4:0.04")
    assert_recovers(result, true)
    assert result.array.view.shape == "line"
    assert_allclose(result.array.view.facing, [0, -1, 0], atol=0.01)


def test_a_pair_and_a_vertical_line_are_recovered(tmp_path):
    pair, mast = line(2, 0.1)[::-1], line(4)[:, ::-1]
    assert_recovers(calibrate(record(tmp_path, pair, [(30,), (100,), (150,)]), "line:2:0.08"), pair)
    assert_recovers(
        calibrate(record(tmp_path, mast, [(0, 50), (0, -20)]), MicArray(mast[[1, 0, 2, 3]])), mast
    )


def test_a_solid_array_is_recovered_with_or_without_elevations(tmp_path):
    true = ball(7)
    assert_recovers(calibrate(record(tmp_path, true, UP_AND_DOWN), MicArray(true[::-1, [2, 0, 1]])), true)
    assert_recovers(calibrate(record(tmp_path, true, AROUND), MicArray(0.9 * true, rotate_deg=70)), true)


def test_a_ring_on_a_wall_is_stood_up(tmp_path):
    true = ring(6)[:, [0, 2, 1]]
    result = calibrate(
        record(tmp_path, true, [(30, 0), (90, 50), (150, -30), (70, -40), (120, 20), (40, 40)]),
        "circle:6:0.05",
    )
    assert_recovers(result, true)
    assert_allclose(result.array.view.facing, [0, 1, 0], atol=0.02)


def test_a_wrong_label_is_named_and_does_no_harm(tmp_path):
    labels = [*AROUND, (40,)]
    result = calibrate(record(tmp_path, SCATTERED, [*AROUND, (220,)], labels=labels), MicArray(SCATTERED))
    assert_recovers(result, SCATTERED)
    assert "5.wav" in result.notes[0]


def test_labelled_distances_remove_the_curvature(tmp_path):
    true, rows = 4 * SCATTERED, ["file,azimuth_deg,distance_m"]
    for azimuth in (20, 70, 140):
        ranges = np.linalg.norm(0.7 * toward(azimuth) - true, axis=1)
        soundfile.write(
            tmp_path / f"{azimuth}.wav",
            with_hiss(plane_wave(noise(0.5), np.outer(-ranges, [1, 0, 0]), 0)),
            RATE,
        )
        rows.append(f"{azimuth}.wav,{azimuth},0.7")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    assert_recovers(calibrate(tmp_path, MicArray(true, rotate_deg=100)), true, millimetres=2)


def test_one_file_may_hold_timed_stretches(tmp_path):
    soundfile.write(tmp_path / "a.wav", with_hiss(moving_wave(noise(3), SCATTERED, [0, 120, 240])), RATE)
    (tmp_path / "labels.csv").write_text(
        "file,azimuth_deg,start_s,end_s\na.wav,0,0,1\na.wav,120,1,2\na.wav,240,2,3"
    )
    assert_recovers(calibrate(tmp_path, MicArray(SCATTERED[::-1])), SCATTERED)


def test_a_second_source_is_found_by_elimination(tmp_path):
    soundfile.write(tmp_path / "a.wav", with_hiss(plane_wave(bursts(), SCATTERED, 30)), RATE)
    soundfile.write(tmp_path / "b.wav", with_hiss(moving_wave(noise(3), SCATTERED, [30, 130, 30])), RATE)
    (tmp_path / "labels.csv").write_text("file,azimuth_deg\nb.wav,30\nb.wav,130\na.wav,30")
    assert_recovers(calibrate(tmp_path, MicArray(SCATTERED[::-1])), SCATTERED)


def test_interference_on_all_channels_at_once_is_passed_over(tmp_path):
    def with_interference(samples):
        return np.concatenate([samples, with_hiss(np.tile(2 * noise(1)[:, None], 5), 0.05)])

    assert_recovers(
        calibrate(record(tmp_path, SCATTERED, AROUND, change=with_interference), MicArray(SCATTERED)),
        SCATTERED,
    )


@pytest.mark.parametrize(
    ("directions", "options", "message"),
    [
        ([(20,), (200,)], {}, "one line"),
        (AROUND, {"change": lambda samples: samples * [1, 0, 1, 1, 1]}, "Channel 1 is dead"),
        (AROUND, {"change": lambda samples: with_hiss(0 * samples)}, "clearly"),
        (
            AROUND * 2,
            {"labels": [(angle,) for angle in (0, 200, 90, 30, 170, 250, 300, 320, 120, 60)]},
            "No array fits",
        ),
    ],
)
def test_recordings_that_fix_nothing_are_refused(tmp_path, directions, options, message):
    with pytest.raises(InputError, match=message):
        calibrate(record(tmp_path, SCATTERED, directions, **options), MicArray(SCATTERED))


def test_the_command_keeps_a_presets_channels_and_never_replaces_its_input(tmp_path, capsys):
    true = MicArray.load("respeaker-usb-4", rotate_deg=135).positions
    record(tmp_path, true, AROUND, change=lambda samples: np.pad(samples, [(0, 0), (1, 1)]))
    MicArray.load("respeaker-usb-4").save(tmp_path / "array.json")
    stated = (tmp_path / "array.json").read_bytes()
    assert run(["calibrate", tmp_path, "-o", tmp_path / "array.json"]) == 2
    assert (tmp_path / "array.json").read_bytes() == stated
    assert run(["calibrate", tmp_path, "-o", tmp_path / "fitted.json"]) == 0
    assert "135.0 degrees before" in capsys.readouterr().out
    fitted = MicArray.load(tmp_path / "fitted.json")
    assert fitted.channels == (1, 2, 3, 4)
    assert_allclose(fitted.positions, true, atol=5e-4)
