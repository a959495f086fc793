"""`soundbearing arrays`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from soundbearing.cli import options
from soundbearing.errors import InputError
from soundbearing.outputs import check_output
from soundbearing.report.text import print_table, printable

if TYPE_CHECKING:
    from soundbearing.geometry.array import MicArray

SHAPES = {"line": "line", "flat": "flat", "solid": "3-D"}


def arrays(
    name: Annotated[
        str | None, Argument(metavar="ARRAY", help="A preset, shorthand or file to show.")
    ] = None,
    plot: options.Plot = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Save it as an array file (.json) or a picture."),
    ] = None,
    channels: options.Channels = None,
    unit: options.Unit = None,
    rotate: options.Rotate = 0.0,
) -> None:
    """List the presets, or show and draw one array."""
    if name is None:
        if plot or output:
            raise InputError(
                "Name the array to save, such as: soundbearing arrays circle:6:0.05 --plot a.png"
            )
        _list_presets()
        return
    array = options.load_array(name, channels=channels, unit=unit, rotate=rotate)
    if output and output.suffix.lower() == ".json":
        array.save(check_output(output, [name]))
        output = None
    for picture in filter(None, [plot, output]):
        from soundbearing.report.array_plot import plot_array
        from soundbearing.report.pictures import check_picture

        check_picture(picture, [name])
        plot_array(array, picture)
    _show(array, rotate)


def _list_presets() -> None:
    from soundbearing.geometry.specs import preset_names

    rows = []
    for name in preset_names():
        array = options.load_array(name)
        about = array.device.description if array.device else ""
        rows.append([name, len(array), SHAPES[array.view.shape], _size(array), about])
    print_table(["preset", "mics", "shape", "size", "device"], rows, left=[0, 2, 4])
    print("\n--array also takes circle:MICS:RADIUS, line:MICS:SPACING (metres) or a file.")
    print("`soundbearing arrays NAME` shows one, and --plot FILE.png draws it.")


def _show(array: MicArray, rotate: float) -> None:
    from soundbearing.report.array_plot import sketch_array

    device = array.device
    lead = f"{array.name}" + (f" ({device.description})" if device else "")
    print(f"{printable(lead)}: {len(array)} microphones, {SHAPES[array.view.shape]}, {_size(array)} across\n")
    places = (array.positions * 1000).round(1) + 0
    channels = array.channels or range(len(array))
    rows = [[mic, channels[mic], *(f"{value:.1f}" for value in places[mic])] for mic in range(len(array))]
    print_table(["microphone", "channel", "x (mm)", "y (mm)", "z (mm)"], rows)
    if sketch := sketch_array(array):
        print(f"\nChannels, seen from above:\n\n{sketch}")
    print("\nAzimuth runs counter-clockwise from +x.")
    if device:
        print(f"Azimuth {rotate % 360:g} points {device.zero}.")
        print(f"The device records {device.channel_count} channels. Coordinates: {printable(device.source)}.")
        if device.note:
            print(device.note)
        if not device.checked:
            print("This preset is not checked on real audio: run `soundbearing check` on a recording.")
    if array.view.ambiguity:
        print(array.view.ambiguity)


def _size(array: MicArray) -> str:
    return f"{100 * array.aperture:.1f} cm" if array.aperture < 1 else f"{array.aperture:.2f} m"
