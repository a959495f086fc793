"""The recent frames of a live run, shared by all viewers."""

from __future__ import annotations

import threading
from collections import deque
from itertools import islice
from typing import TYPE_CHECKING

from soundbearing.live.frames import Frame, Framer, describe
from soundbearing.live.page import to_json

if TYPE_CHECKING:
    from soundbearing.locator import Locator
    from soundbearing.results import Step

HISTORY_S = 30  # as much as the page's plot shows


class Feed:
    """Viewers pull from one ring of frames, so a slow viewer skips ahead and costs the run nothing."""

    def __init__(self, locator: Locator, name: str) -> None:
        facts = describe(locator, name) | {"history": HISTORY_S}
        self.greeting = f"retry: 500\nevent: run\ndata: {to_json(facts)}\n\n"
        self.dropped_s = 0.0
        self._framer = Framer(locator.grid)
        self._frames: deque[Frame] = deque(maxlen=int(HISTORY_S / locator.step) + 1)
        self._count = 0
        self._lock = threading.Lock()

    def write(self, step: Step) -> None:
        frame = self._framer(step)
        with self._lock:
            self._frames.append(frame)
            self._count += 1

    def since(self, seen: int) -> tuple[str, int]:
        """A server-sent event with the frames after the first `seen`, or "", and the new count."""
        with self._lock:
            newest, count = list(islice(reversed(self._frames), self._count - seen)), self._count
        if not newest:
            return "", count
        news = {"frames": [frame.to_dict() for frame in reversed(newest)], "dropped": self.dropped_s}
        return f"data: {to_json(news)}\n\n", count
