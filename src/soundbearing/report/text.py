"""Text for people to read. What users typed or named is never taken as markup or a terminal code."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from rich.console import Console


def printable(text: str) -> str:
    """The text on one line, with control characters spelled out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def printable_lines(text: str) -> str:
    """As `printable`, but line breaks stay."""
    return "\n".join(map(printable, text.split("\n")))


def plain_console(file: TextIO | None = None) -> Console:
    """A Rich console that reads no markup, and wraps lines only on a terminal."""
    from rich.console import Console

    file = file or sys.stdout
    width = None if file.isatty() else 10_000
    return Console(file=file, markup=False, emoji=False, highlight=False, width=width)


def print_table(
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    file: TextIO | None = None,
    *,
    left: Collection[int] = (),
) -> None:
    """Print a table, by default to standard output. Columns align right, except those numbered in `left`."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, title in enumerate(header):
        table.add_column(printable(title), justify="left" if index in left else "right", overflow="fold")
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    console = plain_console(file)
    with console.capture() as drawn:  # printed here, so that a closed pipe raises as it does elsewhere
        console.print(table)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()), file=console.file)


def azimuth_text(azimuth_deg: float | None) -> str:
    return "-" if azimuth_deg is None else f"{round(azimuth_deg, 1) % 360:.1f}"


def elevation_text(elevation_deg: float | None) -> str:
    return "-" if elevation_deg is None else f"{round(elevation_deg, 1) + 0:.1f}"


def counted(count: int, noun: str) -> str:
    """Such as "1 source" or "2 sources"."""
    return f"{count} {noun}{'s' * (count != 1)}"


def path_cell(path: str) -> str:
    """The same path, spelled so that no spreadsheet takes it for a formula."""
    return f"./{path}" if path.lstrip()[:1] in set("=+-@") else path
