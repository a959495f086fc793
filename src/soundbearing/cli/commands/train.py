"""`soundbearing train`."""

import os
from pathlib import Path
from typing import Annotated

import typer

Range = tuple[float, float] | None


def train(
    recipe: Annotated[
        str, typer.Argument(help="vmb, bb-rad, bb-ri, vmb-plus, subband-cnn, srp-dnn or neural.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write, MODEL.onnx.")],
    array: Annotated[
        str | None, typer.Option(help="The array to simulate: a preset, shorthand or file.")
    ] = None,
    speech: Annotated[Path | None, typer.Option(help="A folder of clean speech to simulate with.")] = None,
    data: Annotated[Path | None, typer.Option(help="A dataset of labelled recordings to learn from.")] = None,
    sounds: Annotated[Path | None, typer.Option(help="A folder of other sounds, for neural.")] = None,
    init: Annotated[Path | None, typer.Option(help="A model of the same recipe to start from.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Finish within this time.")] = None,
    steps: Annotated[int | None, typer.Option(help="Batches to train on. Default: the recipe's.")] = None,
    classes: Annotated[
        int | None, typer.Option(help="Directions to tell apart. Default: the paper's.")
    ] = None,
    t60: Annotated[
        Range, typer.Option(metavar="LOW HIGH", help="Simulated reverberation times, seconds; 0 0 is none.")
    ] = None,
    snr: Annotated[
        Range, typer.Option(metavar="LOW HIGH", help="Simulated signal-to-noise ratios, dB.")
    ] = None,
    unit: Annotated[str | None, typer.Option(help="Of the array's coordinates: m, cm, mm or in.")] = None,
    seed: Annotated[int, typer.Option(help="Seeds the weights and the data.")] = 0,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
) -> None:
    """Train a network and write it as one ONNX file, for `locate --model`.

    If it is stopped, the same command goes on from where it was.
    """
    from soundbearing.geometry.array import MicArray
    from soundbearing.outputs import check_output
    from soundbearing.training.job import described, train_model
    from soundbearing.training.recipe import Request

    check_output(output, [array])
    request = Request(
        recipe,
        array=MicArray.load(array, unit=unit) if array else None,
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
        typer.echo(f"Wrote {output}. Validation: {described(figures)}.")
