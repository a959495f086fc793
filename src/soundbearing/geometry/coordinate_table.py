"""Microphone positions from a CSV or text table."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from soundbearing.errors import InputError
from soundbearing.geometry.units import UNIT_SPELLINGS
from soundbearing.tables import Table, is_number, read_table

AXES = ("x", "y", "z")
FILLER_WORDS = {"pos", "position", "coord", "coordinate", "axis", "mic", "loc", "location", "offset", "in"}
POLAR_WORDS = {"r", "radius", "az", "azimuth", "angle", "theta", "phi", "elevation", "deg", "degrees", "rad"}
CHANNEL_WORDS = {"channel", "channels", "chan", "ch"}
LABEL_WORDS = {"", "mic", "microphone", "name", "label", "id", "index", "no", "nr", "number", "sensor"}
ADD_HEADER = "Add a header row that names the columns x, y and, if present, z."


def read_coordinate_table(path: Path, max_bytes: int) -> dict[str, Any]:
    """`MicArray`'s arguments from a table with one row per microphone."""
    table = read_table(path, AXES[:2], rename=_axis_or_name, header_optional=True, max_bytes=max_bytes)
    rows = [row for row in table.rows if len(row.cells) > 1 or any(map(is_number, row.cells[0].split()[:1]))]
    table = replace(table, rows=rows)  # without notes below the table
    if not rows:
        raise InputError(f"{path} holds no coordinates. Give one row of x, y and optional z per microphone.")
    columns, label = _named_columns(table) if {"x", "y"} <= set(table.header) else _unnamed_columns(table)
    positions = _numbers(table, columns)
    numbers = None if label is None else _label_numbers(table, label)
    fields: dict[str, Any] = {"positions": positions}
    if numbers and _counts_rows(numbers):
        fields["positions"] = positions[np.argsort(numbers)]
    elif label is not None and table.header and _words(table.header[label]) & CHANNEL_WORDS:
        if numbers is None and any(is_number(table.text(row, label)) for row in rows):
            raise InputError(f"{path}: the channel column needs a whole number in every row. Fill it in.")
        fields["channels"] = numbers
    if unit := _stated_unit(table):
        fields["unit"] = unit
    return fields


def _axis_or_name(name: str) -> str:
    """The axis in a name such as pos_x or x_mm; any other name as it is."""
    rest = _words(name) - FILLER_WORDS - set(UNIT_SPELLINGS)
    axis = re.fullmatch(r"(?:pos)?([xyz])(?:pos|coord)?", rest.pop()) if len(rest) == 1 else None
    return axis[1] if axis else name


def _words(name: str) -> set[str]:
    return set(name.split("_"))


def _named_columns(table: Table) -> tuple[list[str | int], int | None]:
    """The coordinate columns, and the one that numbers the rows."""
    has_heights = any(table.number(row, "z") is not None for row in table.rows)
    others = [column for column, name in enumerate(table.header) if name not in AXES]
    for column in others:
        if not has_heights and _words(table.header[column]) & {"z", "height"}:
            raise InputError(
                f"{table.path}: is {table.header[column]!r} the third axis? Name it z, or remove it."
            )
    labels = [column for column in others if _words(table.header[column]) & CHANNEL_WORDS]
    labels += [column for column in others if _words(table.header[column]) <= LABEL_WORDS]
    return list(AXES[: 2 + has_heights]), labels[0] if labels else None


def _unnamed_columns(table: Table) -> tuple[list[str | int], int | None]:
    """The same, told from the cells."""
    if any(_words(name) & (POLAR_WORDS | set(AXES)) for name in table.header):
        raise InputError(
            f"{table.path} has the columns {', '.join(table.header)}, but needs x, y and optional z."
        )
    width = max(len(row.cells) for row in table.rows)
    used = [column for column in range(width) if any(table.text(row, column) for row in table.rows)]
    numeric = [column for column in used if any(is_number(table.text(row, column)) for row in table.rows)]
    if len(numeric) in (3, 4) and _starts_with_index(table, numeric):
        return list(numeric[1:]), numeric[0]
    if len(numeric) not in (2, 3):
        raise InputError(
            f"{table.path} has {len(numeric)} column{'s' * (len(numeric) != 1)} of numbers. Give one row per "
            f"microphone; with decimal commas, separate the columns by semicolons. {ADD_HEADER}"
        )
    return list(numeric), next((column for column in used if column not in numeric), None)


def _starts_with_index(table: Table, numeric: list[int]) -> bool:
    numbers = _label_numbers(table, numeric[0])
    if not (numbers and _counts_rows(numbers)):
        return False
    if len(numeric) == 4 or (
        table.header and _words(table.header[numeric[0]]) <= LABEL_WORDS | CHANNEL_WORDS
    ):
        return True
    span = np.ptp(_numbers(table, list(numeric[1:])), axis=0).max()
    if 0.5 <= span <= 10 * len(numbers):  # whole steps in x would be of a size with the other axes
        raise InputError(
            f"{table.path}: the first column could be x or the microphone's number. {ADD_HEADER}"
        )
    return bool(span > 0)


def _numbers(table: Table, columns: list[str | int]) -> np.ndarray:
    values = [[table.number(row, column) for column in columns] for row in table.rows]
    for row, point in zip(table.rows, values, strict=True):
        if None in point:
            raise table.error(
                row, f"{AXES[point.index(None)]} is missing. Give every microphone the same columns."
            )
    return np.array(values)


def _label_numbers(table: Table, column: int) -> list[int] | None:
    """The numbers in labels such as "3" or "mic 3", if every row has one after the same word."""
    found = [
        re.fullmatch(r"([^\d.,+-]*|\D+[a-z]-)(\d{1,6})", table.text(row, column).lower())
        for row in table.rows
    ]
    matches = [match for match in found if match]
    if len(matches) < len(found) or len({match[1] for match in matches}) > 1:
        return None
    return [int(match[2]) for match in matches]


def _counts_rows(numbers: list[int]) -> bool:
    """Whether these are 0 to n - 1, or 1 to n, in any order."""
    first = min(numbers)
    return first in (0, 1) and sorted(numbers) == list(range(first, first + len(numbers)))


def _stated_unit(table: Table) -> str | None:
    """The unit in headers such as "x (mm)"."""
    axes = [name.split("_") for name in table.written_header if _axis_or_name(name) in AXES]
    last_words = [[UNIT_SPELLINGS[word] for word in words if word in UNIT_SPELLINGS][-1:] for words in axes]
    units = {unit for found in last_words for unit in found}
    if len(units) > 1:
        raise InputError(f"{table.path} mixes the units {' and '.join(sorted(units))}. Use one for all axes.")
    return units.pop() if units else None
