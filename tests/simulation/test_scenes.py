import json
import math

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose
from scenes import azimuth_gap, ball, line, noise, ring, toward

from soundbearing import InputError, MicArray
from soundbearing.simulation.rooms import Room
from soundbearing.simulation.scenes import NOISES, Emitter, make_scene
from soundbearing.simulation.simulator import Simulator

RATE = 16_000
QUICK = {"seconds": 0.5, "early_s": 0.02}


def heard_direction(samples, positions):
    """The unit vector that best explains the channels' delays, found by cross-correlation alone."""
    spectra = np.fft.rfft(samples, axis=0)
    cross = spectra * spectra[:, :1].conj()
    size = 32 * len(samples)
    lags = np.fft.irfft(cross / (np.abs(cross) + 1e-12), size, axis=0).argmax(0)
    delays = ((lags + size // 2) % size - size // 2) / 32 / RATE
    vector = np.linalg.lstsq(positions - positions[0], -343 * delays)[0]
    return vector / np.linalg.norm(vector)


def gap_deg(a, b):
    return math.degrees(math.acos(min(a @ b, 1)))


@pytest.mark.parametrize("index", range(6))
def test_random_sources_are_heard_from_their_labelled_direction(index):
    simulator = Simulator(MicArray(ball() + 1), t60=0, snr=40, pauses=0, kinds="noise", seconds=0.25)
    scene = simulator.scene(index)
    (label,) = scene.labels
    assert gap_deg(heard_direction(scene.clean * np.hanning(4000)[:, None], ball()), label.direction) < 2


def test_a_source_in_a_room_is_heard_from_where_it_was_placed():
    emitter = Emitter(250, 20, 0.8, noise(0.5))
    scene = make_scene(MicArray(ball()), [emitter], room=Room([6, 5, 3], 0.2), seconds=0.5)
    assert gap_deg(heard_direction(scene.samples, ball()), toward(250, 20)) < 2


def test_a_moving_source_follows_its_labels_at_a_steady_level():
    scene = make_scene(MicArray(ball()), [Emitter(340, sound=noise(2), turn_deg=60)], seconds=2, snr_db=60)
    assert len(scene.labels) == 20 and len(scene.sources) == 1
    assert azimuth_gap(scene.labels[-1].azimuth_deg, 38.5) < 0.01
    for label in scene.labels[::4]:
        piece = scene.samples[round(label.start_s * RATE) : round(label.end_s * RATE)]
        assert gap_deg(heard_direction(piece, ball()), label.direction) < 2
        assert piece.std() == pytest.approx(scene.samples.std(), rel=0.1)


@pytest.mark.parametrize("kind", NOISES)
@pytest.mark.parametrize("snr_db", [-10, 7.5, 40])
def test_snr_is_within_a_tenth_of_a_decibel(kind, snr_db):
    settings = {"noise": kind, "snr": snr_db, "sources": 2, "gain_error": 3, "kinds": "speech,claps"}
    scene = Simulator("circle:4:0.05", **settings, **QUICK).scene(1)
    measured = 10 * np.log10(np.sum(scene.clean**2) / np.sum((scene.samples - scene.clean) ** 2))
    assert measured == pytest.approx(snr_db, abs=0.1)
    assert scene.snr_db == snr_db and np.abs(scene.samples).max() < 1


def test_labels_say_when_a_distant_source_is_heard():
    emitter = Emitter(0, distance_m=30, sound=noise(2), spans=[(0.2, 0.6), (1.2, 1.5)])
    scene = make_scene("line:2:0.1", [emitter], seconds=2, snr_db=math.inf)
    assert [(label.start_s, label.end_s) for label in scene.labels] == [(0.2, 0.6), (1.2, 1.5)]
    loud = np.flatnonzero(scene.samples[:, 0].reshape(-1, 1600).std(1) > 0.005)
    assert loud.tolist() == [2, 3, 4, 5, 12, 13, 14]


def test_levels_compare_sources_while_they_sound_whatever_their_distance():
    near = Emitter(0, distance_m=1, sound=noise(2), spans=[(0, 1.5)])
    far = Emitter(90, distance_m=9, sound=noise(2), spans=[(1.5, 2)], level_db=6)
    clean = make_scene("line:2:0.1", [near, far], seconds=2).clean
    assert 20 * np.log10(clean[24_000:].std() / clean[:24_000].std()) == pytest.approx(6, abs=0.3)


def test_a_scene_depends_only_on_its_seed_and_number():
    settings = {"sources": (0, 3), "bank": 3, "position_error": 0.002, **QUICK}
    used, fresh, other = (Simulator("circle:4:0.05", seed=seed, **settings) for seed in (5, 5, 6))
    scenes = [used.scene(index) for index in range(6)]
    assert np.array_equal(fresh.scene(5).samples, scenes[5].samples)
    assert not np.array_equal(other.scene(5).samples, scenes[5].samples)
    assert len({scene.t60_s for scene in scenes}) <= 3


@pytest.mark.parametrize("positions", [ring(), line(), ball(), line()[:, ::-1], 40 * ring()])
def test_random_scenes_keep_to_their_settings(positions):
    array = MicArray(positions, unit="m")
    kinds = "speech noise claps tone sweeps"
    settings = {"seconds": 0.2, "early_s": 0.01, "t60": (0.1, 0.3), "snr": (0, 9), "pauses": 1}
    simulator = Simulator(array, sources=(0, 4), separation=15, kinds=kinds, **settings)
    scenes = [simulator.scene(index) for index in range(30)]
    assert {len(scene.sources) for scene in scenes} == {0, 1, 2, 3, 4}
    for scene in scenes:
        assert np.isfinite(scene.samples).all() and scene.samples.any() and 0.1 <= scene.t60_s <= 0.3
        assert 0 <= scene.snr_db <= 9 if scene.labels else scene.snr_db is None
        directions = [labels[0].direction for labels in scene.sources]
        assert all(gap_deg(a, b) > 14.99 for i, a in enumerate(directions) for b in directions[:i])
        if array.view.gives_azimuth:
            assert all(gap_deg(each, array.view.fold(each)) < 0.01 for each in directions)


def test_sources_keep_to_a_grid_and_a_sector():
    simulator = Simulator("circle:4:0.05", azimuth=(-20, 25), azimuth_step=10, t60=0, seconds=0.05)
    assert {simulator.scene(index).labels[0].azimuth_deg for index in range(40)} == {340, 350, 0, 10, 20}


def test_microphone_errors_show_in_the_audio_but_not_in_the_array():
    settings = {"t60": 0, "distance": 50, "elevation": 0, "seconds": 0.25, "kinds": "noise", "pauses": 0}
    array = MicArray(ring(16))
    levels_db = 20 * np.log10(Simulator(array, gain_error=2, **settings).scene().clean.std(0))
    assert 2 < np.ptp(levels_db) < 4.1
    exact, off = (Simulator(array, position_error=error, **settings).scene() for error in (0, 0.005))
    assert exact.labels == off.labels and off.array.positions.tolist() == exact.array.positions.tolist()
    assert 0.01 < (exact.clean - off.clean).std() / exact.clean.std() < 1


def test_talkers_of_a_scene_differ(tmp_path):
    for hertz in (500, 1000):
        soundfile.write(
            tmp_path / f"{hertz}.wav", 0.1 * np.sin(2 * np.pi * hertz * np.arange(RATE) / RATE), RATE
        )
    simulator = Simulator("line:2:0.1", speech=tmp_path, sources=2, t60=0, seconds=0.1, pauses=0)
    for index in range(8):
        spectrum = np.abs(np.fft.rfft(simulator.scene(index).clean[:, 0]))
        assert set(np.argsort(spectrum)[-2:] * 10) == {500, 1000}


@pytest.fixture
def measured(tmp_path):
    """Responses at 48 kHz in which the second microphone is 3 samples (of 16 kHz) late, or early."""
    for name, taps in {"left": (300, 309), "right": (309, 300)}.items():
        responses = np.zeros((900, 2))
        responses[taps, [0, 1]] = 0.5
        soundfile.write(tmp_path / f"{name}.wav", responses, 48_000)
    (tmp_path / "array.json").write_text(json.dumps({"positions": [[-0.05, 0], [0.05, 0]]}))
    (tmp_path / "labels.csv").write_text("file,azimuth_deg\nleft.wav,130\nright.wav,50\n")
    return tmp_path


def test_measured_responses_stand_in_for_the_room(measured):
    simulator = Simulator(responses=measured, seconds=0.2, kinds="noise")
    lags = {}
    for scene in map(simulator.scene, range(8)):
        lags[scene.labels[0].azimuth_deg] = np.correlate(*scene.clean.T[::-1], "full").argmax() - 3199
        assert scene.t60_s is None and scene.labels[0].elevation_deg is None
    assert lags == {130: 3, 50: -3}


def test_measured_responses_refuse_what_they_cannot_give(measured):
    with pytest.raises(InputError, match="another array"):
        Simulator("line:2:0.2", responses=measured)
    with pytest.raises(InputError, match="Leave out --t60"):
        Simulator(responses=measured, t60=0.3)
    with pytest.raises(InputError, match="no 3 places"):
        Simulator(responses=measured, sources=3)


def test_audio_is_in_the_channels_that_the_array_names():
    plain, mapped = (
        make_scene(MicArray(ring(3), channels), [Emitter(30)], seconds=0.1).samples
        for channels in (None, [3, 0, 1])
    )
    assert_allclose(mapped[:, [3, 0, 1]], plain)
    assert not mapped[:, 2].any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"t60": 0.01}, "T60 of 0.01"),
        ({"t60": (0.8, 0.2)}, "lower end first"),
        ({"t60": 10}, "--early"),
        ({"t60": 500}, "T60 of 500"),
        ({"room": (3, 3, 3), "distance": 6}, "Cannot place 1 source"),
        ({"sources": 5, "separation": 170}, "Cannot place 5 sources"),
        ({"sources": 1.5}, "whole number"),
        ({"seconds": 1e6}, "make more scenes"),
        ({"snr": math.nan}, "--snr"),
        ({"noise": "pnk"}, "Did you mean 'pink'"),
        ({"kinds": "sounds"}, "--sounds"),
        ({"bank": 10**6}, "GB of memory"),
        ({"seed": -1}, "--seed"),
        ({"rt60": 0.3}, "Did you mean 't60'"),
    ],
)
def test_impossible_settings_are_refused_at_once(settings, message):
    with pytest.raises(InputError, match=message):
        Simulator("circle:6:0.05", **settings)


def test_a_placed_source_outside_the_room_is_named():
    with pytest.raises(InputError, match=r"Source 1 at .* is outside the 4 x 4 x 3 m room"):
        make_scene("circle:4:0.05", [Emitter(0), Emitter(90, distance_m=5)], room=Room([4, 4, 3], 0.3))
