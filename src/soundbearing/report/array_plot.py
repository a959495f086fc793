"""The picture of an array: its microphones, their channels and where azimuth 0 points."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from soundbearing.aliases import Floats, PathLike
from soundbearing.geometry.array import MicArray
from soundbearing.report.pictures import COLOURS, FAINT, INK, drawing
from soundbearing.report.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SKETCH_COLUMNS, SKETCH_ROWS = 20, 5  # characters from the centre to the farthest microphone


def plot_array(array: MicArray, path: PathLike | None = None) -> Figure:
    """A Matplotlib figure of an array from above, and from the side unless it is level."""
    unit, per_metre = ("cm", 100) if array.aperture < 2 else ("m", 1)
    places = array.centred * per_metre
    extent = np.ptp(places, axis=0)
    planes = [(0, 1)] + [(int(extent[1] > 1.5 * extent[0]), 2)] * int(extent[2] > 0.02 * extent.max())
    with drawing((6.2 * len(planes), 6.8), path) as figure:
        margin = 0.12 / len(planes)
        place = {"left": margin, "right": 1 - margin / 2, "top": 0.88, "bottom": 0.17}
        panels = figure.subplots(1, len(planes), squeeze=False, gridspec_kw=place)[0]
        for axes, plane in zip(panels, planes, strict=True):
            _draw_view(axes, array, places, plane, unit)
        figure.text(margin, 0.95, printable(array.name or "Array")[:50], size=13, weight="bold")
        notes = ["Numbers are audio channels, counted from 0.", array.view.ambiguity or ""]
        if array.device:
            notes.insert(1, f"Unless rotated, azimuth 0 points {array.device.zero}.")
        figure.text(margin, 0.02, textwrap.fill(" ".join(notes), 90 * len(planes)), color=FAINT, size=8)
    return figure


def sketch_array(array: MicArray) -> str | None:
    """The array from above in characters, or None if its channel numbers would run into each other."""
    scale = np.abs(array.centred[:, :2]).max()
    if scale < 0.02 * array.aperture:
        return None
    wide = SKETCH_COLUMNS if np.abs(array.centred[:, 1]).max() < scale / 2 else 2 * SKETCH_ROWS
    cells = (array.centred[:, :2] / scale * [wide, -wide / 2]).round().astype(int)
    rows, columns = np.abs(cells[:, 1]).max() + 1, wide + 3
    canvas = np.full((2 * rows + 1, 2 * columns + 1), " ")
    canvas[rows, columns::2], canvas[:rows, columns], canvas[rows, columns] = ".", ".", "+"
    for (across, down), channel in zip(cells, _channels(array), strict=True):
        label, line, start = str(channel), canvas[rows + down], columns + across
        if any(map(str.isdigit, line[start - 1 : start + len(label) + 1])) or len(label) > 3:
            return None
        line[start : start + len(label)] = list(label)
    lines = ["".join(line) for line in canvas]
    lines[rows] += " > azimuth 0 (+x)"
    return "\n".join(line.rstrip() for line in [" " * columns + "^ azimuth 90 (+y)", *lines]).rstrip()


def _channels(array: MicArray) -> list[int]:
    return list(array.channels or range(len(array)))


def _draw_view(axes: Axes, array: MicArray, places: Floats, plane: tuple[int, int], unit: str) -> None:
    reach = np.linalg.norm(places, axis=1).max()
    from_above = plane == (0, 1)
    names = ["0°", "90°"] if from_above else [["0°", "90°"][plane[0]], "up"]
    for name, tip in zip(names, 1.35 * reach * np.eye(2), strict=True):
        _draw_arrow(axes, name, tip, COLOURS[1] if name == "0°" else FAINT)
    facing = array.view.facing[list(plane)]
    if array.view.shape != "solid" and array.view.gives_azimuth and np.linalg.norm(facing) > 0.5:
        _draw_arrow(axes, "front", 0.55 * reach * facing, COLOURS[2])

    stacked: dict[Any, list[str]] = defaultdict(list)  # microphones that hide each other share a label
    for place, channel in zip(places[:, plane], _channels(array), strict=True):
        near = (other for other in stacked if np.linalg.norm(place - other) < 0.04 * reach)
        stacked[next(near, tuple(place))].append(str(channel))
    for place, channels in stacked.items():
        label = ",".join(channels if len(channels) <= 3 else [channels[0], "…"])
        badge = {"boxstyle": "round,pad=0.35,rounding_size=0.8" if "," in label else "circle", "color": INK}
        size = 10 if len(array) <= 16 else 6
        axes.text(
            place[0],
            place[1],
            label,
            color="white",
            size=size,
            ha="center",
            va="center",
            bbox=badge,
            zorder=5,
        )
    limits = -1.65 * reach, 1.65 * reach
    axes.set(xlim=limits, ylim=limits, aspect="equal", title="From above" if from_above else "From the side")
    axes.set(xlabel=f"{'xyz'[plane[0]]} ({unit})", ylabel=f"{'xyz'[plane[1]]} ({unit})")


def _draw_arrow(axes: Axes, name: str, tip: Floats, colour: str) -> None:
    style = {"arrowstyle": "-|>", "color": colour, "linewidth": 1.6, "shrinkA": 0}
    axes.annotate("", (tip[0], tip[1]), (0, 0), arrowprops=style, zorder=3)
    across, up = 15 * tip / np.linalg.norm(tip)
    backing = {"color": "white", "pad": 1}
    centred: dict[str, Any] = {"ha": "center", "va": "center", "weight": "bold", "bbox": backing, "zorder": 4}
    axes.annotate(name, (tip[0], tip[1]), (across, up), textcoords="offset points", color=colour, **centred)
