import socket

import pytest

from soundbearing import InputError
from soundbearing.live.odas_client import MAX_MESSAGES, OdasClient


@pytest.fixture
def receiver():
    """A port that refuses connections until `listen` is called."""
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(120)
        yield server


def address_of(server):
    return f"127.0.0.1:{server.getsockname()[1]}"


def test_a_late_receiver_gets_the_newest_messages(receiver):
    with OdasClient(address_of(receiver)) as client:
        for number in range(1000):
            print(number, file=client, flush=True)
        receiver.listen()
        with receiver.accept()[0] as connection, connection.makefile() as lines:
            assert [int(lines.readline()) for _ in range(MAX_MESSAGES)] == list(
                range(1000 - MAX_MESSAGES, 1000)
            )


def test_it_reconnects_to_a_restarted_receiver(receiver, wait_until):
    receiver.listen()
    with OdasClient(address_of(receiver)) as client:
        receiver.accept()[0].close()
        receiver.setblocking(False)

        def reconnected():
            print("whole message", file=client, flush=True)
            try:
                return receiver.accept()[0]
            except BlockingIOError:
                return None

        with wait_until(reconnected) as connection, connection.makefile() as lines:
            connection.settimeout(120)
            print("whole message", file=client, flush=True)
            assert lines.readline() == "whole message\n"


def test_a_file_loses_nothing(receiver):
    receiver.listen()
    with OdasClient(address_of(receiver), lossless=True) as client:
        for number in range(500):
            print(number, file=client, flush=True)
    with receiver.accept()[0] as connection, connection.makefile() as lines:
        assert list(map(int, lines)) == list(range(500))


def test_unsent_messages_are_reported(receiver, capsys):
    with OdasClient(address_of(receiver)) as client:
        print("lost", file=client, flush=True)
    assert "1 of 1 messages were not sent" in capsys.readouterr().err


@pytest.mark.parametrize(
    "address", ["", "9000", ":9000", "localhost", "localhost:x", "localhost:70000", "a..b:1"]
)
def test_bad_addresses_are_refused(address):
    with pytest.raises(InputError, match="HOST:PORT"):
        OdasClient(address)
