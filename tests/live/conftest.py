import re
import subprocess
import sys
import time

import numpy as np
import pytest
import scenes

PATIENCE_S = 120  # only a failing test waits this long


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return found


@pytest.fixture(name="wait_until")
def wait_until_fixture():
    return wait_until


@pytest.fixture(scope="session")
def talker():
    """Makes int16 audio of one source, as circle:6:0.05 hears it."""

    def make(azimuth_deg, seconds=2.0):
        heard = scenes.plane_wave(scenes.bursts(seconds), scenes.ring(), azimuth_deg, 20)
        return np.round(scenes.with_hiss(heard) * 32768).astype("<i2")

    return make


class Command(subprocess.Popen):
    """A running `soundbearing` command, whose messages go to a file."""

    def __init__(self, args, log, **options):
        self._log = log
        with log.open("wb") as errors:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors, "bufsize": 0}
            super().__init__([sys.executable, "-m", "soundbearing", *map(str, args)], **pipes | options)

    @property
    def messages(self):
        return self._log.read_text()

    def says(self, pattern):
        wait_until(lambda: re.search(pattern, self.messages) or self.poll() is not None)
        match = re.search(pattern, self.messages)
        assert match, self.messages
        return match

    def status(self):
        status = self.wait(PATIENCE_S)
        assert "Traceback" not in self.messages and "Exception" not in self.messages, self.messages
        return status


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)  # it would hide a missing flush
    started = []

    def start(*args, **options):
        started.append(Command(args, tmp_path / f"messages-{len(started)}.txt", **options))
        return started[-1]

    yield start
    for command in started:
        with command:
            command.kill()


@pytest.fixture
def listen(start):
    """Starts `listen` on standard input, for the `talker` fixture's audio."""
    layout = ["--stdin", "--rate", 16000, "--input-channels", 6, "--array", "circle:6:0.05"]
    return lambda *args, **options: start("listen", *layout, "--method", "srp-phat", *args, **options)


@pytest.fixture(scope="session")
def locator():
    from soundbearing.geometry.array import MicArray
    from soundbearing.locator import Locator

    return Locator(MicArray.load("circle:6:0.05"), "srp-phat")
