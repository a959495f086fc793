"""Running a locator on a live input."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from soundbearing.errors import InputError
from soundbearing.live.console import POLL_S, Stop, Warner

if TYPE_CHECKING:
    from soundbearing.live.capture import Capture, Chunk
    from soundbearing.live.recorder import Recorder
    from soundbearing.locator import Locator
    from soundbearing.results import Step

CLOCK_SLEW = 0.9  # `started_at` moves back at most this fast, so wall times never run backwards


class Listener:
    """The steps of a live input. Use it in a `with` block, and iterate over it.

    Lost audio is skipped, so that `time_s` stays right. If the input breaks, iteration raises an
    InputError after the last step.

    Attributes:
        stream: has the `sources()` and `duration_s` so far.
        dropped_s: the audio lost so far.
        started_at: the Unix time of time 0, kept true through stalls and a sound card's drift.
    """

    def __init__(
        self, locator: Locator, capture: Capture, recorder: Recorder | None = None, stop: Stop | None = None
    ) -> None:
        locator.array.channels_in(capture.channels, capture.name)
        self.locator = locator
        self.capture = capture
        self.stream = locator.stream(sample_rate=capture.sample_rate)
        self.dropped_s = 0.0
        self.started_at = 0.0
        self._recorder = recorder
        self._stop = stop or Stop()
        self._position = 0
        self._warn = Warner()

    def __enter__(self) -> Listener:
        self._warm_up()
        self.capture.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.capture.close()
        if self._recorder:
            self._recorder.close()

    def wait_for_audio(self) -> bool:
        """Whether there is any; False if stopped first. An input that ends without any is an error."""
        while not len(self.capture.chunks) and self._expecting():
            time.sleep(POLL_S / 10)
        if not (len(self.capture.chunks) or self._stop.requested):
            empty = f"{self.capture.name} held no audio. Check the program that feeds it."
            raise InputError(self.capture.failure or empty)
        return len(self.capture.chunks) > 0

    def __iter__(self) -> Iterator[Step]:
        if not self.wait_for_audio():
            return
        chunks = self.capture.chunks
        while self._expecting() or len(chunks):
            if (chunk := chunks.get(POLL_S)) is not None:
                yield from self._process(chunk)
        yield from self.stream.last_steps()
        if self.capture.failure:
            raise InputError(self.capture.failure)

    def _expecting(self) -> bool:
        """Whether more audio may come."""
        if self._stop.requested:
            self.capture.close()
        elif not len(self.capture.chunks):
            self.capture.check()
        return not self.capture.chunks.closed

    def _process(self, chunk: Chunk) -> list[Step]:
        rate, lost = self.capture.sample_rate, chunk.start - self._position
        started_at = chunk.arrived_at - (chunk.start + len(chunk.samples)) / rate
        if self.capture.live:  # audio that was held up on its way comes in a burst, whose end is on time
            started_at = min(started_at, self.capture.started_by)
        if self.capture.live or self._position == 0:
            self.started_at = max(started_at, self.started_at - CLOCK_SLEW * len(chunk.samples) / rate)
        self._position = chunk.start + len(chunk.samples)
        if lost:
            self.dropped_s += lost / rate
            self._warn(f"{self.dropped_s:.2f} s of audio dropped so far: the computer is not keeping up.")
            self.stream.skip(lost)
        if self._recorder:
            self._recorder.skip(lost)
            self._recorder.write(chunk.samples)
        return self.stream.steps(chunk.samples)

    def _warm_up(self) -> None:
        """Compile and load everything on a throwaway stream, before a sound card's clock starts."""
        rate = self.capture.sample_rate
        noise = np.random.default_rng(0).normal(0, 0.1, (int(rate / 2), self.capture.channels))
        self.locator.stream(sample_rate=rate).steps(noise)
