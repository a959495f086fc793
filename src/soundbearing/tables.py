"""CSV and text tables, as people and spreadsheets save them."""

import csv
import io
import os
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

from soundbearing.aliases import PathLike
from soundbearing.errors import InputError

MAX_TABLE_BYTES = 200_000_000
DELIMITERS = ["\t", ";", "|", ",", " "]  # a comma may be a decimal mark, so the others go first
HEADER_WITHIN = 100  # rows
BLANKS = frozenset(["", "-", "na", "n/a", "#n/a", "nan", "none", "null"])

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,3})?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<group>[., '])\d{3}((?P=group)\d{3})*([.,]\d+)?", re.ASCII)
_ERROR_CELL = re.compile(r"#+(\w+(/0)?[!?]|N/A|#)")  # such as #DIV/0!
_UNITS = frozenset(["m", "cm", "mm", "in", "s", "ms", "deg", "degrees", "rad", "db"])
_SUMMARIES = frozenset(["total", "totals", "sum", "mean", "average", "centroid"])
_SIGNS = str.maketrans({"\u2212": "-", "\u2013": "-", "\u00a0": " ", "\u202f": " ", "\u2019": "'"})


@dataclass(frozen=True)
class Row:
    line: int  # in the file, from 1
    cells: list[str]


_Layout = tuple[str, list[str], list[Row]]  # delimiter, header cells, the rows below


@dataclass(frozen=True)
class Table:
    """A table without its title, comments, empty rows and totals.

    Attributes:
        header: the column names as identifiers ("Azimuth (deg)" is "azimuth_deg"); empty if there are none.
        written_header: the same, before `rename`.
        decimal_marks: the marks, of "." and ",", that its numbers plainly use for decimals.
    """

    path: Path
    header: list[str]
    written_header: list[str]
    rows: list[Row]
    decimal_marks: frozenset[str]

    def text(self, row: Row, column: str | int) -> str:
        """A cell without surrounding space; "" if the table or row lacks that column."""
        if isinstance(column, str):
            if column not in self.header:
                return ""
            if self.header.count(column) > 1:
                raise InputError(f"{self.path} has two columns named {column}. Remove or rename one.")
            column = self.header.index(column)
        return row.cells[column] if column < len(row.cells) else ""

    def number(self, row: Row, column: str | int) -> float | None:
        """A cell's finite number, with a decimal point or comma; None if it is blank or absent."""
        cell = self.text(row, column)
        if cell.lower() in BLANKS:
            return None
        name = column if isinstance(column, str) else f"column {column + 1}"
        digits = _digits(cell)
        if isinstance(column, str) and "_" in column:  # "1.5 m" under distance_m
            digits = digits.removesuffix(column.rpartition("_")[2]).rstrip()
        if grouped := _GROUPED.fullmatch(digits):
            if not _NUMBER.fullmatch(digits):
                digits = digits.replace(grouped["group"], "")
            elif self.decimal_marks and grouped["group"] not in self.decimal_marks:
                raise self.error(
                    row,
                    f"{name} is {cell!r}, which could be a decimal or thousands. Use one decimal mark.",
                )
        if not _NUMBER.fullmatch(digits) or abs(value := float(digits.replace(",", "."))) > 1e300:
            raise self.error(row, f"{name} is {cell[:40]!r}, which is not a number. Correct that cell.")
        return value

    def error(self, row: Row, problem: str) -> InputError:
        """The error to raise for a bad row."""
        return InputError(f"{self.path}, line {row.line}: {problem}")


def read_text(path: PathLike, max_bytes: int) -> str:
    """The contents of a UTF-8 file."""
    try:
        with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(max_bytes + 1) if Path(path).stat().st_size <= max_bytes else None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if text is None or len(text) > max_bytes:
        raise InputError(
            f"{path} is over the limit of {max_bytes / 1e6:g} MB for such a file. Check the path."
        )
    if "\0" in text:
        raise InputError(
            f"{path} is not UTF-8 text: it may be UTF-16 or a workbook. Save it as UTF-8 (or CSV UTF-8)."
        )
    return text


def read_table(
    path: PathLike,
    required: Collection[str] = (),
    *,
    rename: Callable[[str], str] = str,
    header_optional: bool = False,
    max_bytes: int = MAX_TABLE_BYTES,
) -> Table:
    """Read a table separated by commas, semicolons, tabs, bars or spaces.

    Args:
        required: column names; the first row that has them all is the header.
        header_optional: if no row has them, the data start at the first row of numbers, and the row
            above is the header if it is as wide. That is also how a table with no `required` is read.
        rename: maps other spellings of a column's name, as an identifier, to the usual one.
    """
    path = Path(path)
    text = read_text(path, max_bytes)

    def names(cells: list[str]) -> list[str]:
        return [rename(_identifier(cell)) for cell in cells]

    try:
        layout = _under_header(text, set(required), names) if required else None
        if layout is None and required and not header_optional:
            raise InputError(
                f"{path} has no header row with the columns {', '.join(required)}. Add one above the data."
            )
        delimiter, heading, rows = layout or _from_first_numbers(text)
    except csv.Error as error:
        raise InputError(f"Cannot read {path} as a table: {error}. Look for an unclosed quote.") from error
    rows = [row for row in rows if row.cells != heading]  # files joined end to end repeat it
    if heading and rows and delimiter != " " and _is_unit_row(rows[0]):
        heading = [
            _with_unit(name, unit) for name, unit in zip_longest(heading, rows.pop(0).cells, fillvalue="")
        ]
    if rows and _identifier(rows[-1].cells[0]) in _SUMMARIES:
        rows.pop()
    header = names(heading)
    # A row that starts with # is a comment, unless that is how the rows or their files are named
    if not all(map(_is_comment, rows)):
        rows = [row for row in rows if not _is_comment(row) or _names_a_file(path.parent, row.cells[0])]
    table = Table(path, header, [_identifier(cell) for cell in heading], rows, _decimal_marks(rows))
    for row in rows if header else ():
        if len(row.cells) > len(header) or (delimiter == " " and len(row.cells) < len(header)):
            raise table.error(
                row,
                f"{len(row.cells)} cells stand under {len(header)} column names. "
                "If cells hold commas or spaces, separate the columns with semicolons.",
            )
    return table


def is_number(cell: str) -> bool:
    digits = _digits(cell)
    return bool(_NUMBER.fullmatch(digits) or _GROUPED.fullmatch(digits))


def _under_header(text: str, required: set[str], names: Callable[[list[str]], list[str]]) -> _Layout | None:
    for delimiter in DELIMITERS:
        for row in islice(_rows(text, delimiter), HEADER_WITHIN):
            heading = _without_gaps(row.cells) if delimiter == " " else row.cells
            if required <= set(names(heading)):
                rows = _rows(text, delimiter, after=row.line)
                first = next(
                    (row for row in _rows(text, delimiter, after=row.line) if not _is_comment(row)), None
                )
                width = len(first.cells) if first else 0
                fits = width == len(heading) if delimiter == " " else width >= len(required)
                if fits or not _is_comment(row):  # else it is a remark that mentions the names
                    return delimiter, heading, list(rows)
    return None


def _without_gaps(words: list[str]) -> list[str]:
    """The names in a header split at spaces: a unit in brackets joins its name, and a leading # goes."""
    return re.findall(r"\S+(?: [(\[]\S+)?", " ".join(words).lstrip("# "))


def _from_first_numbers(text: str) -> _Layout:
    def numbers(row: Row) -> int:
        return sum(map(is_number, row.cells))

    def score(delimiter: str) -> tuple[int, int]:
        """Rows of numbers, then the fewest cells that are numbers run together."""
        rows = [row for row in islice(_rows(text, delimiter), HEADER_WITHIN) if numbers(row) >= 2]
        cells = [cell for row in rows for cell in row.cells if not is_number(cell)]
        return len(rows), -sum(cell.lstrip("+-.")[:1].isdigit() for cell in cells)

    delimiter = max(DELIMITERS, key=score)
    rows = list(_rows(text, delimiter, after=0))
    data = [index for index, row in enumerate(rows) if 2 * numbers(row) >= max(sum(map(bool, row.cells)), 2)]
    if not data:
        return delimiter, [], []
    first = next((index for index in data if not _is_comment(rows[index])), data[0])
    above = rows[first - 1] if first else None
    heading = above.cells if above and len(above.cells) == len(rows[first].cells) else []
    return delimiter, heading, rows[first:]


def _rows(text: str, delimiter: str, after: int | None = None) -> Iterator[Row]:
    """The rows that hold anything, without their trailing empty cells.

    While the delimiter is a guess (`after` is None), each line stands alone, so that a quote cannot run on.
    """
    lines = io.StringIO(text.replace("\t", " ") if delimiter == " " else text)
    skipped = len(list(islice(lines, after or 0)))
    if after is None:
        parsed = (
            next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            for line in lines
        )
        numbered: Iterator[tuple[int, list[str]]] = enumerate(parsed, 1)
    else:
        if text.count('"') % 2 and re.search(f'(^|[{delimiter}]) *"[^"]*\\Z', text, re.MULTILINE):
            raise csv.Error("a quoted cell runs to the end of the file")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        numbered = ((skipped + reader.line_num, cells) for cells in reader)
    for line, raw in numbered:
        cells = [cell.strip().strip("\ufeff") for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(line, cells)


def _identifier(cell: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", cell.lower().replace("\u00b0", " deg")))


def _digits(cell: str) -> str:
    return (cell if cell.isascii() else cell.translate(_SIGNS).removesuffix("\u00b0").strip()).lower()


def _is_unit_row(row: Row) -> bool:
    units = [_identifier(cell) for cell in row.cells if cell not in ("", "-")]
    return _UNITS.issuperset(units)


def _with_unit(name: str, unit: str) -> str:
    return name if _identifier(name).endswith(f"_{_identifier(unit)}") else f"{name} {unit}"


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith("#") and not _ERROR_CELL.fullmatch(row.cells[0])


def _names_a_file(folder: Path, cell: str) -> bool:
    return os.path.isfile(folder / cell)  # noqa: PTH113 (Path.is_file raises on an overlong name)


def _decimal_marks(rows: list[Row]) -> frozenset[str]:
    cells = {cell for row in rows for cell in row.cells if "." in cell or "," in cell}
    plain = [
        digits
        for digits in map(_digits, cells)
        if _NUMBER.fullmatch(digits) and not _GROUPED.fullmatch(digits)
    ]
    return frozenset(mark for mark in ".," if any(mark in digits for digits in plain))
