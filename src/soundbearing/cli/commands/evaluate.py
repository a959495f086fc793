"""`soundbearing evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from soundbearing.cli import options
from soundbearing.cli.console import progress
from soundbearing.errors import InputError, unknown_name
from soundbearing.outputs import check_output, text_output

FORMATS = ["table", "json", "csv"]


def evaluate(
    dataset: Annotated[
        Path, Argument(metavar="DATASET", help="A folder with array.json, labels.csv and audio.")
    ],
    methods: Annotated[
        list[str] | None,
        Option("--method", metavar="NAME", help="Repeat to compare. With no --method or --model: all."),
    ] = None,
    models: Annotated[
        list[Path] | None, Option("--model", metavar="FILE", help="A model that you trained. Repeatable.")
    ] = None,
    array: Annotated[
        str | None, Option("--array", "-a", metavar="ARRAY", help="In place of the dataset's array.json.")
    ] = None,
    tolerance: Annotated[
        float, Option("--tolerance", metavar="DEGREES", help="The largest error of a hit.")
    ] = 10.0,
    class_width: Annotated[
        float, Option("--class-width", metavar="DEGREES", help="Of the classes of frame accuracy.")
    ] = 5.0,
    full_angle: Annotated[
        bool, Option("--full-angle", help="Errors take in elevation too, where the labels give it.")
    ] = False,
    target: options.Target = "any",
    band: options.Band = None,
    step: options.Step = options.STEP_S,
    sound_speed: options.SoundSpeed = options.SOUND_SPEED,
    channels: options.Channels = None,
    unit: options.Unit = None,
    rotate: options.Rotate = 0.0,
    format: Annotated[
        str | None,
        Option("--format", "-f", metavar="FORMAT", help="table, json or csv. Else -o's extension chooses."),
    ] = None,
    output: options.Output = None,
    plot: Annotated[
        Path | None, Option("--plot", metavar="PICTURE", help="Draw the comparison: .png, .svg or .pdf.")
    ] = None,
    errors: Annotated[
        Path | None, Option("--errors", metavar="CSV", help="List each source's truth, estimate and error.")
    ] = None,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
) -> None:
    """Compare methods and models on a labelled dataset."""
    from soundbearing.datasets import ARRAY_FILE, Dataset
    from soundbearing.evaluation.comparison import evaluate as compare
    from soundbearing.report.pictures import PICTURE_SUFFIXES, check_picture

    suffix = output.suffix.lower() if output else ""
    if suffix in PICTURE_SUFFIXES:
        raise InputError(f"-o takes the tables. For a picture, use --plot {output}.")
    form = format.lower() if format else {".json": "json", ".csv": "csv"}.get(suffix, "table")
    if form not in FORMATS:
        raise unknown_name("format", format, FORMATS)
    spec = array or (dataset / ARRAY_FILE if channels or unit or rotate else None)
    mics = options.load_array(spec, channels=channels, unit=unit, rotate=rotate) if spec else None
    labelled = Dataset.load(dataset, mics)
    inputs = [*labelled.files, *(models or []), array]
    targets = [
        check_output(path, inputs).resolve() for path in (output, plot, errors) if path and str(path) != "-"
    ]
    if len(set(targets)) < len(targets):
        raise InputError("-o, --plot and --errors name the same file. Give each its own.")
    if plot:
        check_picture(plot)

    with progress("Evaluating", len(labelled)) as advance:
        evaluation = compare(
            labelled,
            [name for given in methods or [] for name in given.split(",")],
            models,
            tolerance_deg=tolerance,
            class_deg=class_width,
            full_angle=full_angle,
            jobs=jobs,
            scheduler=scheduler,
            progress=advance,
            target=target,
            band=band,
            step=step,
            sound_speed=sound_speed,
        )
    with text_output(output) as file:
        if form == "json":
            print(json.dumps(evaluation.to_dict(), indent=2), file=file)
        else:
            (evaluation.write_csv if form == "csv" else evaluation.write_table)(file)
    if errors:
        with text_output(errors) as file:
            evaluation.write_errors(file)
    if plot:
        evaluation.plot(plot)
