"""Talking to the person at the terminal: messages out, requests to stop in."""

import select
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from soundbearing.report.text import printable

POLL_S = 0.1  # how soon a waiting loop notices a request to stop
WARNING_GAP_S = 30.0
STALLED_S = 1.0


@dataclass
class Stop:
    """A plain flag: a signal handler must not take the lock that an Event holds."""

    requested: bool = False

    def request(self, *_: object) -> None:
        self.requested = True


@contextmanager
def stop_on_signals() -> Iterator[Stop]:
    """Turn Ctrl-C, SIGTERM and a closed terminal into a request to stop."""
    stop = Stop()
    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # not under nohup
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, stop.request) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def say(message: str) -> None:
    """Print a line on standard error, unless its reader is gone or has stalled."""
    with suppress(OSError, ValueError):  # not every stream can be asked
        if not select.select([], [sys.stderr], [], STALLED_S)[1]:
            return
    with suppress(OSError):
        sys.stderr.write(f"{printable(message)}\n")
        sys.stderr.flush()


class Warner:
    """Prints a recurring warning, at most once in a while."""

    def __init__(self) -> None:
        self._due = 0.0

    def __call__(self, message: str) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + WARNING_GAP_S
            say(f"Warning: {message}")
