"""The training loop of every recipe."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from soundbearing.errors import InputError
from soundbearing.training.checkpoints import Checkpoint, Run
from soundbearing.training.processes import Processes
from soundbearing.training.recipe import Recipe

Watcher = Callable[[Run, float, float], None]  # called after each step with the run, its progress and loss


@dataclass(frozen=True)
class Budget:
    """A run ends after `steps` (by default the recipe's) or `seconds`, whichever comes first."""

    steps: int | None = None
    seconds: float = math.inf


def fit(
    recipe: Recipe,
    budget: Budget | None = None,
    *,
    seed: int = 0,
    checkpoint: Checkpoint | None = None,
    processes: Processes | None = None,
    watcher: Watcher | None = None,
) -> Run:
    """Train `recipe.network`, going on from `checkpoint` if it exists.

    The learning rate follows the share of the budget that is spent, so a short run is a whole schedule.
    A run that is bounded by steps gives the same weights however often it is killed and resumed.
    The network is left in evaluation mode.
    """
    budget = budget or Budget()
    processes = processes or Processes(torch.device("cpu"))
    network = recipe.network.to(processes.device)
    optimizer = recipe.optimizer()
    run = checkpoint.restore(network, optimizer) if checkpoint else Run()
    started, saved_s = time.monotonic() - run.seconds, run.seconds

    def spent_share() -> float:
        return min(1.0, max(run.step / (budget.steps or recipe.steps), run.seconds / budget.seconds))

    while (progress := spent_share()) < 1 and not _stalled(recipe, run):
        for group in optimizer.param_groups:
            group["lr"] = recipe.learning_rate(progress) * group.get("rate_multiple", 1)
        loss = _take_step(
            recipe, optimizer, np.random.default_rng([seed, run.step, processes.rank]), processes
        )
        run.step += 1
        run.seconds = processes.leaders(time.monotonic() - started)
        if int(spent_share() * recipe.validations) > int(progress * recipe.validations):
            _validate(recipe, run, processes)
        if checkpoint and processes.leads and run.seconds - saved_s >= checkpoint.every_s:
            checkpoint.save(run, network, optimizer)
            saved_s = run.seconds
        if watcher and processes.leads:
            watcher(run, spent_share(), loss)

    if not run.validations or run.validations[-1]["step"] != run.step:
        _validate(recipe, run, processes)
    if checkpoint and processes.leads:
        checkpoint.save(run, network, optimizer)
    if run.best_weights:
        network.load_state_dict(run.best_weights)
    network.eval()
    return run


def on_device(batch: Any, device: torch.device) -> Any:
    """`batch` with its arrays, at any depth of tuples, lists and dicts, as tensors on `device`."""
    if isinstance(batch, np.ndarray | torch.Tensor):
        return torch.as_tensor(batch, device=device)
    if isinstance(batch, dict):
        return {key: on_device(value, device) for key, value in batch.items()}
    if isinstance(batch, tuple | list):
        parts = [on_device(part, device) for part in batch]
        return type(batch)(*parts) if hasattr(batch, "_fields") else type(batch)(parts)
    return batch


def _stalled(recipe: Recipe, run: Run) -> bool:
    return recipe.patience is not None and run.validations_since_best >= recipe.patience


def _take_step(
    recipe: Recipe, optimizer: torch.optim.Optimizer, rng: np.random.Generator, processes: Processes
) -> float:
    dropout = torch.default_generator
    if processes.device.type == "cuda":
        dropout = torch.cuda.default_generators[processes.device.index]
    dropout.manual_seed(int(rng.integers(2**63)))
    recipe.network.train()
    optimizer.zero_grad()
    loss = recipe.loss(on_device(recipe.batch(rng), processes.device))
    loss.backward()
    processes.average_gradients(recipe.network)
    if recipe.max_gradient_norm is not None:
        norm = torch.nn.utils.clip_grad_norm_(recipe.network.parameters(), recipe.max_gradient_norm)
        if not norm.isfinite():  # one bad batch must not ruin the weights
            return loss.item()
    optimizer.step()
    return loss.item()


def _validate(recipe: Recipe, run: Run, processes: Processes) -> None:
    recipe.network.eval()
    with torch.no_grad():
        figures = {name: float(value) for name, value in recipe.validate().items()}
    figures["loss"] = processes.leaders(figures["loss"])
    if not math.isfinite(figures["loss"]):
        raise InputError(
            f"Training diverged at step {run.step}: the validation loss is {figures['loss']}. "
            "Check the audio for broken samples, or try another --seed."
        )
    run.validations.append(figures | {"step": run.step})
    if recipe.patience is not None and run.validations_since_best == 0:
        run.best_weights = copy.deepcopy(recipe.network.state_dict())
