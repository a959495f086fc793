"""`soundbearing train`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from soundbearing.cli import options
from soundbearing.errors import InputError

Range = tuple[float, float] | None


def train(
    recipe: Annotated[
        str, Argument(metavar="RECIPE", help="vmb, bb-rad, bb-ri, vmb-plus, subband-cnn, srp-dnn or neural.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL.onnx", help="The model to write.")],
    array: Annotated[
        str | None,
        Option("--array", "-a", metavar="ARRAY", help="The array to simulate, or that recorded --data."),
    ] = None,
    speech: Annotated[Path | None, Option(metavar="DIR", help="Clean speech to simulate with.")] = None,
    data: Annotated[Path | None, Option(metavar="DATASET", help="Labelled recordings to learn from.")] = None,
    sounds: Annotated[
        Path | None, Option(metavar="DIR", help="Sounds other than speech, for neural.")
    ] = None,
    init: Annotated[Path | None, Option(metavar="MODEL", help="Start from this model's weights.")] = None,
    minutes: Annotated[float | None, Option(metavar="N", help="Finish within this time.")] = None,
    steps: Annotated[
        int | None, Option(metavar="N", help="Batches to train on. Default: the recipe's.")
    ] = None,
    classes: Annotated[
        int | None, Option(metavar="N", help="Directions to tell apart. Default: the paper's.")
    ] = None,
    t60: Annotated[
        Range, Option(metavar="LOW HIGH", help="Simulated reverberation times, seconds; 0 0 is none.")
    ] = None,
    snr: Annotated[Range, Option(metavar="LOW HIGH", help="Simulated signal-to-noise ratios, dB.")] = None,
    channels: options.Channels = None,
    unit: options.Unit = None,
    seed: Annotated[int, Option(metavar="N", help="Seeds the weights and the data.")] = 0,
    device: Annotated[str, Option(metavar="NAME", help="auto, cpu or cuda.")] = "auto",
) -> None:
    """Train a network and write it as one ONNX file.

    Run it with `locate --model`. If training is stopped, the same command goes on from where it was.
    """
    from soundbearing.cli.console import say
    from soundbearing.training.job import described, train_model
    from soundbearing.training.recipe import Request

    if array is None and (channels or unit):
        raise InputError("--channels and --unit describe an --array. Give it too, or leave them out.")
    request = Request(
        recipe,
        array=None if array is None else options.load_array(array, channels=channels, unit=unit),
        speech=speech,
        sounds=sounds,
        data=data,
        init=init,
        classes=classes,
        t60=t60,
        snr=snr,
        seed=seed,
        minutes=minutes,
    )
    figures = train_model(request, output, steps=steps, device=device)
    if os.environ.get("RANK", "0") == "0":
        say(f"Wrote {output}. Validation: {described(figures)}.")
