import json

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import RATE, ball, bursts, diffuse_noise, line, moving_wave, noise, plane_wave, ring, with_hiss

from soundbearing import InputError, MicArray
from soundbearing.cli.main import run
from soundbearing.diagnostics.checking import check

pytestmark = pytest.mark.filterwarnings("error")
RING = ring(6)


def walk(positions, seconds=2.0):
    """A source at four sides in turn, over diffuse noise."""
    direct = moving_wave(noise(seconds), positions, [20, 100, 160, 290])
    return with_hiss(direct + 0.3 * diffuse_noise(positions, seconds, seed=1))


def faults(samples, positions, rate=RATE, **options):
    return check(samples, MicArray(positions, unit="m"), rate, **options).faults


def kinds(samples, positions, **options):
    return [(fault.kind, fault.channels) for fault in faults(samples, positions, **options)]


@pytest.mark.parametrize(
    "positions", [line(2), line(5), ring(3), ring(4, 0.03), ball(4), ball(12), ring(5, 1.5)], ids=len
)
def test_a_sound_array_is_confirmed(positions):
    report = check(walk(positions), MicArray(positions, unit="m"), RATE)
    assert report.ok
    assert "The delays fit the geometry" in str(report)


@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 2**32))
def test_no_array_raises_a_false_alarm(seed):
    rng = np.random.default_rng(seed)
    positions = (
        rng.normal(size=(rng.integers(3, 8), 3)) * rng.uniform(0.02, 0.15) * [1, 1, rng.choice([0, 0.05, 1])]
    )
    samples = sum(
        plane_wave(bursts(seed=seed + n), positions, *rng.uniform([0, -60], [360, 60])) for n in range(2)
    )
    gains, offsets = rng.uniform(0.3, 1, len(positions)), rng.uniform(-0.2, 0.2, len(positions))
    assert not faults(with_hiss(samples) * gains + offsets, positions)


def test_a_reverberant_room_of_another_simulator_passes_and_shows_a_swap():
    import pyroomacoustics

    room = pyroomacoustics.ShoeBox([5, 4, 3], fs=RATE, materials=pyroomacoustics.Material(0.25), max_order=10)
    room.add_source([3.7, 3.0, 1.5], signal=bursts(2))
    room.add_microphone_array((RING + np.array([2.2, 1.8, 1.1])).T)
    room.simulate()
    samples = with_hiss(room.mic_array.signals.T)
    assert not faults(samples, RING)
    assert kinds(samples[:, [0, 2, 1, 3, 4, 5]], RING) == [("order", (1, 2))]


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros((RATE, 6)),
        with_hiss(np.zeros((RATE, 6))),
        with_hiss(np.zeros((RATE, 6)), 1).round().astype(np.int16),
        with_hiss(plane_wave(0.3 * np.sin(2 * np.pi * 3000 * np.arange(RATE) / RATE), RING, 40)),
        walk(RING)[:200],
    ],
    ids=["silence", "hiss", "last-bit", "tone", "short"],
)
def test_it_says_what_it_cannot_tell(samples):
    report = check(samples, MicArray(RING), RATE)
    assert report.ok
    assert any("Whether the delays fit" in sentence for sentence in report.unknown)


def test_diffuse_noise_and_a_noiseless_simulation_are_no_faults():
    assert not faults(diffuse_noise(RING, 2), RING)
    assert not faults(plane_wave(noise(), RING, 0), RING)


def test_a_strong_echo_is_not_a_late_channel():
    samples = plane_wave(noise(2), line(2), 60)
    samples[:, 1] += 1.05 * np.roll(samples[:, 1], 60)
    assert "late" not in dict(kinds(with_hiss(samples), line(2)))


def test_a_source_inside_a_large_array_is_no_fault():
    positions = ring(6, 1.0)
    ranges = np.linalg.norm(positions - [0.3, 0.2, 0.1], axis=1)
    samples = plane_wave(noise(2), np.outer(-ranges, [1, 0, 0]), 0)
    assert not faults(with_hiss(samples), positions)


def test_a_microphone_that_fails_midway_is_named_with_the_time():
    samples = walk(RING, 6)
    samples[3 * RATE :, 1] = noise(3, seed=5)
    samples[4 * RATE :, 4] = 0.25
    dead, noisy = faults(samples, RING)
    assert (dead.kind, dead.channels, noisy.kind, noisy.channels) == ("dead", (4,), "noise", (1,))
    assert "first at 3 s" in noisy.message


def test_faults_are_found_together_and_the_rest_is_still_judged():
    samples = walk(ring(8))[:, [0, 1, 2, 4, 3, 5, 6, 7]]
    samples[:, 0], samples[:, 6] = 0, -samples[:, 6]
    assert kinds(samples, ring(8)) == [("dead", (0,)), ("inverted", (6,)), ("order", (3, 4))]


@pytest.mark.parametrize("positions", [RING, ring(3)], ids=len)
def test_a_delay_of_two_samples_is_told_from_a_wrong_geometry(positions):
    samples = walk(positions)
    samples[:, 1] = np.roll(samples[:, 1], 2)
    (fault,) = faults(samples, positions)
    assert (fault.kind, fault.channels) == ("late", (1,))
    assert fault.delay_s == pytest.approx(2 / RATE, rel=0.15)


@pytest.mark.parametrize(("mics", "moved"), [(7, 7), (12, 12), (32, 4)])
def test_the_proposed_order_undoes_a_shuffle(mics, moved):
    rng = np.random.default_rng(mics)
    positions = rng.uniform(-0.1, 0.1, (mics, 3)) * [1, 1, 0]
    shuffle = np.concatenate([np.roll(rng.permutation(moved), 1), np.arange(moved, mics)])
    (fault,) = faults(walk(positions)[:, shuffle], positions)
    assert shuffle[list(fault.order)].tolist() == list(range(mics))


@pytest.mark.parametrize(("positions", "scale"), [(RING, 2), (RING, 10), (ball(8), 0.5), (line(4), 2.54)])
def test_the_scale_is_named(positions, scale):
    (fault,) = faults(with_hiss(moving_wave(noise(2), positions, [5, 70, 130, 250])), positions / scale)
    assert fault.scale == pytest.approx(scale, rel=0.03)


def test_a_swap_and_a_scale_are_found_together():
    order, scale = faults(walk(RING)[:, [1, 0, 2, 3, 4, 5]], RING / 2)
    assert (order.channels, scale.scale) == ((0, 1), pytest.approx(2, rel=0.05))


def test_another_shape_is_called_a_misfit():
    assert kinds(walk(RING), line(6)) == [("geometry", ())]


def test_sound_speed_and_sample_rate_are_respected():
    samples = with_hiss(plane_wave(noise(rate=96_000), 8 * RING, 70, rate=96_000, sound_speed=1500))
    report = check(samples, MicArray(8 * RING), 96_000, sound_speed=1500)
    assert report.ok
    assert "delays fit" in report.confirmed[-1]


def test_a_clap_in_a_long_recording_is_found():
    samples = with_hiss(np.zeros((150 * RATE, 4)), 1e-4)
    for second, azimuth in [(41.4, 10), (103.6, 75)]:
        clap = plane_wave(np.pad(noise(0.02), 100), ring(4), azimuth)
        samples[round(second * RATE) :][: len(clap)] += clap
    assert [kind for kind, _ in kinds(samples[:, [1, 0, 2, 3]], ring(4))] == ["order"]


def test_the_command_reports_files_faults_and_a_picture(tmp_path, capsys):
    samples = walk(RING)
    soundfile.write(tmp_path / "good.wav", samples, RATE)
    command = ["check", tmp_path, "--array", "circle:6:0.05"]
    assert run(command) == 0
    assert "No fault found" in capsys.readouterr().out
    soundfile.write(tmp_path / "bad.wav", samples * [1, 1, 0, 1, 1, 1], RATE)
    (tmp_path / "broken.wav").write_text("no sound")
    assert run([*command, "--format", "json", "--plot", tmp_path / "check.png"]) == 1
    dead, unreadable = json.loads(capsys.readouterr().out)["faults"]
    assert (dead["kind"], dead["channels"], dead["files"]) == ("dead", [2], [str(tmp_path / "bad.wav")])
    assert "broken.wav" in unreadable["message"]
    assert (tmp_path / "check.png").read_bytes()[1:4] == b"PNG"


def test_bad_input_is_refused(tmp_path):
    with pytest.raises(InputError, match="no audio files"):
        check(tmp_path, "circle:6:0.05")
    with pytest.raises(InputError, match="6 channels"):
        check(walk(RING), "circle:4:0.05", RATE)


def test_a_folder_of_mono_files_is_taken_in_counting_order(tmp_path):
    positions = ball(6)  # a ring with its channels shifted is only a turned ring
    for number, samples in enumerate(walk(positions).T, 7):
        soundfile.write(tmp_path / f"mic{number}.wav", samples, RATE)
    assert check(tmp_path, MicArray(positions), mono_files=True).ok
