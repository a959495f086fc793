"""The `neural` recipe: the any-array model, from simulation or fine-tuned on a dataset."""

from itertools import cycle, islice
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from soundbearing.aliases import Floats
from soundbearing.datasets import Dataset
from soundbearing.errors import InputError
from soundbearing.estimators.neural.estimator import WEIGHTS
from soundbearing.estimators.neural.front_end import FrontEnd
from soundbearing.estimators.neural.layout import FRAMING
from soundbearing.simulation.sounds import SoundPool
from soundbearing.training.export import load_weights
from soundbearing.training.loop import on_device
from soundbearing.training.neural.clips import LONG, SHORT, TICK_S, Clip, Simulator
from soundbearing.training.neural.losses import Truth, map_losses, truth_of
from soundbearing.training.neural.network import INPUTS, AnyArrayNetwork, fresh_state
from soundbearing.training.neural.optimizer import OrthogonalAdam
from soundbearing.training.neural.recorded import Recordings
from soundbearing.training.neural.sources import Sounds
from soundbearing.training.recipe import Export, Request

CLIPS = {SHORT: 10, LONG: 4}  # in a batch
LONG_SHARE = 0.25  # of batches
ARRAYS, VENUES_EACH = 450, 4
VALIDATION_CLIPS = 160
WARM_UP, COOL_DOWN = 0.01, 0.85  # shares of a run
MAP_LOSS_WEIGHTS = {"shape": 1.0, "position": 5.0, "calibration": 0.25}
SHARES_WEIGHT = 2.0


class Clips(Protocol):
    def clip(self, rng: np.random.Generator, ticks: int) -> Clip: ...


class Lesson(NamedTuple):
    """One clip as the network takes it."""

    inputs: dict[str, Floats]
    truth: Truth
    shares: Floats | None


class NeuralRecipe:
    name = "neural"
    steps = 12_000
    validations = 12
    patience: int | None = None
    max_gradient_norm: float | None = 2.0
    peak_rate = 5e-3

    def __init__(self, training: list[Clips], validation: Clips) -> None:
        self.network = AnyArrayNetwork()
        self._training, self._validation = training, validation

    def optimizer(self) -> torch.optim.Optimizer:
        return OrthogonalAdam(self.network.parameters())

    def learning_rate(self, progress: float) -> float:
        return self.peak_rate * min(0.1 + progress / WARM_UP, 1, 0.02 + (1 - progress) / COOL_DOWN)

    def batch(self, rng: np.random.Generator) -> list[Lesson]:
        ticks = LONG if rng.random() < LONG_SHARE else SHORT
        turns = islice(cycle(self._training), CLIPS[ticks])
        return [lesson_of(clips.clip(rng, ticks)) for clips in turns]

    def loss(self, batch: list[Lesson]) -> Tensor:
        return self._figures(batch)["loss"] / len(batch)

    def validate(self) -> dict[str, float]:
        rng, device = np.random.default_rng(0), self.network.reader.bands.device
        clips = (self._validation.clip(rng, SHORT) for _ in range(VALIDATION_CLIPS))
        rows = [self._figures([on_device(lesson_of(clip), device)]) for clip in clips]
        total = {name: torch.stack([row[name] for row in rows]).mean(0) for name in rows[0]}
        scores = (total["right"] / total["listed"].clamp(min=1e-9)).tolist()
        names = ["F1 now", "F1 recent", "F1 speech now", "F1 speech recent"]
        return {"loss": total["loss"].item(), **dict(zip(names, scores, strict=False))}

    def export(self) -> Export:
        examples = []
        for seed, ticks, frames in [(0, 3, 8), (1, 2, 5), (2, 1, 8)]:
            clip = self._validation.clip(np.random.default_rng(seed), SHORT)
            inputs = FrontEnd(clip.layout).inputs(clip.spectra[:ticks, :frames], TICK_S)
            state = {name: value + 0.1 for name, value in fresh_state(len(clip.layout.grid)).items()}
            examples.append({name: torch.as_tensor(inputs[name]) for name in INPUTS} | state)
        axes: dict[str, dict[int, str]] = {
            "features": {1: "all_frames"},
            "votes": {0: "ticks", 2: "frames", 3: "padded_points"},
            "agreement": {1: "ticks", 2: "padded_points"},
            "point_traits": {1: "points"},
            "spreads": {1: "points", 2: "points"},
            "logits": {1: "ticks", 2: "points"},
            **{name: {3: "points"} for name in ("pooled", "kept", "next_pooled", "next_kept")},
        }
        outputs = ["logits", *(f"next_{name}" for name in fresh_state(1))]
        return Export(self.network, examples[0], outputs, axes, {"framing": vars(FRAMING)}, examples[1:])

    def _figures(self, batch: list[Lesson]) -> dict[str, Any]:
        """Sums over the batch."""
        weigher = self.network.weigher
        features = torch.stack([lesson.inputs["features"] for lesson in batch])
        summaries = weigher.listen(features, fresh_state(1, len(batch))["listener"].to(features.device))[0]
        rows = []
        for (inputs, truth, shares), heard in zip(batch, summaries, strict=True):
            state = on_device(fresh_state(truth.bumps.shape[2]), features.device)
            weights = weigher(
                inputs["features"][None], heard[None], inputs["bin_traits"][None], state["past"]
            )[0]
            weights = weights[0].contiguous()
            row = map_losses(self.network.reader(weights.sigmoid(), heard, inputs, state)[0], truth)
            row["loss"] = sum(weight * row[name] for name, weight in MAP_LOSS_WEIGHTS.items())
            if shares is not None:
                row["loss"] = row["loss"] + SHARES_WEIGHT * cross_entropy(weights[:2], shares)
            rows.append(row)
        return {name: sum(row[name] for row in rows) for name in rows[0]}


class FineTuning(NeuralRecipe):
    """A short, gentle run that keeps the weights that did best on held-out recordings."""

    steps = 600
    patience = 4
    peak_rate = 7e-4


def lesson_of(clip: Clip) -> Lesson:
    return Lesson(FrontEnd(clip.layout).inputs(clip.spectra, TICK_S), truth_of(clip), clip.shares)


def make_recipe(request: Request) -> NeuralRecipe:
    if request.classes or request.t60 or request.snr or (request.array and not request.data):
        raise InputError(
            "The neural model learns all arrays, rooms and noise levels at once. "
            "Leave out --array, --classes, --t60 and --snr; to suit it to one array, give --data."
        )
    torch.set_flush_denormal(True)
    names = list(SoundPool(request.speech).groups) if request.speech else []
    speech, held_speech = (
        SoundPool(request.speech, groups=groups) if request.speech else None for groups in _split(names, 20)
    )
    sounds = SoundPool(request.sounds) if request.sounds else None
    simulated = Simulator(Sounds(speech, sounds), request.seed + 1, ARRAYS, VENUES_EACH)
    if request.data is None:
        held = Simulator(Sounds(held_speech, sounds), 0, VALIDATION_CLIPS // 2, 1)
        return NeuralRecipe([simulated], held)
    dataset = Dataset.load(request.data, request.array)
    recorded, held_out = (Recordings(dataset, part) for part in _split(list(dataset), 5))
    # Simulated clips keep it from forgetting other arrays, but would mislead it without real speech
    recipe = FineTuning([recorded, simulated] if speech else [recorded], held_out)
    if request.init is None:
        load_weights(recipe.network, WEIGHTS, recipe.name)
    return recipe


def _split(items: list[Any], one_in: int) -> tuple[list[Any], list[Any]]:
    """Items to learn from, and others to validate on. A single item does both."""
    held = items[min(one_in // 2, len(items) - 1) :: one_in]
    return [item for item in items if item not in held] or held, held
