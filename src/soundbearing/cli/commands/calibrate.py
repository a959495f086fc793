"""`soundbearing calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from soundbearing.cli import options


def calibrate(
    dataset: Annotated[
        Path, typer.Argument(metavar="DATASET", help="A folder with array.json, labels.csv and audio.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="ARRAY.json", help="The array file to write.")
    ],
    array: Annotated[
        str | None,
        typer.Option(
            "--array", "-a", metavar="ARRAY", help="Start from this array instead of the folder's array.json."
        ),
    ] = None,
    channels: options.Channels = None,
    unit: options.Unit = None,
    sound_speed: options.SoundSpeed = options.SOUND_SPEED,
) -> None:
    """Fit an array to recordings at known directions.

    Finds the channel order, mirror image, rotation, scale and positions. labels.csv has the columns file
    and azimuth_deg. Two directions about 90 degrees apart are enough; four or more, all round, are better.
    """
    from soundbearing.cli.console import progress
    from soundbearing.datasets import ARRAY_FILE, Dataset
    from soundbearing.diagnostics import calibration
    from soundbearing.errors import InputError
    from soundbearing.outputs import check_output
    from soundbearing.report.text import printable_lines

    if output.suffix.lower() != ".json":
        raise InputError(
            f"The fitted array is written as JSON. Name it {output.stem or 'array'}.json, not {output}."
        )
    start = None
    if array or channels or unit:
        start = options.load_array(array or dataset / ARRAY_FILE, channels=channels, unit=unit)
    recordings = Dataset.load(dataset, start)
    check_output(output, [*recordings.files, array])
    with progress("Measuring", len(recordings)) as advance:
        result = calibration.calibrate(recordings, sound_speed=sound_speed, advance=advance)
    result.array.save(output)
    print(printable_lines(f"{result}\nWrote {output}. Pass it as --array."))
