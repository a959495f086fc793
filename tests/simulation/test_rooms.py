import numpy as np
import pytest
from numpy.testing import assert_allclose
from scenes import ring
from scipy import signal

from soundbearing import InputError
from soundbearing.simulation.images import LATENCY
from soundbearing.simulation.noise import coloured_noise, diffuse_noise, white_noise
from soundbearing.simulation.rooms import Room, convolve, free_field_responses, room_responses, shortest_t60

RATE = 16_000


def t30(response):
    """Schroeder's backward integral, fitted from -5 to -35 dB."""
    remaining = np.cumsum(response[::-1].astype(float) ** 2)[::-1]
    decay_db = 10 * np.log10(remaining / remaining[0] + 1e-30)
    taps = np.flatnonzero((decay_db < -5) & (decay_db > -35))
    return -60 / np.polyfit(taps / RATE, decay_db[taps], 1)[0]


def placed(size):
    return ring() + np.multiply(size, [0.43, 0.55, 0.4]), np.multiply(size, [0.7, 0.21, 0.53])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("in_room", [False, True])
def test_direct_path_has_the_delay_and_gain_of_the_formula(seed, in_room):
    rng = np.random.default_rng(seed)
    rate, speed = rng.choice([8000, 16_000, 48_000]), rng.choice([343, 1500])
    mics, source = 2 + ring(), 2 + rng.uniform(-1, 1, 3) * rng.choice([0.1, 1.9])
    medium = {"sample_rate": rate, "sound_speed": speed}
    if in_room:
        responses = room_responses(Room([5, 4, 4], 0.3), mics, source, max_order=0, high_pass_hz=0, **medium)
    else:
        responses = free_field_responses(mics, source, **medium)
    frequencies = np.linspace(0, 0.45 * rate, 20)[:, None]
    measured = np.exp(-2j * np.pi * frequencies * (np.arange(len(responses)) - LATENCY) / rate) @ responses
    distance = np.linalg.norm(mics - source, axis=1)
    assert_allclose(measured, np.exp(-2j * np.pi * frequencies * distance / speed) / distance, rtol=0.005)


def test_responses_match_pyroomacoustics_for_six_different_walls():
    pra = pytest.importorskip("pyroomacoustics")
    walls = {"west": 0.1, "east": 0.2, "south": 0.3, "north": 0.4, "floor": 0.5, "ceiling": 0.6}
    size = [4, 5.5, 3]
    mics, source = placed(size)
    theirs = pra.ShoeBox(size, fs=RATE, materials=pra.make_materials(**walls), max_order=12)
    theirs.add_source(source).add_microphone_array(mics.T)
    pra.constants.set("rir_hpf_enable", False)
    try:
        theirs.compute_rir()
    finally:
        pra.constants.set("rir_hpf_enable", True)
    room = Room(size, absorption=list(walls.values()))
    ours = room_responses(room, mics, source, seconds=0.3, max_order=12, high_pass_hz=0)
    for mine, (reference,) in zip(ours.T, theirs.rir, strict=True):
        difference = mine - np.pad(reference, (0, len(mine) - len(reference)))
        assert np.linalg.norm(difference) < 0.01 * np.linalg.norm(reference)


def test_sabine_formula_gives_the_textbook_absorption():
    assert_allclose(Room([7, 7, 3], 0.5, formula="sabine").absorption, 0.161 * 147 / (182 * 0.5), rtol=0.002)


@pytest.mark.parametrize("size", [(7, 7, 3), (4, 3, 2.5), (10, 9, 6), (9, 4, 3)])
@pytest.mark.parametrize("t60", [0.2, 0.5, 0.8])
@pytest.mark.parametrize("early_s", [None, 0.05])
def test_measured_t60_is_within_15_percent_of_that_asked(size, t60, early_s):
    responses = room_responses(Room(size, t60), *placed(size), early_s=early_s)
    assert t30(responses[:, 0]) == pytest.approx(t60, rel=0.15)


def test_a_room_predicts_its_t60_from_absorption():
    room = Room([6, 5, 3], absorption=0.3)
    assert t30(room_responses(room, *placed(room.size))[:, 0]) == pytest.approx(room.t60, rel=0.15)


def test_a_shorter_response_is_the_start_of_a_longer_one():
    room = Room([3, 7, 2.5], 0.4)
    short, long = (room_responses(room, *placed(room.size), seconds=seconds) for seconds in (0.1, 0.3))
    assert_allclose(short[:1600], long[:1600], atol=2e-5)


def test_diffuse_tail_keeps_the_early_echoes_and_the_late_energy():
    room = Room([7, 7, 3], 0.5)
    exact, quick = (room_responses(room, *placed(room.size), early_s=early_s) for early_s in (None, 0.05))
    assert_allclose(quick[:850], exact[:850], atol=2e-5)
    assert 10 * np.log10(np.sum(quick[1200:] ** 2) / np.sum(exact[1200:] ** 2)) == pytest.approx(0, abs=1)


def test_treble_decays_faster_on_request():
    room = Room([6, 5, 4], 0.8)
    response = room_responses(room, *placed(room.size), early_s=0.01, treble_ratio=0.5)[:, 0]
    bass, treble = (
        t30(signal.sosfilt(signal.butter(6, band, "band", fs=RATE, output="sos"), response))
        for band in ([100, 600], [7400, 7900])
    )
    assert (bass, treble) == pytest.approx((0.8, 0.4), rel=0.15)


def coherence_error(samples, spacing, size):
    """The largest gap between two channels' coherence and sin(kd) / kd."""
    frequencies, cross = signal.csd(*samples.T, fs=RATE, nperseg=size)
    powers = signal.welch(samples.T, nperseg=size)[1] / RATE
    expected = np.sinc(2 * frequencies * spacing / 343)
    return np.abs(cross / np.sqrt(powers.prod(0)) - expected)[2:-1].max()


@pytest.mark.parametrize(("spacing", "size"), [(0.02, 128), (0.1, 256), (0.6, 1024)])
@pytest.mark.parametrize("slope", [0, 1])
def test_diffuse_noise_has_sinc_coherence(spacing, size, slope):
    positions = np.array([[0, 0, 0], [0.3, 0.1, 0.2], [0, 0.6 * spacing, 0.8 * spacing]])
    noise = diffuse_noise(positions, 1000 * size, np.random.default_rng(0), slope=slope)
    assert coherence_error(noise[:, [0, 2]], spacing, size) < 0.08


def test_diffuse_tail_has_sinc_coherence():
    room, mics = Room([20, 20, 20], 20), np.array([[3, 3, 3], [3.1, 3, 3]])
    tail = room_responses(room, mics, [9, 8, 7], early_s=0, seconds=6)[RATE // 2 :]
    assert coherence_error(tail, 0.1, 128) < 0.1


@pytest.mark.parametrize("slope", [0, 1, 2])
def test_noise_has_its_slope_unit_power_and_independent_channels(slope):
    rng = np.random.default_rng(0)
    noise = coloured_noise(2, 80_000, rng, slope=slope) if slope else white_noise(2, 80_000, rng)
    frequencies, power = signal.welch(noise[:, 0], RATE, nperseg=1024)
    assert np.polyfit(np.log(frequencies[20:-1]), np.log(power[20:-1]), 1)[0] == pytest.approx(
        -slope, abs=0.05
    )
    assert_allclose(np.mean(noise**2), 1, rtol=1e-4)
    assert abs(np.corrcoef(noise.T)[0, 1]) < 0.06


@pytest.mark.parametrize("length", [1, 80, 81, 301, 40_001])
def test_convolve_agrees_with_numpy(length):
    rng = np.random.default_rng(0)
    dry, responses = rng.standard_normal(length), rng.standard_normal((40, 2))
    assert_allclose(convolve(dry, responses)[:, 1], np.convolve(dry, responses[:, 1]), atol=1e-4)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Room([7, 7, 3], 0.02), "cannot have a T60 of 0.02"),
        (lambda: Room([7, 7, 3], 0.1, formula="sabine"), "Choose 0.131 to"),
        (lambda: Room([7, 7, 3], float("nan")), "T60 of nan"),
        (lambda: Room([7000, 7000, 3000], 0.5), "7000"),
        (lambda: Room([7, 7], 0.5), "three sides"),
        (lambda: Room([7, 7, 3]), "either t60 or absorption"),
        (lambda: Room([7, 7, 3], absorption=30), "from 0 to 1"),
        (lambda: room_responses(Room([4, 4, 3], 0.3), ring() + 1, [5, 1, 1]), r"source at \[5.0, 1.0, 1.0\]"),
        (lambda: room_responses(Room([4, 4, 3], 0.3), ring(), [2, 1, 1]), "microphone at .* outside"),
        (lambda: room_responses(Room([4, 4, 3], 0.3), [[1, 1, 1]], [1, 1, 1]), "1 mm"),
        (lambda: room_responses(Room([3, 3, 3], 15), ring() + 1, [2, 2, 2]), "diffuse tail"),
        (lambda: room_responses(Room([9, 9, 9], absorption=1e-5), ring() + 1, [2, 2, 2]), "samples long"),
    ],
)
def test_impossible_rooms_are_refused(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


def test_the_shortest_t60_is_allowed():
    assert Room([7, 7, 3], shortest_t60([7, 7, 3])).absorption.max() == pytest.approx(0.95)
