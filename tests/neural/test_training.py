"""Training and fine-tuning the any-array model."""

import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import torch
from scenes import RATE, azimuth_gap, ball, bursts, line, plane_wave, ring, toward, with_hiss

import soundbearing as sb
from soundbearing.cli.main import run
from soundbearing.estimators.neural.estimator import WEIGHTS
from soundbearing.estimators.neural.layout import FRAMING, Layout
from soundbearing.training.neural import recipe
from soundbearing.training.neural.clips import SHORT, Clip, Simulator
from soundbearing.training.neural.losses import map_losses, truth_of
from soundbearing.training.neural.recorded import Recordings
from soundbearing.training.neural.sources import Sounds


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(recipe, "VALIDATION_CLIPS", 2)
    monkeypatch.setattr(recipe, "CLIPS", dict.fromkeys(recipe.CLIPS, 1))


@pytest.fixture
def dataset(tmp_path):
    """Takes of one raised source, whose labels give no elevation."""
    (tmp_path / "array.json").write_text(json.dumps({"positions": ring().tolist()}))
    azimuths = [20, 140, 260]
    for azimuth in azimuths:
        samples = with_hiss(plane_wave(bursts(1.5, seed=azimuth), ring(), azimuth, 45))
        soundfile.write(tmp_path / f"{azimuth}.wav", samples, RATE)
    (tmp_path / "labels.csv").write_text("file,azimuth_deg\n" + "".join(f"{a}.wav,{a}\n" for a in azimuths))
    return tmp_path


def test_the_shipped_weights_are_small():
    assert WEIGHTS.stat().st_size < 2_000_000


def test_a_new_model_runs_on_any_array(tmp_path):
    model = tmp_path / "new.onnx"
    assert run(["train", "neural", "--steps", "2", "-o", str(model)]) == 0
    for positions in (line(2), ring(5), ball(7)):
        locator = sb.Locator(sb.MicArray(positions), model=model)
        maps = locator.maps(with_hiss(plane_wave(bursts(0.5), positions, 60)), RATE)
        assert maps.shape == (5, len(locator.grid))
        assert 0 <= maps.min() < maps.max() <= 1


def test_fine_tuning_starts_from_the_shipped_weights(dataset):
    model = dataset / "tuned.onnx"
    assert run(["train", "neural", "--data", str(dataset), "--steps", "3", "-o", str(model)]) == 0
    samples, array = with_hiss(plane_wave(bursts(1), ring(), 200)), sb.MicArray(ring())
    tuned, shipped = sb.Locator(array, model=model), sb.Locator(array)
    (source,) = tuned.locate(samples, RATE).sources
    assert azimuth_gap(source.azimuth_deg, 200) < 3
    assert not np.array_equal(tuned.maps(samples, RATE), shipped.maps(samples, RATE))


def test_a_missing_elevation_comes_from_the_audio(dataset):
    loaded = sb.Dataset.load(dataset)
    clip = Recordings(loaded, list(loaded)[:1]).clip(np.random.default_rng(0), SHORT)
    assert clip.sounding[0].tolist() == [True] * 15 + [False] * 5
    assert np.degrees(np.arccos(clip.directions[0, 0] @ toward(20, 45))) <= 5.1


def test_settings_of_the_other_recipes_are_refused(tmp_path, capsys):
    assert run(["train", "neural", "--array", "circle:4:0.05", "-o", str(tmp_path / "m.onnx")]) == 2
    assert "--data" in capsys.readouterr().err


def test_simulated_clips_sound_from_where_their_labels_say():
    """Judged by plain steered power, written out here, toward the label and toward other directions."""
    simulator, rng, ranks = Simulator(Sounds(None, None), 5, 6, 1), np.random.default_rng(0), []
    while len(ranks) < 8:
        clip = simulator.clip(rng, SHORT)
        if len(clip.sounding) != 1 or not clip.sounding.any():
            continue
        (array,) = (array for array, layout in map(simulator._array, range(6)) if layout is clip.layout)
        tick = int(clip.sounding[0].argmax())
        directions = np.vstack([clip.directions[0, tick], clip.layout.grid.directions])
        leads = array.centred @ directions.T / 343
        steering = np.exp(-2j * np.pi * FRAMING.frequencies[:, None, None] * leads)
        phasors = np.exp(1j * np.angle(clip.spectra[tick]))
        power = np.sum(np.abs(np.einsum("fmk,kmd->fkd", phasors, steering)) ** 2, axis=(0, 1))
        ranks.append(np.mean(power[1:] > power[0]))
    assert np.median(ranks) < 0.1


def test_the_loss_prefers_the_true_direction():
    array = sb.MicArray(ring())
    directions, sounding = np.tile(toward(40, 10), (1, 3, 1)), np.ones((1, 3), bool)
    clip = Clip(Layout(array.centred, array.view, 343), np.empty(0), directions, sounding, np.ones(1, bool))
    truth = truth_of(clip)

    def loss(azimuth):
        guess = truth_of(replace(clip, directions=np.tile(toward(azimuth, 10), (1, 3, 1))))
        logits = torch.logit(torch.from_numpy(guess.bumps), 1e-3)
        figures = map_losses(torch.cat([logits, 0 * logits + 2]), recipe.on_device(truth, logits.device))
        return figures["shape"] + figures["position"]

    assert loss(40) < loss(45) < loss(60) < loss(200)
