"""The `listen` command's work: one input, fanned out to the output, a recording, a page and a socket."""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from soundbearing.live.console import Stop, Warner, say
from soundbearing.live.feed import Feed
from soundbearing.live.listener import Listener
from soundbearing.live.odas_client import OdasClient
from soundbearing.live.outlet import Outlet
from soundbearing.live.recorder import Recorder
from soundbearing.report.feeding import writer_for

if TYPE_CHECKING:
    from soundbearing.live.capture import Capture
    from soundbearing.live.view import Viewer
    from soundbearing.locator import Locator
    from soundbearing.report.formats.base import Writer


@dataclass(frozen=True)
class Destinations:
    """Where a run's results go."""

    format: str = "table"
    output: Path | None = None
    record: Path | None = None
    connect: str | None = None
    viewer: Viewer | None = None


def run(locator: Locator, capture: Capture, to: Destinations, stop: Stop) -> None:
    """Listen until the input ends or a stop is requested. However it ends, the outputs are finished."""
    recorder = None if to.record is None else Recorder(to.record, capture)
    listener = Listener(locator, capture, recorder, stop)

    def live_writer(format: str, file: TextIO) -> Writer:
        writer = writer_for(locator, format, file, live=True)
        writer.begin(capture.name, capture.sample_rate)
        return writer

    warn, feed, odas = Warner(), None, None
    with ExitStack() as stack:
        if to.connect is not None:
            client = stack.enter_context(OdasClient(to.connect))
            odas = live_writer("odas", client)
        stack.enter_context(listener)
        if to.viewer:
            feed = Feed(locator, capture.name)
            stack.enter_context(to.viewer.showing_feed(feed))
        say(f"Listening: {capture.name}, {capture.channels} channels at {capture.sample_rate} Hz.")
        if to.output and not listener.wait_for_audio():  # an earlier file stays whole until audio comes
            return
        file = stack.enter_context(_open(to.output)) if to.output else sys.stdout
        outlet = Outlet(live_writer(to.format, file), stop)
        try:
            for step in listener:
                outlet.write(step, listener.started_at, wait=not capture.live)
                if outlet.dropped_s:
                    warn(f"{outlet.dropped_s:.1f} s of results dropped so far: their reader is too slow.")
                if feed:
                    feed.dropped_s = listener.dropped_s
                    feed.write(step)
                if odas:
                    odas.write(step)
        finally:
            listener.close()
            stream = listener.stream
            finished = outlet.finish(stream.result([]))
            if stream.duration_s:
                say(
                    f"Heard {stream.duration_s:.1f} s. Dropped {listener.dropped_s:.2f} s of audio "
                    f"and {outlet.dropped_s:.1f} s of results."
                )
            if not finished:
                say("Warning: the output's reader has stalled, so the last results were not written.")
                os._exit(0)  # an ordinary exit would wait to flush them
        if outlet.error:
            raise outlet.error


def _open(path: Path) -> TextIO:
    """In place, so that rows can be read as they come and outlast a power cut."""
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")
