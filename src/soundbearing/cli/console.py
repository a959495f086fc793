"""Messages and progress bars, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from soundbearing.report.text import plain_console, printable, printable_lines

PATIENCE_S = 0.5  # quicker jobs show no bar


def say(message: str) -> None:
    """Print a message as plain text."""
    print(printable_lines(message), file=sys.stderr, flush=True)


@contextmanager
def progress(label: str, total: float | None, *, show: bool = True) -> Iterator[Callable[[float], None]]:
    """Yield `advance(amount)`. A bar appears once the job proves slow, and only on a terminal."""
    if not (show and sys.stderr.isatty()):
        yield lambda amount: None
        return
    due = time.monotonic() + PATIENCE_S
    done = 0.0
    bar = None

    def advance(amount: float) -> None:
        nonlocal done, bar
        done += amount
        if bar is None and time.monotonic() > due:
            from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

            name = TextColumn("{task.description}", markup=False)
            columns = name, BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
            console = plain_console(sys.stderr)
            bar = stack.enter_context(
                Progress(*columns, console=console, transient=True, redirect_stdout=False)
            )
            bar.add_task(printable(label), total=total, completed=int(done))
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as stack:
        yield advance
