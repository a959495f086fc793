"""What goes wrong with real devices and files, each from the command line as a user meets it."""

import json

import numpy as np
import pytest
import soundfile
from scenes import RATE, azimuth_gap, bursts, moving_wave, noise, plane_wave, ring, with_hiss
from scipy.signal import resample_poly

from soundbearing.cli.main import run

RING, RING_NAME = ring(6), "circle:6:0.05"
RESPEAKER = 0.02285 * np.array([[1, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0]])
SIDES = [20, 100, 160, 290]


def talker(positions=RING, azimuth=70, seconds=1.5):
    return with_hiss(plane_wave(bursts(seconds), positions, azimuth))


def walker(positions=RING):
    return with_hiss(moving_wave(noise(2), positions, SIDES))


@pytest.fixture
def user(tmp_path, capsys):
    class User:
        """Saves audio and runs commands; `out` and `err` hold what the last one printed."""

        def save(self, samples, name="a.wav", rate=RATE, subtype=None):
            soundfile.write(tmp_path / name, samples, rate, subtype)
            return tmp_path / name

        def array(self, positions, name="array.json"):
            (tmp_path / name).write_text(json.dumps({"positions": positions.tolist()}))
            return tmp_path / name

        def dataset(self, positions):
            names = [self.save(talker(positions, side, 0.5), f"{side}.wav").name for side in SIDES]
            rows = [f"{name},{side}" for name, side in zip(names, SIDES, strict=True)]
            (tmp_path / "labels.csv").write_text("\n".join(["file,azimuth_deg", *rows]))
            return tmp_path

        def run(self, *words):
            status = run(words)
            self.out, self.err = capsys.readouterr()
            return status

        def azimuth(self, *words, array=RING_NAME):
            assert self.run("locate", *words, "--array", array, "--format", "json") == 0, self.err
            (source,) = json.loads(self.out)["sources"]
            return source["azimuth_deg"]

        def faults(self, samples, array=RING_NAME):
            status = self.run("check", self.save(samples), "--array", array, "--format", "json")
            faults = json.loads(self.out)["faults"]
            assert status == (1 if faults else 0)
            return faults

    return User()


def test_a_respeaker_file_with_six_four_or_one_channels(user):
    raw = talker(RESPEAKER)
    six = np.column_stack([np.roll(raw.mean(1), 300), raw, 3 * noise(1.5, seed=7)])
    for samples in (six, raw):
        assert azimuth_gap(user.azimuth(user.save(samples), array="respeaker-usb-4"), 70) < 3
        assert user.faults(samples, "respeaker-usb-4") == []
    assert user.run("locate", user.save(six[:, 0]), "--array", "respeaker-usb-4") == 2
    assert "firmware" in user.err


@pytest.mark.parametrize(
    ("kind", "level", "start_s"), [("dead", 0, 0), ("noise", 2, 0), ("dead", 0, 2), ("noise", 2, 2)]
)
def test_a_dead_or_noisy_microphone_is_named_and_left_out(user, kind, level, start_s):
    samples = talker(seconds=5)
    samples[start_s * RATE :, 2] = level * noise(5 - start_s, seed=7)
    assert azimuth_gap(user.azimuth(user.save(samples)), 70) < 3
    assert "channel 2" in user.err.lower()
    assert [(fault["kind"], fault["channels"]) for fault in user.faults(samples)] == [(kind, [2])]


def test_one_working_microphone_is_refused(user):
    assert user.run("locate", user.save(talker() * [0, 0, 1, 0, 0, 0]), "--array", RING_NAME) == 2
    assert "microphone" in user.err


def test_swapped_neighbours_get_the_order_that_fits(user):
    swapped = [0, 1, 3, 2, 4, 5]
    (fault,) = user.faults(walker()[:, swapped])
    assert fault["order"] == swapped
    assert "do not fit" in fault["message"]
    assert azimuth_gap(user.azimuth(user.save(talker()[:, swapped]), "--channels", "0,1,3,2,4,5"), 70) < 3


def test_a_swap_on_a_triangle_cannot_be_told(user):
    assert user.faults(walker(ring(3))[:, [1, 0, 2]], "circle:3:0.05") == []
    assert any("swapped" in sentence and "mirror" in sentence for sentence in json.loads(user.out)["unknown"])


@pytest.mark.parametrize("true", [np.roll(RING, 2, axis=0), RING * [1, -1, 1]], ids=["turned", "mirrored"])
def test_a_turned_or_mirrored_ring_needs_calibrate(user, tmp_path, true):
    assert user.faults(walker(true)) == []
    assert "turned or mirrored" in user.out
    user.array(RING)
    assert user.run("calibrate", user.dataset(true), "-o", tmp_path / "fitted.json") == 0
    assert azimuth_gap(user.azimuth(user.save(talker(true, 235)), array=tmp_path / "fitted.json"), 235) < 3


def test_a_size_typed_too_small_is_named_and_too_large_needs_calibrate(user, tmp_path):
    triangle = ring(3, 0.0346)
    (fault,) = user.faults(walker(triangle), user.array(triangle * np.sqrt(3) / 2))
    assert fault["scale"] == pytest.approx(2 / np.sqrt(3), rel=0.02)
    assert user.faults(walker(triangle), user.array(triangle * 2 / np.sqrt(3))) == []
    assert "smaller than stated" in user.out
    assert user.run("calibrate", user.dataset(triangle), "-o", tmp_path / "fitted.json") == 0
    fitted = json.loads((tmp_path / "fitted.json").read_text())["positions"]
    np.testing.assert_allclose(fitted, triangle, atol=5e-4)


@pytest.mark.parametrize(("unit", "positions"), [("mm", 1000 * RING), ("cm", 100 * RING), ("m", 30 * RING)])
def test_a_doubtful_unit_is_refused_until_it_is_given(user, unit, positions):
    audio, array = user.save(talker(positions if unit == "m" else RING)), user.array(positions)
    assert user.run("locate", audio, "--array", array) == 2
    assert "--unit" in user.err
    assert azimuth_gap(user.azimuth(audio, "--unit", unit, array=array), 70) < 3


@pytest.mark.parametrize(
    ("kind", "channels", "damage"),
    [
        ("late", [4], lambda samples: np.roll(samples[:, 4], 80)),
        ("duplicated", [1, 4], lambda samples: samples[:, 1]),
        ("inverted", [4], lambda samples: -samples[:, 4]),
        ("clipping", [4], lambda samples: (8 * samples[:, 4]).clip(-1, 1)),
    ],
)
def test_check_names_the_channel_and_the_fault(user, kind, channels, damage):
    samples = talker()
    samples[:, 4] = damage(samples)
    (fault,) = user.faults(samples)
    assert (fault["kind"], fault["channels"]) == (kind, channels)
    assert kind in fault["message"]
    assert fault["delay_s"] == (pytest.approx(0.005, abs=3e-4) if kind == "late" else None)


@pytest.mark.parametrize(
    ("rate", "subtype"),
    [(8000, "PCM_16"), (44_100, "PCM_24"), (48_000, "PCM_16"), (48_000, "FLOAT"), (96_000, "PCM_32")],
)
def test_rate_and_sample_type_do_not_change_the_angle(user, rate, subtype):
    samples = talker()
    reference = user.azimuth(user.save(samples))
    converted = resample_poly(samples, rate, RATE, axis=0)  # empty above 8 kHz
    assert azimuth_gap(user.azimuth(user.save(converted, rate=rate, subtype=subtype)), reference) < 2
    assert user.run("check", user.save(converted, rate=rate, subtype=subtype), "--array", RING_NAME) == 0
    assert "The delays fit" in user.out


@pytest.mark.parametrize(("gain", "offset"), [(1, 0.4), (1e-3, 0), (1e-3, 0.4)])
def test_dc_offset_and_very_low_level_do_not_change_the_angle(user, gain, offset):
    samples = gain * talker().astype(float) + offset * np.linspace(-1, 1, 6)
    assert azimuth_gap(user.azimuth(user.save(samples, subtype="PCM_24")), 70) < 3
    assert user.err == ""


def test_mono_files_are_taken_in_the_order_given(user):
    paths = [user.save(signal, f"{name}.wav") for name, signal in zip("fbdace", talker().T, strict=True)]
    assert azimuth_gap(user.azimuth(*paths, "--mono-files"), 70) < 3
    assert user.run("check", *paths, "--mono-files", "--array", RING_NAME) == 0
    assert user.run("locate", paths[0], "--array", RING_NAME) == 2
    assert "--mono-files" in user.err


def test_zero_is_shown_and_can_be_turned(user, tmp_path):
    assert user.run("arrays", "respeaker-usb-4", "--plot", tmp_path / "array.svg") == 0
    assert "midway between the microphones on channels 1 and 4" in user.out
    assert "<svg" in (tmp_path / "array.svg").read_text()
    assert azimuth_gap(user.azimuth(user.save(talker()), "--rotate", "-100"), 330) < 3


def test_a_nan_sample_or_a_cut_file_gives_a_result_and_a_warning(user):
    samples = talker(seconds=3)
    path = user.save(samples)
    path.write_bytes(path.read_bytes()[:300_001])
    assert azimuth_gap(user.azimuth(path), 70) < 3
    assert "cut short" in user.err
    samples[9000, 3] = np.nan
    assert azimuth_gap(user.azimuth(user.save(samples, subtype="FLOAT")), 70) < 3
    assert user.err.count("NaN") == 1


@pytest.mark.parametrize(("samples", "message"), [(0, "empty"), (50, "short")])
def test_an_empty_or_too_short_file_is_a_clear_error(user, samples, message):
    assert user.run("locate", user.save(talker()[:samples]), "--array", RING_NAME) == 2
    assert message in user.err
    assert "a.wav" in user.err
