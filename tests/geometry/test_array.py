import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

from soundbearing import InputError, InputWarning, MicArray
from soundbearing.geometry.specs import preset_names

SQUARE = np.array([[0.03, 0], [0, 0.03], [-0.03, 0], [0, -0.03]])


@pytest.mark.parametrize(
    ("unit", "per_metre"), [("m", 1), ("cm", 100), ("Millimetres", 1000), ("in", 1 / 0.0254)]
)
def test_units_become_metres(unit, per_metre):
    assert_allclose(MicArray(SQUARE * per_metre, unit=unit).positions[:, :2], SQUARE, atol=1e-12)


def test_the_origin_may_lie_anywhere():
    array = MicArray(SQUARE + np.array([40, -7]))
    assert_allclose(array.centred[:, :2], SQUARE, atol=1e-12)
    assert array.aperture == pytest.approx(0.06)


def test_rotation_turns_the_microphones_and_the_facing_side():
    array = MicArray([[-0.1, 0], [0.1, 0]], rotate_deg=90)
    assert_allclose(array.positions, [[0, -0.1, 0], [0, 0.1, 0]], atol=1e-12)
    assert_allclose(array.view.facing, [-1, 0, 0], atol=1e-12)


def test_an_array_is_independent_of_its_input_and_read_only():
    positions = SQUARE.copy()
    array = MicArray(positions)
    positions[0] = 9
    assert array.positions[0, 0] == 0.03
    with pytest.raises(ValueError, match="read-only"):
        array.positions[0, 0] = 1


def test_shorthands():
    assert_allclose(MicArray.load("circle:4:0.03").positions[:, :2], SQUARE, atol=1e-12)
    assert_allclose(MicArray.load("LINE:3:40", unit="mm").positions[:, 0], [-0.04, 0, 0.04])


@pytest.mark.parametrize(
    ("positions", "options", "message"),
    [
        ([[0, 0]], {}, "2 to 64"),
        (np.arange(130).reshape(65, 2) / 100, {}, "2 to 64"),
        (SQUARE.T, {}, "Transpose"),
        ([[0, 0], [1]], {}, "table of numbers"),
        ([[0, 0], [np.nan, 0]], {}, "Microphone 1"),
        ([[0, 0], [0.1, 0], [0, 0]], {}, "0 and 2 coincide"),
        (SQUARE * 1000, {"unit": "m"}, "limit is 30 m"),
        (SQUARE, {"unit": "mm"}, "--unit"),
        (SQUARE, {"unit": "feet"}, "Unknown unit"),
        (SQUARE, {"channels": [0, 1, 2]}, "do not fit"),
        (SQUARE, {"channels": [0, 1, 2, 2]}, "of its own"),
        (SQUARE, {"channels": [0, 1, 2, -1]}, "from 0"),
        (SQUARE, {"channels": [0, 1, 2, 3.5]}, "whole numbers"),
        (SQUARE, {"facing": [0, 0, 0]}, "non-zero"),
        (SQUARE, {"facing": [1, 0, 0]}, "own plane"),
        (SQUARE, {"rotate_deg": np.inf}, "degrees"),
        ([[0, 0, 0], [0.1, 0, 0], [0, 0, 0.1]], {}, "upright"),
    ],
)
def test_bad_arrays_are_refused(positions, options, message):
    with pytest.raises(InputError, match=message):
        MicArray(positions, **options)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("respeker-usb-4", "Did you mean 'respeaker-usb-4'"),
        ("uma8", "Did you mean 'uma-8'"),
        ("", "Unknown array"),
        ("x" * 5000, "Unknown array"),
        ("circle:4", "circle:MICS:RADIUS"),
        ("circle:1000000000:0.1", "2 to 64"),
        ("line:4:-1", "line:MICS:SPACING"),
        (SQUARE, "Wrap coordinates"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_names_are_refused(spec, message):
    with pytest.raises(InputError, match=message):
        MicArray.load(spec)


def test_a_tiny_array_in_centimetres_is_not_taken_for_metres_in_silence():
    with pytest.warns(InputWarning, match="--unit"):
        MicArray.load("line:2:2")


def test_a_preset_keeps_its_unit():
    with pytest.raises(InputError, match="Leave out --unit"):
        MicArray.load("uma-8", unit="mm")


def test_channels_must_fit_the_audio():
    assert MicArray(SQUARE, [5, 4, 1, 0]).channels_in(8) == [5, 4, 1, 0]
    assert MicArray.load("respeaker-usb-4", channels=[3, 2, 1, 0]).channels_in(5) == [3, 2, 1, 0]
    for array, count in [(MicArray(SQUARE), 6), (MicArray(SQUARE, [1, 2, 3, 4]), 4)]:
        with pytest.raises(InputError, match="--channels"):
            array.channels_in(count)


def test_a_saved_array_loads_the_same(tmp_path):
    array = MicArray([[0, 0, 0], [3, 0, 0], [0, 0, 2]], [2, 0, 5], facing=[0, -1, 0], unit="m", rotate_deg=30)
    array.save(tmp_path / "a.json")
    again = MicArray.load(tmp_path / "a.json")
    assert_allclose(again.positions, array.positions, atol=1e-8)
    assert_allclose(again.view.facing, array.view.facing, atol=1e-8)
    assert again.channels == (2, 0, 5)


@pytest.mark.parametrize("name", preset_names())
def test_a_preset_states_its_source_and_channels(name):
    array = MicArray.load(name)
    assert array.device.source
    assert array.device.zero
    assert array.channels_in(array.device.channel_count) == list(array.channels)
    assert array.channels_in(len(array)) == list(range(len(array)))


@pytest.mark.parametrize(
    ("name", "radius", "step_deg"),
    [
        ("respeaker-usb-4", 0.0323, 90),
        ("respeaker-hat-4", 0.0405, -90),
        ("respeaker-hat-6", 0.0463, 60),
        ("respeaker-usb-7", 0.032, 60),
        ("respeaker-xvf3800", 0.0467, 90),
        ("matrix-creator", 0.0525, -45),
        ("matrix-voice", 0.0383, -360 / 7),
        ("uma-8", 0.043, -60),
        ("vmb-ring", 0.1, 45),
        ("subband-cnn-ring", 0.1, 60),
    ],
)
def test_ring_presets_are_even_and_run_the_published_way(name, radius, step_deg):
    ring = np.array([complex(x, y) for x, y, _ in MicArray.load(name).positions if x or y])
    assert_allclose(np.abs(ring), radius, atol=1e-4)
    assert_allclose(np.angle(np.roll(ring, -1) / ring, deg=True), step_deg, atol=0.3)


def test_the_dcase_tetrahedron_is_four_eigenmike_capsules():
    capsules = MicArray.load("eigenmike-em32").positions[[5, 9, 25, 21]]
    assert_allclose(MicArray.load("dcase-tetrahedron").positions, capsules, atol=1e-6)


def test_mapping_a_presets_channels_keeps_what_is_known_of_its_body():
    array = MicArray.load("dcase-tetrahedron", channels=[3, 2, 1, 0])
    assert array.device.on_a_body
    assert array.channels_in(4) == array.channels_in(9) == [3, 2, 1, 0]


def test_mapping_a_channel_that_is_no_microphone_is_warned_of():
    array = MicArray.load("respeaker-usb-4", channels=[0, 1, 2, 3])
    with pytest.warns(UserWarning, match=r"Channel 0 .* not a microphone"):
        array.channels_in(6)
    with warnings.catch_warnings(action="error"):
        assert array.channels_in(4) == [0, 1, 2, 3]
