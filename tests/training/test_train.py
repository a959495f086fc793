"""From `train` to `locate --model`. Test audio comes from formulas, not from the training simulator."""

import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import torch
from scenes import RATE, azimuth_gap, bursts, line, noise, plane_wave, ring, with_hiss

from soundbearing import InputError, Locator, MicArray
from soundbearing.cli.main import run
from soundbearing.datasets import Dataset
from soundbearing.estimators.front_ends import PHASE_FRAMING
from soundbearing.training.papers.arc import Arc
from soundbearing.training.papers.recordings import recorded_banks

ARRAY, POSITIONS = "circle:3:0.05", ring(3)


def train(recipe, model, *flags):
    return run(["train", recipe, "-o", str(model), *map(str, flags)])


def talker(azimuth_deg, positions=POSITIONS, rate=RATE):
    return with_hiss(plane_wave(bursts(0.6, seed=9, rate=rate), positions, azimuth_deg, rate=rate))


def azimuths(model, samples, array=ARRAY, rate=RATE):
    return [source.azimuth_deg for source in Locator(array, model=model).locate(samples, rate).sources]


@pytest.fixture(scope="module")
def model(speech, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "plus.onnx"
    assert train("vmb-plus", path, "--array", ARRAY, "--speech", speech, "--steps", 60, "--classes", 36) == 0
    assert list(path.parent.iterdir()) == [path]
    return path


@pytest.mark.parametrize(("truth", "rate"), [(0, RATE), (77, RATE), (203, 48_000), (318, 44_100)])
def test_locates_a_talker(model, truth, rate):
    (found,) = azimuths(model, talker(truth, rate=rate), rate=rate)
    assert azimuth_gap(found, truth) < 5


def test_silence_and_hiss_hold_no_source(model):
    silence = np.zeros((RATE, 3), np.float32)
    assert azimuths(model, silence) == azimuths(model, with_hiss(silence)) == []


def test_stream_equals_file(model):
    locator, samples = Locator(ARRAY, model=model), talker(120)
    stream = locator.stream(RATE)
    streamed = [
        found for block in np.array_split(samples, 23) for found in stream.push(block)
    ] + stream.flush()
    whole = locator.locate(samples, RATE).detections
    assert len(whole) >= 5
    np.testing.assert_allclose([d.azimuth_deg for d in streamed], [d.azimuth_deg for d in whole], atol=1e-3)


def test_array_may_be_turned_or_reordered(model):
    samples, order = talker(77), [1, 0, 2]
    (plain,) = azimuths(model, samples)
    assert azimuths(model, samples, MicArray.load(ARRAY, rotate_deg=25)) == pytest.approx(
        [plain + 25], abs=0.1
    )
    assert azimuths(model, samples[:, order], MicArray(POSITIONS[order])) == pytest.approx([plain], abs=0.1)


@pytest.mark.parametrize(
    ("array", "options", "message"),
    [
        ("circle:4:0.05", {}, "3 microphones, not 4"),
        ("circle:3:0.06", {}, "another array"),
        (ARRAY, {"band": (500, 4000)}, "--band"),
        (ARRAY, {"target": "speech"}, "--target"),
        (ARRAY, {"sound_speed": 1500}, "--sound-speed"),
    ],
)
def test_model_refuses_what_it_was_not_trained_for(model, array, options, message):
    with pytest.raises(InputError, match=message):
        Locator(array, model=model, **options)


def test_locates_without_torch_and_says_how_to_get_it(model, tmp_path):
    soundfile.write(tmp_path / "talk.wav", talker(77), RATE)
    locate = ["locate", "talk.wav", "--array", ARRAY, "--model", str(model), "--format", "json"]
    script = (
        "import sys; sys.modules['torch'] = sys.modules['onnx'] = None\n"
        "from soundbearing.cli.main import run\n"
        f"run({locate!r}); sys.exit(run(['train', 'vmb', '-o', 'new.onnx']))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert azimuth_gap(json.loads(done.stdout)["sources"][0]["azimuth_deg"], 77) < 5
    assert done.returncode == 2
    assert 'pip install ".[train]"' in done.stderr


def test_init_starts_from_a_models_weights(model, speech, tmp_path):
    flags = "--array", ARRAY, "--speech", speech, "--steps", 1, "--classes", 36, "--init", model
    assert train("vmb-plus", tmp_path / "more.onnx", *flags) == 0
    assert azimuths(tmp_path / "more.onnx", talker(77)) == pytest.approx([77], abs=5)


def test_line_array_in_rooms(speech, tmp_path, monkeypatch):
    monkeypatch.setattr("soundbearing.training.papers.recipes.bank_limit", lambda *_: 5000)
    flags = "--array", "line:3:0.05", "--speech", speech, "--steps", 50, "--t60", 0, 0.2
    assert train("srp-dnn", tmp_path / "line.onnx", *flags) == 0
    assert azimuths(tmp_path / "line.onnx", talker(290, line(3)), "line:3:0.05") == pytest.approx(
        [70], abs=10
    )


@pytest.fixture
def recordings(tmp_path):
    """Four directions, heard by an array whose file has it mirrored: only the recordings can teach that."""
    rows = ["file,azimuth_deg"]
    for azimuth in (0, 90, 180, 270):
        soundfile.write(tmp_path / f"{azimuth}.wav", plane_wave(bursts(1), POSITIONS, -azimuth), RATE)
        rows.append(f"{azimuth}.wav,{azimuth}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    (tmp_path / "array.json").write_text(json.dumps({"positions": POSITIONS.tolist()}))
    return tmp_path


def test_learns_from_recordings(recordings):
    assert (
        train("vmb-plus", recordings / "own.onnx", "--data", recordings, "--steps", 30, "--classes", 12) == 0
    )
    assert azimuths(recordings / "own.onnx", talker(-90)) == pytest.approx([90], abs=5)


def test_recordings_teach_only_where_one_source_or_none_sounds(recordings):
    soundfile.write(recordings / "long.wav", plane_wave(noise(4), POSITIONS, 0), RATE)
    (recordings / "labels.csv").write_text(
        "file,azimuth_deg,start_s,end_s\nlong.wav,90,1,3\nlong.wav,180,2,4"
    )
    dataset = Dataset.load(recordings)
    training, validation = recorded_banks(dataset, Arc(dataset.array.view, 4), PHASE_FRAMING, 0)
    classes, counts = np.unique(training.frames.classes, return_counts=True)
    assert classes.tolist() == [-1, 1, 2]
    assert counts == pytest.approx([100, 100, 100], abs=3)
    assert not set(training.rows) & set(validation.rows)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("vbm -o m.onnx", "Did you mean 'vmb'"),
        ("vmb -o m.onnx --array circle:4:0.1", "--array and --speech"),
        ("vmb -o m.wav --data .", "ends in .onnx"),
        ("vmb -o m.onnx --data . --speech .", "not both"),
        ("vmb -o m.onnx --data . --minutes 0", "--minutes"),
        ("vmb -o m.onnx --data . --classes 2", "--classes"),
        ("vmb -o m.onnx --data . --init m.onnx --device tpu", "Unknown device"),
        ("vmb -o m.onnx --array circle:4:0.1 --speech .", "no audio files"),
        ("vmb -o m.onnx --array circle:4:0.1 --speech . --t60 0.8 0.5", "the lower first"),
    ],
)
def test_bad_requests_are_named(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run(["train", *words.split()]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


WORKER = """
import torch
from soundbearing.training.loop import fit
from soundbearing.training.processes import joined_processes

class Mean:
    name, steps, validations, patience, max_gradient_norm = "mean", 20, 2, 1, None
    network, draws = torch.nn.ParameterList([torch.zeros(())]), []
    def optimizer(self): return torch.optim.SGD(self.network.parameters())
    def learning_rate(self, progress): return 0.25
    def batch(self, rng): self.draws.append(rng.random())
    def loss(self, batch): return (self.network[0] - 10 * processes.rank) ** 2
    def validate(self): return {"loss": (self.network[0] - 5) ** 2}

with joined_processes("cpu") as processes:
    fit(Mean(), processes=processes)
    torch.save((Mean.network[0].item(), Mean.draws), f"{processes.rank}.pt")
"""


def test_two_processes_share_gradients_but_not_batches(tmp_path):
    (tmp_path / "worker.py").write_text(WORKER)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    subprocess.run([*torchrun, "--nproc-per-node=2", "worker.py"], cwd=tmp_path, check=True, timeout=600)
    (first, first_draws), (second, second_draws) = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert first == second == pytest.approx(5, abs=1e-3)  # alone, they would reach 0 and 10
    assert not set(first_draws) & set(second_draws)
