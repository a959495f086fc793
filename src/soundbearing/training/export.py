"""Writing a network as a model file, and taking the weights back out of one."""

from __future__ import annotations

import io
import json
import warnings

import numpy as np
import onnx
import torch

from soundbearing.aliases import PathLike
from soundbearing.errors import InputError
from soundbearing.estimators import model_file
from soundbearing.estimators.model_file import ModelFile, read_model
from soundbearing.outputs import replacing
from soundbearing.training.recipe import Export

OPSET = 17
TOLERANCE = 1e-3  # between torch and ONNX Runtime, as a share of an output's largest value


def write_model(path: PathLike, recipe: str, export: Export) -> None:
    """Write a model file. It replaces `path` only once it is seen to answer as the torch module does."""
    export.module.cpu().eval()
    graph = _trace(export)
    onnx.helper.set_model_props(
        graph,
        {
            model_file.VERSION_KEY: str(model_file.FORMAT_VERSION),
            model_file.RECIPE_KEY: recipe,
            model_file.SETTINGS_KEY: json.dumps(export.settings),
            model_file.CHECKSUM_KEY: model_file.BLANK_CHECKSUM,
        },
    )
    data = graph.SerializeToString()
    with replacing(path) as scratch:
        scratch.write_bytes(
            data.replace(model_file.BLANK_CHECKSUM.encode(), model_file.checksum(data).encode(), 1)
        )
        model = read_model(scratch)
        for inputs in [export.inputs, *export.other_inputs]:
            _check_against_torch(model, export, inputs)


def load_weights(module: torch.nn.Module, path: PathLike, recipe: str) -> None:
    """Set the weights of `module`, an `Export.module`, to those in a model file that `recipe` wrote."""
    if (found := read_model(path).recipe) != recipe:
        raise InputError(f"{path} is a {found} model. To start from it, train {found}, not {recipe}.")
    graph = onnx.load(path, format="protobuf", load_external_data=False).graph
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:  # equal weights are stored once
        if node.op_type == "Identity" and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
    weights = module.state_dict()
    shared = {name: torch.tensor(stored[name]) for name in weights if name in stored}
    missing = any(name not in shared for name, _ in module.named_parameters())
    if missing or any(value.shape != weights[name].shape for name, value in shared.items()):
        raise InputError(f"The network in {path} has another shape. Use its array and classes, or no --init.")
    module.load_state_dict(shared, strict=False)


def _trace(export: Export) -> onnx.ModelProto:
    buffer = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # the check against torch finds what tracing warns of
        torch.onnx.export(
            export.module,
            tuple(export.inputs.values()),
            buffer,
            input_names=list(export.inputs),
            output_names=export.outputs,
            dynamic_axes=export.dynamic_axes,
            opset_version=OPSET,
            dynamo=False,
            # Unfolded weights keep their names for `load_weights`. ONNX Runtime folds them as it loads.
            do_constant_folding=False,
            training=torch.onnx.TrainingMode.PRESERVE,
        )
    return onnx.load_from_string(buffer.getvalue())


def _check_against_torch(model: ModelFile, export: Export, inputs: dict[str, torch.Tensor]) -> None:
    with torch.no_grad():
        expected = export.module(*inputs.values())
    expected = [expected] if isinstance(expected, torch.Tensor) else expected
    actual = model.run(**{name: value.numpy() for name, value in inputs.items()})
    for name, ours, theirs in zip(export.outputs, actual, expected, strict=True):
        wanted = theirs.numpy()
        margin = TOLERANCE * np.abs(wanted).max() + 1e-6
        if ours.shape != wanted.shape or not np.all(np.abs(ours - wanted) <= margin):
            raise RuntimeError(f"The exported network's output {name!r} differs from torch's.")
