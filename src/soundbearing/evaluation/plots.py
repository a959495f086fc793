"""One picture of an evaluation."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from soundbearing.aliases import PathLike
from soundbearing.evaluation.metrics import Estimate
from soundbearing.evaluation.outcome import CONDITION_TITLES, Evaluation
from soundbearing.report.pictures import COLOURS, FAINT, drawing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

HEADLINES = ["within_tolerance", "precision", "recall", "f1", "step_f1"]


def plot_evaluation(evaluation: Evaluation, path: PathLike | None = None) -> Figure:
    """The spread of errors, the main shares and the speed; below them, F1 under each condition."""
    rows = 2 if evaluation.by else 1
    with drawing((12, 0.4 + 3.2 * rows), path) as figure:
        figure.set_layout_engine("constrained")
        strips = figure.add_gridspec(rows)
        top = strips[0].subgridspec(1, 3, width_ratios=[3, 4, 1.5])
        errors, shares, speed = (figure.add_subplot(top[index]) for index in range(3))
        overall = evaluation.overall.values()
        lines = _draw_errors(errors, evaluation)
        _draw_bars(
            shares, {evaluation.title(name): [each[name] for each in overall] for name in HEADLINES}, 100
        )
        shares.set(ylabel="%", ylim=(0, 102))
        _draw_bars(speed, {"Speed": [each["speed"] for each in overall]}, 1)
        speed.set(ylabel="Seconds of audio per CPU second")
        bottom = strips[-1].subgridspec(1, max(len(evaluation.by), 1))
        for index, (condition, levels) in enumerate(evaluation.by.items()):
            axes = figure.add_subplot(bottom[index])
            _draw_bars(
                axes, {level: [each["f1"] for each in found.values()] for level, found in levels.items()}, 100
            )
            axes.set(xlabel=CONDITION_TITLES[condition], ylabel="F1, count unknown (%)", ylim=(0, 102))
        figure.legend(lines, list(evaluation.scores), loc="outside upper center", ncols=min(len(lines), 6))
    return figure


def _draw_errors(axes: Any, evaluation: Evaluation) -> list[Any]:
    lines = []
    for index, scores in enumerate(evaluation.scores.values()):
        errors = np.sort([match.error_deg for score in scores for match in score.matches])
        shares = np.linspace(0, 100, len(errors) + 1)
        lines += axes.step([0, *errors], shares, where="post", color=COLOURS[index % len(COLOURS)])
    axes.axvline(evaluation.scorer.tolerance_deg, color=FAINT, linestyle=":", linewidth=1)
    axes.set_xscale("symlog", linthresh=1, linscale=0.4)
    ticks = [0, 1, 2, 5, 10, 20, 45, 90, 180]
    axes.set_xticks(ticks, map(str, ticks))
    axes.set(
        xlim=(0, 180), ylim=(0, 102), xlabel="Error, count known (degrees)", ylabel="Sources within it (%)"
    )
    return lines


def _draw_bars(axes: Any, groups: dict[str, list[Estimate]], scale: float) -> None:
    """A group of bars per name, one bar per method, with its interval."""
    groups = {name: group for name, group in groups.items() if any(each.value is not None for each in group)}
    for place, estimates in enumerate(groups.values()):
        width = 0.8 / len(estimates)
        for index, estimate in enumerate(estimates):
            x = place - 0.4 + (index + 0.5) * width
            axes.bar(x, scale * (estimate.value or 0), 0.9 * width, color=COLOURS[index % len(COLOURS)])
            if estimate.low is not None and estimate.high is not None:
                axes.vlines(x, scale * estimate.low, scale * estimate.high, color="black", linewidth=1)
    axes.set_xticks(range(len(groups)), list(groups))
    axes.grid(False, axis="x")
