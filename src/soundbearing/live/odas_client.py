"""`--connect`: sending text to a TCP server, as ODAS sends its tracks to a viewer."""

from __future__ import annotations

import io
import socket
import threading
import time
from urllib.parse import urlsplit

from soundbearing.errors import InputError
from soundbearing.live.backlog import Backlog
from soundbearing.live.console import POLL_S, say

RETRY_S = 0.5
TIMEOUT_S = 10.0  # for connecting, and for a receiver that has stopped reading
LINGER_S = 1.0  # for a live run's last messages
MAX_MESSAGES = 100
SEND_BUFFER_BYTES = 1 << 14  # bounds a slow receiver's lag


class OdasClient(io.StringIO):
    """A text file that sends each flushed piece whole, from a thread that keeps reconnecting.

    Args:
        address: HOST:PORT.
        lossless: wait for the receiver, as suits a file. Otherwise old messages make way for new ones.
    """

    _backlog: Backlog[bytes] | None = None  # unset if the address is refused; close() runs even then

    def __init__(self, address: str, *, lossless: bool = False) -> None:
        super().__init__()
        self._address = address
        self._endpoint = _parse(address)
        self._lossless = lossless
        self._sent = self._flushed = 0
        self._abandoned = threading.Event()
        self._backlog = Backlog(MAX_MESSAGES)
        self._thread = threading.Thread(target=self._keep_sending, args=(self._backlog,), daemon=True)
        self._thread.start()

    def flush(self) -> None:
        if self._backlog is None or not (message := self.getvalue()):
            return
        self.seek(0)
        self.truncate()
        while self._lossless and not self._backlog.wait_for_room(POLL_S):
            pass
        self._backlog.put(message.encode())
        self._flushed += 1

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._lossless &= error_type is None  # after Ctrl-C or a failure, wait for nobody
        self.close()

    def close(self) -> None:
        if self._backlog is not None and not self._backlog.closed:
            self.flush()
            self._backlog.close()
            self._thread.join(None if self._lossless else LINGER_S)
            self._abandoned.set()
            if unsent := self._flushed - self._sent:
                say(f"{unsent} of {self._flushed} messages were not sent to {self._address}.")
        super().close()

    def _keep_sending(self, backlog: Backlog[bytes]) -> None:
        complained = False
        while not (backlog.finished or self._abandoned.is_set()):
            try:
                with socket.create_connection(self._endpoint, TIMEOUT_S) as connection:
                    say(f"Connected to {self._address}.")
                    complained = False
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
                    connection.settimeout(None if self._lossless else TIMEOUT_S)
                    while (message := backlog.get()) is not None:
                        connection.sendall(message)
                        self._sent += 1
            except OSError as error:
                if not complained:
                    say(f"Cannot reach {self._address} ({error.strerror or error}). Retrying.")
                complained = True
                time.sleep(RETRY_S)


def _parse(address: str) -> tuple[str, int]:
    problem = InputError(f"Cannot read the address {address!r}. Write HOST:PORT, such as 127.0.0.1:9000.")
    try:
        parts = urlsplit(f"//{address.strip()}")
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError as error:
        raise problem from error
    if not host or not port or parts.path:
        raise problem
    return host, port
