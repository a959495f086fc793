"""`soundbearing check`."""

from pathlib import Path
from typing import Annotated

import typer

from soundbearing.cli import options
from soundbearing.errors import unknown_name

FORMATS = ("text", "json")


def check(
    audio: Annotated[
        list[Path], typer.Argument(metavar="AUDIO", help="Files or folders, all from one array.")
    ],
    array: options.Array,
    mono_files: options.MonoFiles = False,
    channels: options.Channels = None,
    unit: options.Unit = None,
    sound_speed: options.SoundSpeed = options.SOUND_SPEED,
    format: Annotated[str, typer.Option("--format", "-f", metavar="FORMAT", help="text or json.")] = "text",
    plot: options.Plot = None,
) -> None:
    """Find faulty channels, a wrong channel order or a wrong size.

    Give it a few seconds of claps or speech from several sides. It exits with 1 if it finds a fault, and
    says what the recordings cannot tell.
    """
    import json

    from soundbearing.cli.console import progress
    from soundbearing.diagnostics import checking
    from soundbearing.report.pictures import check_picture
    from soundbearing.report.text import printable_lines

    if format.lower() not in FORMATS:
        raise unknown_name("format", format, FORMATS)
    if plot:
        check_picture(plot, [*audio, array])
    microphones = options.load_array(array, channels=channels, unit=unit)
    with progress("Checking", len(checking.recordings_in(audio, mono_files))) as advance:
        report = checking.check(
            audio, microphones, mono_files=mono_files, sound_speed=sound_speed, advance=advance
        )
    if format.lower() == "json":
        print(json.dumps(report.to_dict(), indent=2))
    else:
        print(printable_lines(str(report)))
    if plot:
        from soundbearing.diagnostics.picture import plot_check

        plot_check(report, plot)
    raise typer.Exit(0 if report.ok else 1)
