"""What the benchmarks share: timers, Markdown tables, and putting those in the docs."""

import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

DOCS = Path(__file__).resolve().parents[1] / "docs"
TABLE_PATTERN = r"(?:\|.*\n)*"
Row = Sequence[object]

# A small process of its own, since a child starts with its parent's peak memory.
LAUNCHER = """
import os, subprocess, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
print(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, megabytes)
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    megabytes: float  # at the peak


def command_cost(*arguments: object, repeats: int = 1, **environment: str) -> Cost:
    """The median cost of a whole `soundbearing` process."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "soundbearing", *map(str, arguments)]
    runs = []
    for _ in range(repeats):
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
        if done.returncode:
            sys.exit(done.stderr)
        runs.append([float(word) for word in done.stdout.split()])
    return Cost(*map(statistics.median, zip(*runs, strict=True)))


def least_cpu_s(job: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time of several runs, which leaves out compiling and cold caches."""
    times = []
    for _ in range(repeats):
        began = time.process_time()
        job()
        times.append(time.process_time() - began)
    return min(times)


def mean_cpu_s(job: Callable[[], object], total_s: float = 0.3) -> float:
    """The mean CPU time of a job that is repeated until it has taken `total_s`."""
    began, runs = time.process_time(), 0
    while (spent := time.process_time() - began) < total_s:
        job()
        runs += 1
    return spent / runs


class Table:
    """A Markdown table that prints each row as it comes. All but the first `left` columns align right."""

    def __init__(self, *header: object, left: int = 1) -> None:
        self.text = ""
        print()
        self.add(*header)
        self._write("|" + "---|" * left + "--:|" * (len(header) - left))

    def add(self, *cells: object) -> None:
        self._write(f"| {' | '.join(map(str, cells))} |")

    def _write(self, line: str) -> None:
        print(line, flush=True)
        self.text += f"{line}\n"


def print_section(title: str, rows: Iterable[Row]) -> Table:
    """Prints a heading, and under it a table whose first row is its header."""
    print(f"\n### {title}", flush=True)
    rows = iter(rows)
    table = Table(*next(rows))
    for row in rows:
        table.add(*row)
    return table


def put_section(page: Path, title: str, table: Table) -> None:
    """Replaces the table under this heading, or adds both at the end of the page."""
    heading, text = f"### {title}\n\n", page.read_text("utf-8")
    if heading in text:
        replace_in(page, re.escape(heading) + TABLE_PATTERN, heading + table.text)
    else:
        page.write_text(f"{text}\n{heading}{table.text}", "utf-8")


def replace_in(page: Path, pattern: str, new: str) -> None:
    """Replaces the one match of a regular expression."""
    text, found = re.subn(pattern, lambda _: new, page.read_text("utf-8"))
    if found != 1:
        sys.exit(f"{page} should have one match of {pattern!r}, not {found}.")
    page.write_text(text, "utf-8")
