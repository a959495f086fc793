"""What the training loop needs to know of a model, and where each recipe is found."""

from __future__ import annotations

import importlib
import importlib.util
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from soundbearing.errors import missing_extra, unknown_name

if TYPE_CHECKING:
    import numpy as np
    import torch

    from soundbearing.geometry.array import MicArray

# Each module has `make_recipe(request: Request) -> Recipe`.
RECIPES = {
    "vmb": "soundbearing.training.papers.recipes",
    "bb-rad": "soundbearing.training.papers.recipes",
    "bb-ri": "soundbearing.training.papers.recipes",
    "vmb-plus": "soundbearing.training.papers.recipes",
    "subband-cnn": "soundbearing.training.papers.recipes",
    "srp-dnn": "soundbearing.training.papers.recipes",
    "neural": "soundbearing.training.neural.recipe",
}


@dataclass(frozen=True)
class Request:
    """What the user asked to train. A recipe refuses what it lacks or cannot use."""

    recipe: str
    array: MicArray | None = None
    speech: Path | None = None
    sounds: Path | None = None
    data: Path | None = None
    init: Path | None = None
    classes: int | None = None
    t60: tuple[float, float] | None = None
    snr: tuple[float, float] | None = None
    seed: int = 0
    minutes: float | None = None  # for a recipe that sizes its data to the time


@dataclass(frozen=True)
class Export:
    """How a network becomes a model file.

    Attributes:
        module: called with the inputs in order; returns one tensor, or a tuple of them.
        inputs: an example of each input, by name.
        outputs: the name of each output.
        dynamic_axes: for each input or output, the axes whose length may vary, as {axis: name}.
        settings: stored as JSON, and read back as `ModelFile.settings`.
        other_inputs: examples with other lengths, on which the file is also checked against torch.
    """

    module: torch.nn.Module
    inputs: dict[str, torch.Tensor]
    outputs: list[str]
    dynamic_axes: dict[str, dict[int, str]]
    settings: dict[str, Any]
    other_inputs: list[dict[str, torch.Tensor]] = field(default_factory=list)


class Recipe(Protocol):
    """A network, its data and the way that it learns. The loop sets the network's device and mode."""

    name: str
    network: torch.nn.Module
    steps: int  # of a full run
    validations: int  # in a run, evenly spread
    patience: int | None  # validations with no gain before stopping at the best weights; None keeps the last
    max_gradient_norm: float | None

    def optimizer(self) -> torch.optim.Optimizer:
        """A fresh optimizer of `network`. A group's "rate_multiple", if any, scales its learning rate."""

    def learning_rate(self, progress: float) -> float:
        """The rate at this share of the run, from 0 to 1."""

    def batch(self, rng: np.random.Generator) -> Any:
        """A batch drawn with `rng`, which depends only on the seed, the step and the process.

        Arrays in it, also within tuples, lists and dicts, reach `loss` as tensors on the network's device.
        """

    def loss(self, batch: Any) -> torch.Tensor:
        """The number to minimize."""

    def validate(self) -> dict[str, float]:
        """Figures on held-out data. "loss" ranks the weights, and all are shown."""

    def export(self) -> Export:
        """The model file's contents, for the network as it is now."""


def require_torch() -> None:
    """Refuse, with the command that installs them, if the training libraries are missing."""
    for library in ("torch", "onnx"):
        if importlib.util.find_spec(library) is None:
            raise missing_extra("Training", library, "train")


def build_recipe(request: Request) -> Recipe:
    """The recipe that was asked for, with its starting weights seeded."""
    if request.recipe not in RECIPES:
        raise unknown_name("recipe", request.recipe, RECIPES)
    require_torch()
    import torch

    torch.manual_seed(request.seed)
    return importlib.import_module(RECIPES[request.recipe]).make_recipe(request)
