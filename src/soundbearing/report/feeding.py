"""Running a recording through a locator and into writers, a block at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol, TextIO

from soundbearing.report.formats.base import Writer
from soundbearing.report.writers import make_writer

if TYPE_CHECKING:
    from soundbearing.audio.reading import Recording
    from soundbearing.locator import Locator
    from soundbearing.results import Result, Step


class StepSink(Protocol):
    def write(self, step: Step) -> None: ...


def writer_for(
    locator: Locator, format: str, file: TextIO, *, several: bool = False, live: bool = False
) -> Writer:
    """A writer of this locator's results. Call its `begin` before each recording."""
    return make_writer(
        format, file, array=locator.array, step_s=locator.step, band=locator.band, several=several, live=live
    )


def feed(
    locator: Locator,
    recording: Recording,
    sinks: Sequence[StepSink],
    advance: Callable[[float], None] = lambda seconds: None,
) -> Result:
    """Give every step to each sink. The result keeps no detections, so memory is flat."""
    stream = locator.stream(recording.sample_rate, name=recording.name)

    def deliver(steps: list[Step]) -> None:
        for sink in sinks:
            for step in steps:
                sink.write(step)

    for block in recording.blocks():
        deliver(stream.steps(block))
        advance(len(block) / recording.sample_rate)
    deliver(stream.last_steps())
    return stream.result([])
