"""A reproduction's tables, as Markdown and as one picture."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from soundbearing.report.pictures import COLOURS, drawing
from soundbearing.training.papers.study import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PAPER_MARK = " (paper)"


def markdown(tables: Sequence[Table]) -> str:
    """Tables whose columns line up as plain text too."""
    parts = []
    for table in tables:
        lines = [[table.heading, *table.columns]]
        lines += [[name, *("" if x is None else f"{x:.1f}" for x in row)] for name, row in table.rows.items()]
        first, *widths = (max(3, *map(len, column)) for column in zip(*lines, strict=True))
        lines.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
        rows = (" | ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in lines)
        parts.append(f"{table.title}\n\n" + "".join(f"| {row} |\n" for row in rows))
    return "\n".join(parts)


def plot_tables(tables: Sequence[Table], path: Path) -> None:
    """One panel per table. The paper's figures are hollow and dashed, in the colour of ours."""
    with drawing((9, 3.1 * len(tables)), path) as figure:
        figure.set_layout_engine("constrained")
        for axes, table in zip(figure.subplots(len(tables), squeeze=False)[:, 0], tables, strict=True):
            _draw(axes, table)


def _draw(axes: Axes, table: Table) -> None:
    ours = [name for name in table.rows if not name.endswith(PAPER_MARK)]
    is_series = table.heading.startswith("SNR")
    for name, row in table.rows.items():
        index, values = ours.index(name.removesuffix(PAPER_MARK)), np.array(row, float)
        colour, places = COLOURS[index % len(COLOURS)], np.flatnonzero(np.isfinite(values))
        if not is_series:
            width = 0.8 / len(ours)
            axes.bar(places - 0.4 + (index + 0.5) * width, values[places], width, color=colour, label=name)
        elif name in ours:
            axes.plot(places, values[places], "o-", color=colour, label=name)
        else:
            axes.plot(places, values[places], "o--", color=colour, markerfacecolor="white", label=name)
    axes.set_xticks(range(len(table.columns)), table.columns)
    axes.set_xlabel(table.heading)
    axes.set_title(table.title, loc="left")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
