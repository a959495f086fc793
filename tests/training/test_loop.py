"""The loop, checkpoints and export, on a small recipe whose right answer is known."""

import numpy as np
import onnx
import pytest
import torch

from soundbearing.errors import InputError
from soundbearing.estimators import model_file
from soundbearing.estimators.model_file import read_model
from soundbearing.training.checkpoints import Checkpoint
from soundbearing.training.export import load_weights, write_model
from soundbearing.training.loop import Budget, fit
from soundbearing.training.recipe import Export

SLOPES = np.array([2.0, -3.0], np.float32)


class Line:
    """Fits y = 2 a - 3 b."""

    name, steps, validations, patience, max_gradient_norm = "line", 60, 6, None, 10.0

    def __init__(self, dropout=0.0):
        torch.manual_seed(0)
        self.network = torch.nn.Sequential(torch.nn.Dropout(dropout), torch.nn.Linear(2, 1))
        self.progress = []

    def optimizer(self):
        return torch.optim.SGD(self.network.parameters(), momentum=0.5)

    def learning_rate(self, progress):
        self.progress.append(progress)
        return 0.1

    def batch(self, rng):
        inputs = rng.standard_normal((16, 2), np.float32)
        return {"inputs": inputs, "targets": [inputs @ SLOPES]}

    def loss(self, batch):
        return (self.network(batch["inputs"])[:, 0] - batch["targets"][0]).square().mean()

    def validate(self):
        return {"loss": np.square(self.network[1].weight.numpy() - SLOPES).sum()}


class Remembering(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = torch.nn.Sequential(torch.nn.Conv1d(3, 4, 1), torch.nn.BatchNorm1d(4))
        self.memory = torch.nn.GRU(4, 5)

    def forward(self, frames, state):
        return self.memory(self.mix(frames).permute(2, 0, 1), state)


def export_of(module):
    def inputs(points, ticks):
        return {"frames": torch.randn(points, 3, ticks), "state": torch.randn(1, points, 5)}

    axes = {"frames": {0: "points", 2: "ticks"}, "state": {1: "points"}}
    return Export(module, inputs(2, 3), ["scores", "next_state"], axes, {"width": 5}, [inputs(4, 7)])


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    module, path = Remembering(), tmp_path_factory.mktemp("model") / "model.onnx"
    module.mix(torch.randn(8, 3, 4))  # moves the batch statistics
    write_model(path, "toy", export_of(module))
    return module, path


def test_finds_the_line_and_validates_evenly():
    recipe = Line()
    run = fit(recipe)
    np.testing.assert_allclose(recipe.network[1].weight.detach()[0], SLOPES, atol=1e-3)
    assert [figures["step"] for figures in run.validations] == [10, 20, 30, 40, 50, 60]


def test_killed_run_resumes_to_the_same_weights(tmp_path):
    def kill(run, progress, loss):
        if run.step == 25:
            raise KeyboardInterrupt

    whole, resumed, checkpoint = Line(0.2), Line(0.2), Checkpoint(tmp_path / "run", every_s=0)
    fit(whole)
    with pytest.raises(KeyboardInterrupt):
        fit(Line(0.2), checkpoint=checkpoint, watcher=kill)
    fit(resumed, checkpoint=checkpoint)
    assert len(resumed.progress) == 35
    assert torch.equal(resumed.network[1].weight, whole.network[1].weight)


def test_checkpoint_of_another_job_or_damaged_is_refused(tmp_path):
    fit(Line(), Budget(steps=1), checkpoint=Checkpoint(tmp_path / "run", "one"))
    with pytest.raises(InputError, match="other settings"):
        fit(Line(), checkpoint=Checkpoint(tmp_path / "run", "two"))
    (tmp_path / "run").write_bytes(b"half")
    with pytest.raises(InputError, match="damaged"):
        fit(Line(), checkpoint=Checkpoint(tmp_path / "run", "one"))


def test_time_limit_runs_the_whole_schedule(monkeypatch):
    clock = iter(range(1000))
    monkeypatch.setattr(
        "soundbearing.training.loop.time", type("Time", (), {"monotonic": lambda: next(clock)})
    )
    recipe = Line()
    fit(recipe, Budget(seconds=10))
    np.testing.assert_allclose(recipe.progress, np.arange(10) / 10)


def test_stops_early_with_the_best_weights():
    recipe, losses, seen = Line(), iter([3, 1, 2, 2, 0]), []

    def validate():
        seen.append(recipe.network[1].weight.clone())
        return {"loss": next(losses)}

    recipe.patience, recipe.validate = 2, validate
    run = fit(recipe)
    assert (run.step, run.figures["loss"]) == (40, 1)
    assert torch.equal(recipe.network[1].weight, seen[1])


def test_model_file_holds_settings_and_weights(written):
    module, path = written
    model, fresh = read_model(path), Remembering().eval()
    assert (model.recipe, model.settings) == ("toy", {"width": 5})
    load_weights(fresh, path, "toy")
    inputs = export_of(module).inputs.values()
    assert torch.equal(fresh(*inputs)[0], module(*inputs)[0])
    with pytest.raises(InputError, match="another shape"):
        load_weights(Line().network, path, "toy")


def test_export_that_differs_from_torch_is_not_written(tmp_path):
    class Branching(torch.nn.Module):
        def forward(self, values):
            return values * (2 if values.sum() > 0 else 3)

    export = Export(Branching(), {"x": torch.ones(2)}, ["y"], {}, {}, [{"x": -torch.ones(2)}])
    with pytest.raises(RuntimeError, match="differs"):
        write_model(tmp_path / "model.onnx", "toy", export)
    assert not list(tmp_path.iterdir())


def test_any_cut_or_changed_byte_is_refused(written, tmp_path):
    data, broken = written[1].read_bytes(), tmp_path / "broken.onnx"
    for place in [0, *np.random.default_rng(0).integers(len(data), size=30), *range(-300, 0, 20)]:
        flipped = bytearray(data)
        flipped[place] ^= 0x81
        for contents in (data[:place], flipped):
            broken.write_bytes(contents)
            with pytest.raises(InputError, match=r"damaged|not a soundbearing model"):
                read_model(broken)


def test_newer_large_and_missing_files_are_refused(written, tmp_path, monkeypatch):
    graph = onnx.load(written[1])
    onnx.helper.set_model_props(graph, {model_file.VERSION_KEY: "2"})
    onnx.save(graph, tmp_path / "newer.onnx")
    with pytest.raises(InputError, match=r"version 2.*Upgrade"):
        read_model(tmp_path / "newer.onnx")
    with pytest.raises(InputError, match="No such file"):
        read_model(tmp_path / "absent.onnx")
    monkeypatch.setattr(model_file, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="limit"):
        read_model(written[1])
