"""The picture of a check: each channel's level and faults, beside how well the delays fit."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

import numpy as np

from soundbearing.aliases import PathLike
from soundbearing.diagnostics.findings import CheckReport
from soundbearing.report.pictures import COLOURS, FAINT, INK, drawing
from soundbearing.report.text import counted, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FLOOR_DB = -100
SOUND, FAULTY = COLOURS[:2]


def plot_check(report: CheckReport, path: PathLike | None = None) -> Figure:
    """A Matplotlib figure of the report's evidence, saved if there is a `path`."""
    with drawing((10.5, 5.4), path) as figure:
        place = {"left": 0.075, "right": 0.98, "top": 0.84, "bottom": 0.25, "wspace": 0.22}
        levels, delays = figure.subplots(1, 2, gridspec_kw=place)
        _draw_levels(levels, report)
        _draw_delays(delays, report)
        heading = f"{counted(len(report.faults), 'fault')} found" if report.faults else "No fault found"
        figure.text(0.075, 0.94, heading, size=13, weight="bold")
        sentences = [fault.message for fault in report.faults] or report.confirmed
        lines = [line for sentence in sentences for line in textwrap.wrap(printable(sentence), 155)]
        figure.text(0.075, 0.14, "\n".join(lines[:5]), size=8, va="top")
    return figure


def _draw_levels(axes: Axes, report: CheckReport) -> None:
    kinds = [
        [fault.kind for fault in report.faults if channel in fault.channels] for channel in report.channels
    ]
    places, heights = np.arange(len(kinds)), np.maximum(np.array(report.levels_db) - FLOOR_DB, 1)
    bars = axes.bar(places, heights, bottom=FLOOR_DB, color=[FAULTY if found else SOUND for found in kinds])
    axes.bar_label(bars, [", ".join(found) for found in kinds], padding=3, rotation=90 * (len(kinds) > 8))
    step = len(kinds) // 17 + 1
    axes.set_xticks(places[::step], map(str, report.channels[::step]))
    axes.set(
        title="Channels",
        xlabel="Channel",
        ylabel="Level (dB full scale)",
        ylim=(FLOOR_DB, max(0, *report.levels_db) + 5),
    )


def _draw_delays(axes: Axes, report: CheckReport) -> None:
    axes.set_title("Delays, as distances: dots on the line fit the array")
    if (evidence := report.evidence) is None:
        axes.text(0.5, 0.5, "Cannot tell", color=FAINT, ha="center", transform=axes.transAxes)
        axes.set(xticks=[], yticks=[])
        return
    heard, expected = 1000 * evidence.heard.T, 1000 * evidence.expected.T
    for index, channel in enumerate(evidence.channels):
        colour = COLOURS[index % len(COLOURS)]
        axes.scatter(
            expected[index], heard[index], s=14, color=colour, alpha=0.7, linewidths=0, label=str(channel)
        )
    axes.axline((0, 0), slope=1, color=INK, linewidth=0.8)
    axes.set(xlabel="Nearest that the array allows (mm)", ylabel="Heard (mm)")
    if len(heard) <= len(COLOURS):
        axes.legend(title="Channel", ncols=2, columnspacing=0.5, handletextpad=0)
