"""Finds the samples of WAV, RF64, AIFF and CAF files whose header gives the wrong length.

A recorder writes the length last, so a killed one leaves zero, or the length of its first block. The
decoder believes that figure and would silently drop the rest.
"""

import io
import os
import struct
from typing import Any, BinaryIO, NamedTuple

MAX_CHUNKS = 200
MAX_HEADER_BYTES = 1 << 24


class _Container(NamedTuple):
    first_chunk: int  # byte offset
    size_format: str  # of each chunk's length
    audio_chunk: bytes
    lead: int  # bytes in the audio chunk before its samples
    alignment: int
    big_endian: bool


_CONTAINERS = {
    b"RIFF": _Container(12, "<I", b"data", 0, 2, False),
    b"RF64": _Container(12, "<I", b"data", 0, 2, False),
    b"FORM": _Container(12, ">I", b"SSND", 8, 2, True),
    b"caff": _Container(8, ">Q", b"data", 4, 1, True),
}


class Unfinished(NamedTuple):
    header: bytes  # a file of its own, which tells the rate, channels and sample type
    start: int  # byte offset of the samples, which run to the end of the file
    big_endian: bool  # unless the header says otherwise
    problem: str | None  # None where the header validly says "length unknown"


def find_unfinished(file: BinaryIO) -> Unfinished | None:
    """Where the samples lie, if the header misstates their length; None for any other file."""
    end = file.seek(0, os.SEEK_END)
    file.seek(0)
    opening = file.read(36)
    container = _CONTAINERS.get(opening[:4])
    if container is None or (found := _audio_chunk(file, container)) is None:
        return None
    body, size = found
    width = struct.calcsize(container.size_format)
    unknown = size == 256**width - 1
    if opening[:4] == b"RF64" and unknown:
        size, unknown = int.from_bytes(opening[28:36], "little"), False
    start = body + container.lead
    if body + size > end:
        problem = None if unknown else "is cut short"
    elif size >= container.lead and _ends_properly(file, container, body + size, end, size > container.lead):
        return None
    else:
        problem = "has an unfinished header"
    file.seek(0)
    header = file.read(body - width) + struct.pack(container.size_format, container.lead)
    return Unfinished(header + bytes(container.lead), start, container.big_endian, problem)


def _audio_chunk(file: BinaryIO, container: _Container) -> tuple[int, int] | None:
    """The offset and stated size of the audio chunk's body."""
    place = container.first_chunk
    for _ in range(MAX_CHUNKS):
        if place > MAX_HEADER_BYTES or (chunk := _chunk_at(file, container, place)) is None:
            break
        name, body, size = chunk
        if name == container.audio_chunk:
            return body, size
        place = body + size + size % container.alignment
    return None


def _chunk_at(file: BinaryIO, container: _Container, place: int) -> tuple[bytes, int, int] | None:
    file.seek(place)
    length = 4 + struct.calcsize(container.size_format)
    if len(head := file.read(length)) < length:
        return None
    return head[:4], place + length, struct.unpack(container.size_format, head[4:])[0]


def _ends_properly(file: BinaryIO, container: _Container, place: int, end: int, has_audio: bool) -> bool:
    """Whether what follows the stated end is metadata or padding, rather than more samples."""
    if end - place <= (512 if has_audio else 1):
        return True
    for start in (place, place + 1):  # writers differ on padding
        if chunk := _chunk_at(file, container, start):
            name, body, size = chunk
            if name[:3] == b"ID3" or (
                name.replace(b" ", b"").replace(b"_", b"").isalnum() and body + size <= end
            ):
                return True
    return False


class Tail(io.RawIOBase):
    """The part of a file from `start` on, as a file of its own."""

    def __init__(self, file: BinaryIO, start: int) -> None:
        self._file, self._start = file, start
        file.seek(start)

    def read(self, size: int = -1) -> bytes:
        return self._file.read(size)

    def readinto(self, buffer: Any) -> int:
        return self._file.readinto(buffer)  # type: ignore[attr-defined]

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset + self._start * (whence == os.SEEK_SET), whence) - self._start

    def tell(self) -> int:
        return self._file.tell() - self._start
