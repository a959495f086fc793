"""The `neural` recipe: the any-array model, from simulation or fine-tuned on a dataset."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from soundbearing.aliases import Floats
from soundbearing.errors import InputError
from soundbearing.estimators.neural.front_end import FrontEnd
from soundbearing.estimators.neural.layout import FRAMING
from soundbearing.simulation.sounds import SoundPool
from soundbearing.training.loop import on_device
from soundbearing.training.neural.clips import LONG, SHORT, TICK_S, Clip, Simulator
from soundbearing.training.neural.losses import Truth, map_losses, truth_of
from soundbearing.training.neural.network import INPUTS, AnyArrayNetwork, fresh_state
from soundbearing.training.neural.optimizer import OrthogonalAdam
from soundbearing.training.neural.sources import Sounds
from soundbearing.training.recipe import Export, Request

CLIPS = {SHORT: 10, LONG: 4}  # in a batch
LONG_SHARE = 0.25  # of batches
ARRAYS, VENUES_EACH = 450, 4
VALIDATION_CLIPS = 160
PEAK_RATE, WARM_UP, COOL_DOWN = 7e-3, 0.01, 0.6
SHARES_WEIGHT, CALIBRATION_WEIGHT = 2.0, 0.1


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

    def __init__(self, training: Simulator, validation: Simulator) -> None:
        self.network = AnyArrayNetwork()
        self._training, self._validation = training, validation

    def optimizer(self) -> torch.optim.Optimizer:
        return OrthogonalAdam(self.network.parameters())

    def learning_rate(self, progress: float) -> float:
        return PEAK_RATE * min(0.1 + progress / WARM_UP, 1, 0.02 + (1 - progress) / COOL_DOWN)

    def batch(self, rng: np.random.Generator) -> list[Lesson]:
        ticks = LONG if rng.random() < LONG_SHARE else SHORT
        return [lesson_of(self._training.clip(rng, ticks)) for _ in range(CLIPS[ticks])]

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
            row["loss"] = row["shape"] + CALIBRATION_WEIGHT * row["calibration"]
            if shares is not None:
                row["loss"] = row["loss"] + SHARES_WEIGHT * cross_entropy(weights[:2], shares)
            rows.append(row)
        return {name: sum(row[name] for row in rows) for name in rows[0]}


def lesson_of(clip: Clip) -> Lesson:
    return Lesson(FrontEnd(clip.layout).inputs(clip.spectra, TICK_S), truth_of(clip), clip.shares)


def make_recipe(request: Request) -> NeuralRecipe:
    if request.array or request.classes or request.t60 or request.snr:
        raise InputError(
            "The neural model learns all arrays, rooms and noise levels at once. "
            "Leave out --array, --classes, --t60 and --snr; to suit it to one array, give --data."
        )
    torch.set_flush_denormal(True)
    speech, held_speech = _split(request.speech)
    sounds = SoundPool(request.sounds) if request.sounds else None
    return NeuralRecipe(
        Simulator(Sounds(speech, sounds), request.seed + 1, ARRAYS, VENUES_EACH),
        Simulator(Sounds(held_speech, sounds), 0, VALIDATION_CLIPS // 2, 1),
    )


def _split(folder: Any) -> tuple[SoundPool | None, SoundPool | None]:
    """The speakers to learn from, and one in twenty to validate on."""
    if folder is None:
        return None, None
    names = list(SoundPool(folder).groups)
    held = names[10::20]
    kept = [name for name in names if name not in held]
    return SoundPool(folder, groups=kept), SoundPool(folder, groups=held or kept)
