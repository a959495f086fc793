"""What every live input has in common, and raw PCM from a pipe."""

from __future__ import annotations

import math
import os
import threading
import time
from dataclasses import dataclass

import numpy as np

from soundbearing.aliases import Floats
from soundbearing.audio.samples import MAX_CHANNELS, checked_sample_rate
from soundbearing.errors import InputError, unknown_name
from soundbearing.live.backlog import Backlog
from soundbearing.live.console import say

MAX_LAG_S = 20.0  # of audio that waits to be processed; older live audio is dropped
RECORDED_LEAD_S = 5.0  # input this far ahead of the clock is a recording
CLOCK_TOLERANCE = 1.02
READ_BYTES = 1 << 18
# Bytes per sample, the type that holds one, and the soundfile subtype that keeps it exactly
PCM_FORMATS = {
    "s16le": (2, "<i2", "PCM_16"),
    "s24le": (3, "<i4", "PCM_24"),
    "s32le": (4, "<i4", "PCM_32"),
    "f32le": (4, "<f4", "FLOAT"),
}


@dataclass(frozen=True)
class Chunk:
    """Audio as it arrived.

    Attributes:
        start: the number of samples before it, lost ones included.
        samples: (samples, channels), in the input's own type.
        arrived_at: Unix time.
    """

    start: int
    samples: Floats
    arrived_at: float


class Capture:
    """An input whose own thread fills `chunks`, and closes it when the input ends.

    Attributes:
        subtype: the soundfile subtype that holds its samples exactly.
        live: False once it proves to be a recording, which can be kept waiting and so loses nothing.
        started_by: the latest Unix time that sample 0 can have had, judging by the newest live audio.
        failure: why it ended, if it should not have.
    """

    def __init__(self, name: str, sample_rate: float, channels: int, subtype: str) -> None:
        if not 1 <= channels <= MAX_CHANNELS:
            raise InputError(f"--input-channels is {channels}. Give a number from 1 to {MAX_CHANNELS}.")
        self.name = name
        self.sample_rate = checked_sample_rate(sample_rate, name)
        self.channels = channels
        self.subtype = subtype
        self.live = True
        self.started_by = math.inf
        self.failure: str | None = None
        self.chunks: Backlog[Chunk] = Backlog(int(MAX_LAG_S * sample_rate))
        self._position = 0

    def start(self) -> None:
        """Begin, if it has not."""

    def check(self) -> None:
        """Called while nothing arrives: end the input if it is gone."""

    def close(self) -> None:
        self.chunks.close()

    def _deliver(self, samples: Floats) -> None:
        chunk = Chunk(self._position, samples, time.time())
        self._position += len(samples)
        if self.live:
            self.started_by = chunk.arrived_at - self._position / self.sample_rate
        self.chunks.put(chunk, len(samples))

    def _fail(self, reason: str) -> None:
        if not self.chunks.closed:
            self.failure = reason
            self.chunks.close()


class PcmPipe(Capture):
    """Interleaved raw samples from a file descriptor. It reads from the start, so no recorder overruns."""

    def __init__(self, descriptor: int, sample_rate: float, channels: int, pcm: str = "s16le") -> None:
        name = pcm.lower().replace("_", "")  # also as arecord spells it: S16_LE
        if pcm.lower() == "s24_le":
            raise InputError("ALSA's S24_LE pads samples to 4 bytes. Record S24_3LE and give --pcm s24le.")
        name = {"s243le": "s24le", "floatle": "f32le"}.get(name, name)
        if name not in PCM_FORMATS:
            raise unknown_name("PCM format", pcm, PCM_FORMATS)
        self._width, self._dtype, subtype = PCM_FORMATS[name]
        super().__init__("Standard input", sample_rate, channels, subtype)
        threading.Thread(target=self._read, args=(descriptor,), name="capture", daemon=True).start()

    def _read(self, descriptor: int) -> None:
        began, frame_bytes, held = time.monotonic(), self._width * self.channels, b""
        try:
            while not self.chunks.closed and (data := os.read(descriptor, READ_BYTES)):
                held += data
                if self._position == 0 and _has_header(held):
                    return self._fail(
                        f"{self.name} starts with a file header, not raw samples. Record raw PCM "
                        "(arecord -t raw, sox -t raw, ffmpeg -f s16le), or give the file to `locate`."
                    )
                if whole := len(held) // frame_bytes * frame_bytes:
                    due_s = (time.monotonic() - began) * CLOCK_TOLERANCE + RECORDED_LEAD_S
                    self.live &= (self._position + whole / frame_bytes) / self.sample_rate < due_s
                    if not self.live:
                        self.chunks.wait_for_room()
                    samples = self._decode(held[:whole])
                    if self._position == 0 and _are_not_floats(samples):
                        return self._fail(f"{self.name} does not hold 32-bit float samples. Check --pcm.")
                    self._deliver(samples)
                    held = held[whole:]
        except OSError as error:
            return self._fail(f"Cannot read standard input: {error.strerror}. Pipe raw PCM into it.")
        if held and self._position and not self.chunks.closed:
            say(f"Warning: the input ends {len(held)} bytes into a frame. Check --pcm and --input-channels.")
        return self.chunks.close()

    def _decode(self, data: bytes) -> Floats:
        if self._width == 3:  # into the high bytes of 32-bit samples
            data = np.pad(np.frombuffer(data, np.uint8).reshape(-1, 3), [(0, 0), (1, 0)]).tobytes()
        return np.frombuffer(data, self._dtype).reshape(-1, self.channels)


def _has_header(data: bytes) -> bool:
    return data[:4] in (b"RIFF", b"RF64", b"riff", b"fLaC", b"OggS", b"FORM", b"caff", b".snd")


def _are_not_floats(samples: Floats) -> bool:
    """Integers that are read as floats span every magnitude, and negative ones near zero are NaN."""
    return samples.dtype.kind == "f" and samples.size >= 64 and bool(np.mean(~(np.abs(samples) < 1e12)) > 0.3)
