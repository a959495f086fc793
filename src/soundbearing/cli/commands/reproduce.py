"""`soundbearing reproduce`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def reproduce(
    paper: Annotated[str, Argument(metavar="PAPER", help="vmb or subband-cnn.")],
    speech: Annotated[Path, Option(metavar="DIR", help="Clean speech, with a folder for each speaker.")],
    scale: Annotated[
        str, Option(metavar="NAME", help="quick (minutes), standard (half an hour) or paper (needs a GPU).")
    ] = "quick",
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIR", help="For models, tables and plot. Default: PAPER-SCALE."),
    ] = None,
    responses: Annotated[
        Path | None, Option(metavar="DATASET", help="For vmb: measured responses of a room in two settings.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Seeds the weights and the training data.")] = 0,
    device: Annotated[str, Option(metavar="NAME", help="auto, cpu or cuda.")] = "auto",
) -> None:
    """Repeat a paper's experiment; print its figures beside ours.

    If it is stopped, the same command goes on from where it was.
    """
    from soundbearing.cli.console import say
    from soundbearing.training.recipe import require_torch

    require_torch()
    from soundbearing.training.papers import figures
    from soundbearing.training.papers.reproduce import reproduce as run

    folder = output or Path(f"{paper}-{scale}")
    tables = run(paper, speech, folder, scale=scale, responses=responses, seed=seed, device=device)
    print(figures.markdown(tables), end="")
    say(f"The models, tables and plot are in {folder}.")
