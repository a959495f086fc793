"""`--view`: the page for a live run or for a file, served from this process."""

from __future__ import annotations

import ipaddress
import os
import socket
import sys
import tempfile
import threading
import time
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import soundfile
import soxr

from soundbearing.errors import InputError
from soundbearing.live.console import POLL_S, say, stop_on_signals
from soundbearing.live.extras import require
from soundbearing.live.page import render_page

if TYPE_CHECKING:
    from starlette.routing import Route

    from soundbearing.audio.reading import Recording
    from soundbearing.live.feed import Feed
    from soundbearing.live.review import Review

DEFAULT_PORT = 8750
SEND_BUFFER_BYTES = 1 << 15  # the system's default would queue many minutes for a slow viewer
MAX_WAV_SAMPLES = 2_000_000_000  # of 16 bits, under the format's 4 GiB


class Viewer:
    """Holds an address from the start, so that a taken port is reported before any work is done.

    Args:
        port: by default 8750, or any free one if that is taken; 0 is any free one.
    """

    def __init__(self, host: str = "127.0.0.1", port: int | None = None) -> None:
        for module in ("starlette", "uvicorn"):
            require(module, "--view")
        self._listener = _listen_on(host, port)
        self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
        address, self.port = self._listener.getsockname()[:2]
        self._names = {"localhost", host.lower()}
        self._shared = not ipaddress.ip_address(address).is_loopback
        if self._shared:
            machine = socket.gethostname().lower()
            self._names |= {machine, f"{machine}.local"}
            host = machine if ipaddress.ip_address(address).is_unspecified else host
        self.url = f"http://[{host}]:{self.port}/" if ":" in host else f"http://{host}:{self.port}/"

    @contextmanager
    def showing_feed(self, feed: Feed) -> Iterator[None]:
        from soundbearing.live.server import events_route

        with self._showing(render_page(None), events_route(feed)):
            yield

    @contextmanager
    def showing_file(self, review: Review, recording: Recording) -> Iterator[None]:
        from soundbearing.live.server import audio_route

        with tempfile.TemporaryDirectory(prefix="soundbearing-") as folder:
            audio = Path(folder, "playback.wav")
            _write_playback(audio, recording, review.locator.array.channels_in(recording.channels))
            with self._showing(render_page(review.to_dict() | {"audio": "audio"}), audio_route(audio)):
                yield

    def serve_file(self, review: Review, recording: Recording) -> None:
        """Show a recording until Ctrl-C or SIGTERM."""
        sys.stdout.flush()
        with stop_on_signals() as stop, self.showing_file(review, recording):
            say("Press Ctrl-C to stop.")
            while not stop.requested:
                time.sleep(POLL_S)

    @contextmanager
    def _showing(self, html: str, route: Route) -> Iterator[None]:
        from soundbearing.live.server import page_route, serving

        with self._listener, serving(self._listener, [page_route(html), route], self._names):
            say(f"View at {self.url}" + " (anyone on the network can open it)" * self._shared)
            if _at_a_desktop():
                threading.Thread(target=webbrowser.open, args=(self.url,), daemon=True).start()
            yield


def _listen_on(host: str, port: int | None) -> socket.socket:
    if port is None:
        with suppress(InputError):
            return _listen_on(host, DEFAULT_PORT)
    try:
        if not host:
            raise OSError("the host is empty")
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port or 0), family=family)
    except (OSError, OverflowError, TypeError) as error:
        raise InputError(
            f"Cannot serve the view on {host!r}, port {port or 0} ({error}). Give --host an address of this "
            "machine and --port a free port; --port 0 picks one."
        ) from error


def _at_a_desktop() -> bool:
    """Whether a browser would open in a window, and print nothing into piped results."""
    has_screen = sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ))
    return has_screen and sys.stdout.isatty()


def _write_playback(path: Path, recording: Recording, channels: list[int]) -> None:
    """Save the microphone of median peak, so neither a dead nor a clipping one, at a level fit to hear."""
    peaks = np.zeros(len(channels))
    for block in recording.blocks():
        peaks = np.maximum(peaks, np.abs(block[:, channels]).max(0, initial=0))
    chosen = peaks.argsort()[len(peaks) // 2]
    gain = 0.7 / max(float(peaks[chosen]), 1e-3)
    seconds = max(recording.frames / recording.sample_rate, 1)
    rate = int(min(max(recording.sample_rate, 8000), 48_000, MAX_WAV_SAMPLES / seconds))
    resampler = soxr.ResampleStream(recording.sample_rate, rate, 1)
    with soundfile.SoundFile(path, "w", rate, 1, "PCM_16") as file:
        for block in recording.blocks():
            file.write(resampler.resample_chunk(block[:, channels[chosen]] * gain))
        file.write(resampler.resample_chunk(np.zeros(0, np.float32), last=True))
