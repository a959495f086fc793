"""Writing results from a thread, so that a slow reader never holds up listening."""

from __future__ import annotations

import threading
import time
from typing import TYPE_CHECKING

from soundbearing.live.backlog import Backlog
from soundbearing.live.console import POLL_S, Stop

if TYPE_CHECKING:
    from soundbearing.report.formats.base import Writer
    from soundbearing.results import Result, Step

MAX_LAG_S = 30.0  # of results that wait for the reader; more than an input's backlog releases at once
PATIENCE_S = 3.0  # with a reader that has stalled, once asked to stop


class Outlet:
    """A writer behind a bounded queue. If writing fails, it keeps the `error` and requests a stop."""

    def __init__(self, writer: Writer, stop: Stop) -> None:
        self.error: Exception | None = None
        self._writer = writer
        self._stop = stop
        self._steps: Backlog[tuple[Step, float]] = Backlog(int(MAX_LAG_S / writer.setup.step_s) + 1)
        self._result: Result | None = None
        self._thread = threading.Thread(target=self._run, name="output", daemon=True)
        self._thread.start()

    @property
    def dropped_s(self) -> float:
        return self._steps.dropped * self._writer.setup.step_s

    def write(self, step: Step, started_at: float, *, wait: bool) -> None:
        """Queue a step. With `wait`, nothing is dropped to make room for it."""
        while wait and not self._stop.requested and not self._steps.wait_for_room(POLL_S):
            pass
        self._steps.put((step, started_at))

    def finish(self, result: Result) -> bool:
        """Write the rest. False if the reader is stuck and the run was asked to stop."""
        self._result = result
        self._steps.close()
        left, moved = len(self._steps), time.monotonic()
        while self._thread.is_alive():
            if len(self._steps) < left or not self._stop.requested:
                left, moved = len(self._steps), time.monotonic()
            elif time.monotonic() - moved > PATIENCE_S:
                return False
            self._thread.join(POLL_S)
        return True

    def _run(self) -> None:
        try:
            self._writer.file.flush()  # the header
            while (item := self._steps.get()) is not None:
                step, self._writer.started_at = item
                self._writer.write(step)
            if self._result is not None:
                self._writer.conclude(self._result)
        except Exception as error:
            self.error = error
            self._steps.close()
            self._stop.request()
