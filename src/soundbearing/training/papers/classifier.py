"""The recipe that both papers follow: a network that names the direction of each frame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from soundbearing.aliases import Floats, Ints
from soundbearing.audio.stft import Framing
from soundbearing.estimators import front_ends
from soundbearing.estimators.front_ends import PHASE_FRAMING, SUBBAND_FRAMING, SUBBANDS, build_front_end
from soundbearing.training.loop import on_device
from soundbearing.training.papers import networks
from soundbearing.training.papers.arc import Arc
from soundbearing.training.papers.frames import NO_SOURCE, Frames, FrameSource
from soundbearing.training.recipe import Export

SPECTRUM_NETWORKS: dict[str, Callable[[Floats, int, int], networks.SpectrumNetwork]] = {
    "vmb": networks.PhaseNetwork,
    "bb-rad": networks.RadianNetwork,
    "bb-ri": networks.ComplexNetwork,
    "vmb-plus": networks.RelativePhaseNetwork,
}
VALIDATION_FRAMES = 1024
CHUNK = 256  # frames scored at once
SMALL_RADIUS = 0.25  # metres; sources stand further off in proportion from a larger array


def framing_of(recipe: str) -> Framing:
    return PHASE_FRAMING if recipe in SPECTRUM_NETWORKS else SUBBAND_FRAMING


def distance_scale(positions: Floats) -> float:
    """What the papers' source distances are multiplied by, for these (mics, 3) centred positions."""
    return max(1.0, float(np.linalg.norm(positions, axis=1).max()) / SMALL_RADIUS)


@dataclass(eq=False)
class Classifier:
    """All of a `Recipe` but its network, front end and optimizer."""

    name: str
    positions: Floats
    arc: Arc
    training: FrameSource
    validation: FrameSource
    steps: int
    batch_size: int
    network: nn.Module
    front_end_settings: dict[str, Any]
    validations: int = 10
    patience: int | None = 4
    max_gradient_norm: float | None = None

    @cached_property
    def front_end(self) -> front_ends.FrontEnd:
        return build_front_end(self.front_end_settings, self.positions, framing_of(self.name))

    def batch(self, rng: np.random.Generator) -> tuple[Floats, Ints]:
        spectra, classes = self.training.draw(rng, self.batch_size)
        return self.front_end(spectra), classes

    def loss(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        return cross_entropy(self.network(batch[0]), batch[1])

    def validate(self) -> dict[str, float]:
        spectra, classes = self._validation_frames
        scores = self.scores(spectra)
        return {
            "loss": cross_entropy(torch.from_numpy(scores), torch.from_numpy(classes)).item(),
            "accuracy": float(np.mean(scores.argmax(axis=1) == classes)),
        }

    @torch.no_grad()
    def scores(self, spectra: Floats) -> Floats:
        """(frames, classes) of (frames, mics, bins) spectra."""
        device = next(self.network.parameters()).device
        chunks = (self.front_end(spectra[start : start + CHUNK]) for start in range(0, len(spectra), CHUNK))
        return torch.cat([self.network(on_device(chunk, device)) for chunk in chunks]).cpu().numpy()

    def export(self) -> Export:
        spectra = self._validation_frames.spectra
        example, other = ({"features": torch.from_numpy(self.front_end(spectra[:size]))} for size in (2, 9))
        settings = {
            "positions": self.positions.tolist(),
            "directions": self.arc.directions.tolist(),
            "framing": asdict(framing_of(self.name)),
            "front_end": self.front_end_settings,
        }
        axes = {"features": {0: "frames"}, "probabilities": {0: "frames"}}
        module = nn.Sequential(self.network, nn.Softmax(dim=1))
        return Export(module, example, ["probabilities"], axes, settings, [other])

    @cached_property
    def _validation_frames(self) -> Frames:
        return self.validation.draw(np.random.default_rng(0), VALIDATION_FRAMES)


class PublishedSpectrumClassifier(Classifier):
    """The first paper's networks, trained as it says: plain Adam."""

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.network.parameters(), fused=True)

    def learning_rate(self, progress: float) -> float:
        return 1e-3


class SpectrumClassifier(Classifier):
    """The same networks, trained in minutes: Adam with a falling rate, and first weights that stay sparse."""

    OUTPUT_RATE = 20.0  # as a multiple of the first layer's
    SHRINKAGE = 0.15  # each step moves every first weight toward zero by this times the rate

    def optimizer(self) -> torch.optim.Optimizer:
        first, *others = self.network.parameters()
        groups = [{"params": [first]}, {"params": others, "rate_multiple": self.OUTPUT_RATE}]
        adam = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)

        def shrink(*_: object) -> None:
            first.data.copy_(
                nn.functional.softshrink(first.data, self.SHRINKAGE * adam.param_groups[0]["lr"])
            )

        adam.register_step_post_hook(shrink)
        return adam

    def learning_rate(self, progress: float) -> float:
        return 1e-3 * min(0.1 + 50 * progress, 1 - progress)


class SteeredPowerClassifier(Classifier):
    """The second paper's networks. A run is three stages, as its 18 epochs with a cut every 6 would be."""

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.network.parameters(), momentum=0.9, weight_decay=1e-4, fused=True)

    def learning_rate(self, progress: float) -> float:
        return 0.01 * 0.2 ** int(3 * progress)


def build_classifier(
    name: str,
    positions: Floats,
    arc: Arc,
    data: tuple[FrameSource, FrameSource],
    steps: int,
    *,
    as_published: bool = False,
) -> SpectrumClassifier | PublishedSpectrumClassifier | SteeredPowerClassifier:
    """A paper's recipe on training and validation `data`.

    Args:
        as_published: gives the first paper's networks its batch size and plain Adam, for its amount of data.
    """
    shared = (name, positions, arc, *data, steps)
    if name in SPECTRUM_NETWORKS:
        network = SPECTRUM_NETWORKS[name](positions, len(PHASE_FRAMING.frequencies), arc.classes)
        if as_published:
            return PublishedSpectrumClassifier(*shared, 8192, network, {"kind": "spectra"}, 100, 10)
        if name != "vmb-plus":
            network.start_narrow(data[0].draw(np.random.default_rng(0), 512).spectra)
        return SpectrumClassifier(*shared, 512, network, {"kind": "spectra"})
    points = Arc(arc.view, front_ends.STEERING_COUNT).directions
    points *= front_ends.STEERING_DISTANCE * distance_scale(positions)
    settings: dict[str, Any] = {"kind": "steered-power", "points": points.tolist(), "bands": None}
    if name == "srp-dnn":
        return SteeredPowerClassifier(*shared, 200, networks.srp_dnn(1, len(points), arc.classes), settings)
    cnn = networks.SubbandCnn(int(SUBBANDS["count"]), len(points), arc.classes)
    return SteeredPowerClassifier(*shared, 200, cnn, settings | {"bands": SUBBANDS})


def cross_entropy(scores: Tensor, classes: Tensor) -> Tensor:
    """Of (frames, classes) scores. For a frame with no source, every class is equally right."""
    surprise = -scores.log_softmax(dim=1)
    of_class = surprise.gather(1, classes.clamp(min=0)[:, None])[:, 0]
    return torch.where(classes == NO_SOURCE, surprise.mean(dim=1), of_class).mean()
