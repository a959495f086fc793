import pickle

import numpy as np
import pytest
import soundfile

from soundbearing import InputError, InputWarning
from soundbearing.simulation.sounds import SoundPool
from soundbearing.simulation.synthetic import SYNTHETIC


def write_tone(path, hertz=440, seconds=0.5, rate=16_000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(
        path, 0.1 * np.sin(2 * np.pi * hertz * np.arange(int(seconds * rate)) / rate), rate, **options
    )


def pitch(sound, rate=16_000):
    return np.abs(np.fft.rfft(sound)).argmax() * rate / len(sound)


@pytest.mark.parametrize("name", SYNTHETIC)
def test_synthetic_sounds_have_unit_power_at_any_rate_and_length(name):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        rate = int(rng.choice([4000, 16_000, 48_000]))
        length = int(rng.uniform(0.01, 0.5) * rate)
        sound = SYNTHETIC[name](rng, length, rate)
        assert (sound.shape, sound.dtype) == ((length,), np.float32)
        assert np.mean(sound**2) == pytest.approx(1, rel=1e-3)


def test_corpora_are_grouped_by_speaker_as_they_come(tmp_path):
    for name in ["TRAIN/DR1/FCJF0/SA1.WAV", "TRAIN/DR1/FCJF0/SA2.WAV", "TRAIN/DR2/MARC0/SA1.WAV"]:
        write_tone(tmp_path / "timit" / name, format="NIST")
    (tmp_path / "timit/TRAIN/DR1/FCJF0/SA1.PHN").write_text("0 3050 h#")
    for name in ["jvs001/parallel100", "jvs001/nonpara30", "jvs002/parallel100"]:
        write_tone(tmp_path / "jvs" / name / "wav24kHz16bit/VOICE_001.wav", rate=24_000)
    for name in ["19/198/19-198-0000", "19/227/19-227-0001", "26/495/26-495-0000"]:
        write_tone(tmp_path / "libri/train-clean-100" / f"{name}.flac")
    for corpus in ["timit", "jvs", "libri"]:
        pool = SoundPool(tmp_path / corpus)
        assert [len(files) for files in pool.groups.values()] == [2, 1]
        assert pitch(pool.draw(np.random.default_rng(0), 4000)) == pytest.approx(440, abs=5)


def test_an_excerpt_comes_from_one_group_and_is_filled_from_short_files(tmp_path):
    write_tone(tmp_path / "low/a.wav", 300)
    write_tone(tmp_path / "high/a.wav", 2000)
    pool, rng = SoundPool(tmp_path), np.random.default_rng(0)
    assert {round(pitch(pool.draw(rng, 4000)), -2) for _ in range(20)} == {300, 2000}
    long = pool.draw(rng, 48_000, "high")
    assert pitch(long) == pytest.approx(2000, abs=5)
    assert long.reshape(6, -1).std(1).min() > 0.5


def test_draws_do_not_depend_on_the_cache(tmp_path):
    for number, seconds in enumerate([0.3, 1, 70]):
        write_tone(tmp_path / f"{number}.wav", 200 * (number + 1), seconds, rate=4000)
    warm = SoundPool(tmp_path, 4000)
    warm.draw(np.random.default_rng(9), 40_000)
    draws = []
    for pool in [warm, SoundPool(tmp_path, 4000, cache_mb=0), pickle.loads(pickle.dumps(warm))]:
        rng = np.random.default_rng(1)
        draws.append(np.concatenate([pool.draw(rng, 2000) for _ in range(12)]))
    assert np.array_equal(draws[0], draws[1]) and np.array_equal(draws[0], draws[2])


def test_silent_and_broken_files_are_passed_over(tmp_path):
    write_tone(tmp_path / "good.wav")
    write_tone(tmp_path / "silent.wav", 0)
    (tmp_path / "broken.wav").write_text("not audio")
    pool, rng = SoundPool(tmp_path), np.random.default_rng(0)
    with pytest.warns(InputWarning, match="broken.wav"):
        assert {pitch(pool.draw(rng, 4000)) for _ in range(10)} == {440}


def test_folders_without_sound_are_refused(tmp_path):
    with pytest.raises(InputError, match="not a folder"):
        SoundPool(tmp_path / "absent")
    with pytest.raises(InputError, match="no audio files"):
        SoundPool(tmp_path)
    write_tone(tmp_path / "silent.wav", 0)
    with pytest.raises(InputError, match="silent"):
        SoundPool(tmp_path).draw(np.random.default_rng(0), 100)
