"""One training job, from a request to a model file."""

from __future__ import annotations

import json
import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from soundbearing.aliases import PathLike
from soundbearing.errors import InputError
from soundbearing.outputs import check_output
from soundbearing.report.text import plain_console
from soundbearing.training.recipe import Request, build_recipe, require_torch

if TYPE_CHECKING:
    from soundbearing.training.checkpoints import Run
    from soundbearing.training.loop import Watcher

FINISHING_S = 3.0  # kept back from --minutes for the last validation and the export
LEAST_TRAINING_SHARE = 0.25  # of --minutes, however long the data took to prepare


def train_model(
    request: Request, output: PathLike, *, steps: int | None = None, device: str = "auto", quiet: bool = False
) -> dict[str, float]:
    """Train a recipe and write its model file. Returns the model's validation figures.

    Progress is saved in `OUTPUT.checkpoint` until the model is written; the same request goes on from there.
    `request.minutes` covers preparing the data too.
    """
    started = time.monotonic()
    output = check_output(output, [request.init])
    if output.suffix.lower() != ".onnx":  # so that it cannot be one of the files that are learned from
        raise InputError(f"A model's name ends in .onnx, and {output.name} does not. Choose another -o.")
    if request.minutes is not None and not 0 < request.minutes < math.inf:
        raise InputError(f"--minutes must be above 0, not {request.minutes:g}.")
    if (steps is not None and steps < 1) or request.seed < 0:
        raise InputError("--steps must be 1 or more, and --seed 0 or more.")
    require_torch()
    from soundbearing.training.checkpoints import Checkpoint
    from soundbearing.training.export import load_weights, write_model
    from soundbearing.training.loop import Budget, fit
    from soundbearing.training.processes import joined_processes, keep_freed_memory

    keep_freed_memory()
    checkpoint = Checkpoint(output.with_name(f"{output.name}.checkpoint"), _identity(request))
    with joined_processes(device) as processes:
        recipe = build_recipe(request)
        if request.init:
            load_weights(recipe.export().module, request.init, recipe.name)
        seconds = math.inf
        if request.minutes:
            left = 60 * request.minutes - (time.monotonic() - started) - FINISHING_S
            seconds = processes.leaders(max(left, LEAST_TRAINING_SHARE * 60 * request.minutes))
        with shown_progress(recipe.name, quiet=quiet or not processes.leads) as watcher:
            run = fit(
                recipe,
                Budget(steps, seconds),
                seed=request.seed,
                checkpoint=checkpoint,
                processes=processes,
                watcher=watcher,
            )
        if processes.leads:
            recipe.network.cpu()
            write_model(output, recipe.name, recipe.export())
            checkpoint.path.unlink()
    return run.figures


@contextmanager
def shown_progress(title: str, *, quiet: bool = False) -> Iterator[Watcher]:
    """A watcher that draws a bar on standard error, and prints a line for each validation."""
    from rich.progress import Progress

    console = plain_console(sys.stderr)
    console.quiet = quiet
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=1)

        def watch(run: Run, progress: float, loss: float) -> None:
            bar.update(task, completed=progress, description=f"{title}, loss {loss:.3f}")
            if run.validations and run.validations[-1]["step"] == run.step:
                console.print(
                    f"{title} {progress:4.0%}, step {run.step}, {run.seconds:.0f} s: "
                    f"training loss {loss:.4g}; validation {described(run.validations[-1])}"
                )

        yield watch


def described(figures: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in figures.items() if name != "step")


def _identity(request: Request) -> str:
    """What must stay the same for a run to go on. Its length may change."""
    fields = vars(request) | {"minutes": None, "array": request.array and request.array.to_dict()}
    return json.dumps(fields, default=lambda path: str(Path(path).resolve()))
