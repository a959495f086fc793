"""What `evaluate` returns: metrics overall and by condition, as text, JSON or CSV."""

import csv
import io
import math
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass, fields
from functools import cached_property
from typing import Any, TextIO

from soundbearing.aliases import PathLike
from soundbearing.datasets import Dataset, Example
from soundbearing.errors import unknown_name
from soundbearing.evaluation.metrics import METRICS, SHARES, Estimate, Summary, summarize
from soundbearing.evaluation.scoring import Match, Score, Scorer
from soundbearing.report.text import counted, path_cell, print_table

FORMAT_VERSION = 1
MOST_LEVELS = 9  # a condition with more distinct values is cut into ranges
MOST_RANGES = 5
_CONDITIONS: dict[str, tuple[Callable[[Example], float | None], float]] = {  # value, narrowest range
    "snr_db": (lambda example: example.snr_db, 5),
    "t60_s": (lambda example: example.t60_s, 0.1),
    "sources": (lambda example: len(example.sources), 2),
}
CONDITION_TITLES = {"snr_db": "SNR (dB)", "t60_s": "T60 (s)", "sources": "Sources"}
_TITLES = {
    "mean_error_deg": "Mean error",
    "median_error_deg": "Median error",
    "within_tolerance": "Within {tolerance:g}°",
    "mean_elevation_error_deg": "Elevation error",
    "frame_accuracy": "Frame accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "count_accuracy": "Right count",
    "step_f1": "Step F1",
    "id_switches_per_source": "Switches per source",
    "speed": "Speed",
}
_SECTIONS = {
    "Count known": METRICS[:5],
    "Count unknown": ["precision", "recall", "f1", "count_accuracy"],
    "Tracking and speed, count unknown": ["step_f1", "id_switches_per_source", "speed"],
}
_BY_CONDITION = ["mean_error_deg", "within_tolerance", "f1", "count_accuracy"]


@dataclass(frozen=True, repr=False)
class Evaluation:
    """`evaluation["srp-phat"]["f1"].value` is one figure, and `print(evaluation)` shows them all.

    Attributes:
        scores: for each method or model, one `Score` per recording of `dataset`.
    """

    dataset: Dataset
    scorer: Scorer
    scores: dict[str, list[Score]]

    @cached_property
    def overall(self) -> dict[str, Summary]:
        return {method: summarize(scores) for method, scores in self.scores.items()}

    @cached_property
    def by(self) -> dict[str, dict[str, dict[str, Summary]]]:
        """`by[condition][level][method]`, for those of snr_db, t60_s and sources that vary."""
        groups = {
            condition: _levels([value(example) for example in self.dataset], width)
            for condition, (value, width) in _CONDITIONS.items()
        }
        return {
            condition: {
                level: {
                    method: summarize([scores[row] for row in rows]) for method, scores in self.scores.items()
                }
                for level, rows in levels.items()
            }
            for condition, levels in groups.items()
            if len(levels) > 1
        }

    def __getitem__(self, method: str) -> Summary:
        if method not in self.scores:
            raise unknown_name("method", method, self.scores)
        return self.overall[method]

    def to_dict(self) -> dict[str, Any]:
        """The contents of the JSON report."""

        def flat(summary: Summary) -> dict[str, Any]:
            return (
                {
                    "recordings": summary.recordings,
                    "sources": summary.sources,
                    "id_switches": summary.id_switches,
                }
                | {name: estimate.value for name, estimate in summary.metrics.items()}
                | {"intervals": {name: [each.low, each.high] for name, each in summary.metrics.items()}}
            )

        def by(method: str) -> dict[str, Any]:
            return {
                condition: {level: flat(summaries[method]) for level, summaries in levels.items()}
                for condition, levels in self.by.items()
            }

        return {
            "format_version": FORMAT_VERSION,
            "dataset": str(self.dataset.folder),
            "tolerance_deg": self.scorer.tolerance_deg,
            "class_deg": self.scorer.class_deg,
            "full_angle": self.scorer.full_angle,
            "ambiguity": self.scorer.view.ambiguity,
            "methods": {
                method: flat(summary) | {"by": by(method)} for method, summary in self.overall.items()
            },
        }

    def write_csv(self, file: TextIO) -> None:
        """One row per method, and one per method and level of each condition."""
        writer = csv.writer(file, lineterminator="\n")
        columns = [name + end for name in METRICS for end in ("", "_low", "_high")]
        writer.writerow(["method", "condition", "level", "recordings", "sources", "id_switches", *columns])
        for condition, level, method, summary in self._rows():
            figures = [_rounded(figure) for name in METRICS for figure in astuple(summary[name])]
            sizes = summary.recordings, summary.sources, summary.id_switches
            writer.writerow([path_cell(method), condition, level, *sizes, *figures])

    def write_errors(self, file: TextIO) -> None:
        """CSV with one row per method and labelled source: its truth, estimate and error, count known."""
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["method", "file", *(field.name for field in fields(Match))])
        for method, scores in self.scores.items():
            for example, score in zip(self.dataset, scores, strict=True):
                for match in score.matches:
                    writer.writerow(
                        [path_cell(method), path_cell(example.name), *map(_rounded, astuple(match))]
                    )

    def write_table(self, file: TextIO) -> None:
        """Tables for people to read."""
        first = next(iter(self.overall.values()))
        print(f"{counted(first.recordings, 'recording')}, {counted(first.sources, 'source')}.", file=file)
        for heading, names in _SECTIONS.items():
            shown = [
                name for name in names if any(each[name].value is not None for each in self.overall.values())
            ]
            rows = [
                [method, *(figure_text(name, each[name]) for name in shown)]
                for method, each in self.overall.items()
            ]
            if shown:
                print(f"\n{heading}", file=file)
                print_table(["Method", *map(self.title, shown)], rows, file, left=[0])
        for condition, levels in self.by.items():
            rows = [
                [
                    level,
                    str(each.recordings),
                    method,
                    *(figure_text(name, each[name]) for name in _BY_CONDITION),
                ]
                for level, summaries in levels.items()
                for method, each in summaries.items()
            ]
            header = [CONDITION_TITLES[condition], "Recordings", "Method", *map(self.title, _BY_CONDITION)]
            print(file=file)
            print_table(header, rows, file, left=[0, 2])
        print("", *self._notes(), sep="\n", file=file)

    def title(self, metric: str) -> str:
        return _TITLES[metric].format(tolerance=self.scorer.tolerance_deg)

    def plot(self, path: PathLike | None = None) -> Any:
        """A Matplotlib figure of the comparison, saved to `path` if there is one."""
        from soundbearing.evaluation.plots import plot_evaluation

        return plot_evaluation(self, path)

    def __str__(self) -> str:
        text = io.StringIO()
        self.write_table(text)
        return text.getvalue().rstrip()

    def __repr__(self) -> str:
        return f"<Evaluation of {', '.join(self.scores)} on {counted(len(self.dataset), 'recording')}>"

    def _rows(self) -> Iterator[tuple[str, str, str, Summary]]:
        for condition, levels in ({"all": {"all": self.overall}} | self.by).items():
            for level, summaries in levels.items():
                for method, summary in summaries.items():
                    yield condition, level, method, summary

    def _notes(self) -> Iterator[str]:
        view = self.scorer.view
        measure = "direction" if self.scorer.full_angle else "azimuth" if view.gives_azimuth else "elevation"
        yield f"Errors are in {measure}; a missed source counts as 180°. Brackets hold 95% intervals."
        if view.ambiguity:
            yield f"{view.ambiguity} The labels are folded likewise."
        if not all(example.timed for example in self.dataset):
            yield "Labels without times sound throughout, so pauses lower frame accuracy and step F1."


def figure_text(metric: str, estimate: Estimate) -> str:
    """Such as "93% (88-97)"."""
    if estimate.value is None:
        return "-"
    scale, digits, unit = (100, 0, "%") if metric in SHARES else (1, 1, "°")
    digits, unit = {"speed": (0, "x"), "id_switches_per_source": (2, "")}.get(metric, (digits, unit))
    value, low, high = (f"{scale * (figure or 0):.{digits}f}" for figure in astuple(estimate))
    return value + unit + (f" ({low}-{high})" if estimate.low is not None else "")


def _levels(values: list[float | None], width: float) -> dict[str, list[int]]:
    """The rows at each level of a condition, in rising order. A range holds its low end but not its high."""
    known = {value for value in values if value is not None}
    while known and max(known) // width - min(known) // width >= MOST_RANGES:
        width *= 2

    def name(value: float | None) -> str:
        if value is None or len(known) <= MOST_LEVELS:
            return "unknown" if value is None else f"{value:g}"
        index = math.floor(value / width + 1e-9)
        return f"[{index * width:g}, {(index + 1) * width:g})"

    levels: dict[str, list[int]] = {}
    for row in sorted(range(len(values)), key=lambda row: (values[row] is None, values[row])):
        levels.setdefault(name(values[row]), []).append(row)
    return levels


def _rounded(figure: float | None) -> float | None:
    return None if figure is None else round(figure, 4)
