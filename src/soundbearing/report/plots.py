"""The picture of a result: direction against time, beside a compass with the microphones drawn."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from soundbearing.aliases import Floats, PathLike
from soundbearing.geometry.array import MicArray
from soundbearing.geometry.directions import unit_vectors
from soundbearing.report.overview import Overview
from soundbearing.report.pictures import COLOURS, FAINT, INK, RULE, drawing
from soundbearing.report.text import counted, printable
from soundbearing.results import Result, Source

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

HUB, RIM = 0.4, 1.0  # radii of the compass's map at confidence 0 and 1
MAX_MARKED = 12  # sources on the compass
MAX_LISTED = 8  # tracks in the legend
MAX_NUMBERED = 8  # microphones

# A stretch of a source's true path: rows of (time_s, azimuth_deg, elevation_deg).
TruePath = Floats


def plot(result: Result, path: PathLike | None = None, *, title: str = "") -> Figure:
    """A Matplotlib figure of a result's tracks and sources, saved if there is a `path`."""
    overview = Overview()
    overview.add(result.detections)
    return plot_overview(overview, result, path, title=title)


def plot_overview(
    overview: Overview,
    result: Result,
    path: PathLike | None = None,
    *,
    title: str = "",
    truth: Sequence[TruePath] = (),
) -> Figure:
    """As `plot`, with the detections and the direction map of an `Overview`."""
    view = result.array.view
    angles = ["azimuth_deg"] * view.gives_azimuth + ["elevation_deg"] * view.gives_elevation
    with drawing((11.5, 5.2), path) as figure:
        place = {"left": 0.065, "right": 0.575, "top": 0.83, "bottom": 0.16, "hspace": 0.12}
        cells = figure.add_gridspec(len(angles), 1, height_ratios=[3, 1][: len(angles)], **place)
        panels = cells.subplots(sharex=True, squeeze=False)[:, 0]
        for axes, angle in zip(panels, angles, strict=True):
            _draw_tracks(axes, overview, result, angle, truth)
        _draw_legend(panels[0], overview, bool(truth))
        _draw_compass(figure.add_axes((0.615, 0.16, 0.37, 0.7), projection="polar"), overview, result)

        summary = f"{counted(len(result.sources), 'source')} in {result.duration_s:.1f} s"
        heading = f"{printable(title)[-75:]}: {summary}" if title else summary
        figure.text(0.065, 0.94, heading, size=13, weight="bold")
        figure.text(0.065, 0.02, textwrap.fill(result.ambiguity or "", 170), color=FAINT, size=8)
    return figure


def _colour(track: int) -> str:
    return COLOURS[(track - 1) % len(COLOURS)]


def _draw_tracks(
    axes: Axes, overview: Overview, result: Result, angle: str, truth: Sequence[TruePath]
) -> None:
    from matplotlib.colors import to_rgba_array

    hours = result.duration_s / 3600
    unit, seconds = ("h", 3600) if hours >= 3 else ("min", 60) if hours >= 0.1 else ("s", 1)
    is_azimuth = angle == "azimuth_deg"
    for rows in truth:
        values = rows[:, 1 if is_azimuth else 2]
        axes.plot(rows[:, 0] / seconds, values, color=RULE, linewidth=9, solid_capstyle="round", zorder=1.6)
    if dots := [dot for dot in overview.detections if getattr(dot, angle) is not None]:
        colours = to_rgba_array(COLOURS)[[(dot.track - 1) % len(COLOURS) for dot in dots]]
        colours[:, 3] = [0.3 + 0.7 * dot.confidence for dot in dots]
        places = [dot.time_s / seconds for dot in dots], [getattr(dot, angle) for dot in dots]
        size = 16 if len(dots) < 2000 else 6
        axes.scatter(*places, s=size, c=colours, linewidths=0, clip_on=False, zorder=3, rasterized=size < 16)

    view = result.array.view
    if is_azimuth:
        low, high = (0, 180) if view.shape == "line" and view.facing[1] > 0.999 else (0, 360)
    else:
        low, high = (0, 90) if view.shape == "flat" and view.facing[2] > 0.999 else (-90, 90)
    ticks = np.arange(low, high + 1, 45)
    axes.set_yticks(ticks, [f"{tick}°" for tick in ticks])
    axes.set(xlim=(0, result.duration_s / seconds), ylim=(low, high), ylabel=angle[:-4].capitalize())
    if not (is_azimuth and view.gives_elevation):
        axes.set_xlabel(f"Time ({unit})")


def _draw_legend(axes: Axes, overview: Overview, with_truth: bool) -> None:
    from matplotlib.lines import Line2D

    counts = Counter(dot.track for dot in overview.detections)
    marks = [
        Line2D([], [], marker="o", markersize=5, linestyle="", color=_colour(track), label=f"track {track}")
        for track in sorted(track for track, _ in counts.most_common(MAX_LISTED))
    ]
    if with_truth:
        marks.append(Line2D([], [], color=RULE, linewidth=7, solid_capstyle="butt", label="truth"))
    if marks:
        spacing = {"handletextpad": 0.5, "columnspacing": 0.9, "handlelength": 1.0, "borderpad": 0}
        axes.legend(handles=marks, ncols=len(marks), loc="lower left", bbox_to_anchor=(0, 1.01), **spacing)


def _draw_compass(axes: Axes, overview: Overview, result: Result) -> None:
    view = result.array.view
    degrees = np.arange(0, 361, 2.0)
    turn = np.radians(degrees)
    directions = unit_vectors(degrees) if view.gives_azimuth else unit_vectors(0, degrees)
    sideways = view.shape != "solid" and abs(view.facing[2]) < 0.5
    unseen = directions @ view.facing <= 1e-9 if sideways else np.zeros(len(turn), bool)
    axes.fill_between(turn, HUB, RIM, where=unseen, color="#f1f3f5", linewidth=0)
    if (profile := overview.profile(degrees)) is not None:
        outline = np.where(
            unseen & np.roll(unseen, 1) & np.roll(unseen, -1), HUB, HUB + (RIM - HUB) * profile
        )
        axes.fill_between(turn, HUB, outline, color="#9fb3c8", alpha=0.55, linewidth=0, zorder=2)
    for number, source in reversed(list(enumerate(result.sources[:MAX_MARKED], 1))):
        _mark_source(axes, number, source)
    axes.fill(turn, np.full(len(turn), HUB), facecolor="white", edgecolor=RULE, zorder=3)
    _draw_microphones(axes, result.array)

    ticks = np.arange(0, 360, 30) if view.gives_azimuth else np.arange(-90, 91, 30)
    axes.set_xticks(np.radians(ticks % 360), [f"{tick}°" for tick in ticks])
    axes.set_yticks([(HUB + RIM) / 2], [""])
    axes.set_ylim(0, RIM)
    caption = "Sources, seen from above" if view.gives_azimuth else "Sources, seen from the side"
    shading = "" if profile is None else ". Shaded: mean confidence"
    axes.set_xlabel(caption + shading, color=FAINT, size=8)


def _mark_source(axes: Axes, number: int, source: Source) -> None:
    degrees = source.elevation_deg if source.azimuth_deg is None else source.azimuth_deg
    turn, colour = np.radians(degrees or 0), _colour(source.tracks[0]) if source.tracks else FAINT
    axes.plot([turn, turn], [HUB, 0.9], color=colour, linewidth=2, zorder=2.5)
    badge = {"boxstyle": "circle,pad=0.3", "facecolor": colour, "edgecolor": "white"}
    axes.text(
        turn, 0.9, str(number), color="white", weight="bold", ha="center", va="center", bbox=badge, zorder=5
    )


def _draw_microphones(axes: Axes, array: MicArray) -> None:
    across, up = array.centred[:, [0, 1 if array.view.gives_azimuth else 2]].T
    turn, radius = np.arctan2(up, across), np.hypot(across, up)
    radius *= 0.72 * HUB / radius.max()
    numbered = len(array) <= MAX_NUMBERED and (array.view.shape != "line" or len(array) <= 5)
    axes.scatter(turn, radius, s=120 if numbered else 14, color=INK, zorder=4)
    for mic, channel in enumerate((array.channels or range(len(array))) if numbered else ()):
        axes.text(
            turn[mic],
            radius[mic],
            str(channel),
            color="white",
            size=7,
            ha="center",
            va="center_baseline",
            zorder=5,
        )
