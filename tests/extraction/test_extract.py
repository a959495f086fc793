import tracemalloc

import numpy as np
import pytest
import soundfile
from recordings import QUICK, RING, save, sound_from
from scenes import RATE, azimuth_gap, bursts, moving_wave, noise, plane_wave, ring, with_hiss
from talkers import room_images, sir_db

from soundbearing.cli.main import run
from soundbearing.extraction import separation
from soundbearing.extraction.api import extract

AZIMUTHS = [50, 160]


@pytest.fixture(scope="module")
def images():
    return room_images(AZIMUTHS, t60=0.3, seconds=8)


def gains_db(images, azimuths, found, signals):
    """The SIR that each talker's nearest output has beyond the first microphone's."""
    references, before = images[:, :, 0], sir_db(images.sum(axis=0)[:, 0], images[:, :, 0])
    nearest = [azimuth_gap(found, azimuth).argmin() for azimuth in azimuths]
    return np.array([sir_db(signals[index], references)[k] for k, index in enumerate(nearest)]) - before


def extraction_gains_db(images, azimuths, mixture):
    sources, samples, _ = extract(mixture, RING, sample_rate=RATE, method="srp-phat", sources=2)
    return gains_db(images, azimuths, [source.azimuth_deg for source in sources], samples.T)


def test_the_command_gains_8_db_on_two_talkers_in_a_room(images, tmp_path, capsys):
    soundfile.write(tmp_path / "talk.wav", with_hiss(images.sum(axis=0), 0.002), RATE)
    assert run(["extract", tmp_path / "talk.wav", "--array", RING, "-o", tmp_path / "new" / "out"]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[2:]]
    signals = [soundfile.read(row[-1])[0] for row in rows]
    assert gains_db(images, AZIMUTHS, [float(row[1]) for row in rows], signals).min() >= 8


@pytest.mark.filterwarnings("ignore::soundbearing.InputWarning")
def test_a_dead_first_microphone_is_left_out(images):
    mixture = with_hiss(images.sum(axis=0), 0.002) * [0, 1, 1, 1, 1, 1]
    assert extraction_gains_db(images, AZIMUTHS, mixture).min() >= 8


def test_sources_without_any_noise_or_echo():
    images = np.array([plane_wave(bursts(4, seed=azimuth), ring(), azimuth) for azimuth in AZIMUTHS])
    assert extraction_gains_db(images, AZIMUTHS, images.sum(axis=0)).min() >= 20


def test_a_moving_source_is_followed(monkeypatch):
    monkeypatch.setattr(separation, "SEGMENT_S", 2.0)
    walker = moving_wave(bursts(8, seed=1), ring(), np.linspace(100, 260, 80))
    images = np.array([walker, plane_wave(bursts(8, seed=2), ring(), 0)])
    assert extraction_gains_db(images, [180, 0], with_hiss(images.sum(axis=0))).min() >= 8


@pytest.mark.parametrize(("rate", "length"), [(16_000, 49_152), (16_000, 40_001), (44_100, 100_000)])
def test_a_lone_source_comes_out_as_the_first_microphone_heard_it(rate, length, monkeypatch):
    monkeypatch.setattr(separation, "SEGMENT_S", 1.0)
    clean = plane_wave(noise(length / rate, rate=rate), ring(), 70, rate=rate)
    samples = extract(with_hiss(clean, 0.001), RING, sample_rate=rate, method="srp-phat", sources=1).samples
    assert samples.shape == (length, 1)
    errors = np.array_split(samples[:, 0] - clean[:, 0], 100)
    assert max(piece.std() for piece in errors) < 0.2 * clean.std()  # at the ends and joins too


def test_silence_writes_nothing(tmp_path, capsys):
    assert run(["extract", save(tmp_path / "quiet.wav", None), *QUICK, "-o", tmp_path / "out"]) == 0
    assert "no source" in capsys.readouterr().out
    assert not list((tmp_path / "out").iterdir())


def test_memory_is_flat_in_the_length(tmp_path):
    def peak(seconds):
        soundfile.write(tmp_path / "long.wav", np.tile(sound_from(40), (seconds, 1)), RATE)
        tracemalloc.start()
        assert run(["extract", tmp_path / "long.wav", *QUICK, "-o", tmp_path]) == 0
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(30) < 1.1 * peak(10)


def test_a_talker_beside_a_steady_noise():
    images = room_images(AZIMUTHS, t60=0.2, seconds=4, signals=[bursts(4), noise(4, seed=1)])
    assert extraction_gains_db(images, AZIMUTHS, with_hiss(images.sum(axis=0), 0.002)).min() >= 8


@pytest.mark.filterwarnings("ignore::soundbearing.InputWarning")
def test_a_source_is_heard_when_most_microphones_are_dead():
    heard = sound_from(70, 2) * [1, 0, 0, 1, 0, 0]
    samples = extract(with_hiss(heard, 1e-5), RING, sample_rate=RATE, method="srp-phat", sources=1).samples
    assert np.std(samples[:, 0] - heard[:, 0]) < 0.3 * heard[:, 0].std()
