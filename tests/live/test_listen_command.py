import json
import signal
import socket
import sys
import threading
import time
from datetime import datetime

import numpy as np
import pytest
import scenes
import soundfile

from soundbearing.cli.main import run
from soundbearing.live.console import say

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and pipes")


def test_a_pipe_gives_exactly_what_a_file_gives(listen, talker, tmp_path, capsys):
    audio, path = talker(70, 2.03), tmp_path / "same.wav"
    soundfile.write(path, audio, 16000)
    command = listen("--format", "csv")
    for start in range(0, audio.nbytes, 4999):
        command.stdin.write(audio.tobytes()[start : start + 4999])
    command.stdin.close()
    assert run(["locate", path, "--array", "circle:6:0.05", "--method", "srp-phat", "--format", "csv"]) == 0
    expected = capsys.readouterr().out
    assert expected.count("\n") > 15
    assert command.stdout.read().decode() == expected
    assert command.status() == 0


def test_rows_come_while_the_input_is_open_with_wall_time(listen, talker):
    before = time.time()
    command = listen("--format", "jsonl")
    command.stdin.write(talker(200, 1).tobytes())
    row = json.loads(command.stdout.readline())
    assert scenes.azimuth_gap(row["azimuth_deg"], 200) < 5
    assert before - 1 < datetime.fromisoformat(row["wall_time"]).timestamp() < time.time() + 1


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_leaves_the_output_and_recording_whole(listen, talker, tmp_path, wait_until, name):
    audio, output, take = talker(70), tmp_path / "out.json", tmp_path / "take.wav"
    command = listen("-o", output, "--record", take)
    command.stdin.write(audio.tobytes())
    wait_until(lambda: take.exists() and take.stat().st_size > audio.nbytes)
    command.send_signal(getattr(signal, name))
    assert command.status() == 0
    (source,) = json.loads(output.read_text())["sources"]
    assert scenes.azimuth_gap(source["azimuth_deg"], 70) < 3
    assert np.array_equal(soundfile.read(take, dtype="int16")[0], audio)


def test_a_recording_outlasts_a_kill(listen, talker, tmp_path, wait_until):
    audio, take = talker(70, 1), tmp_path / "take.wav"
    command = listen("--record", take)
    command.stdin.write(audio.tobytes())
    wait_until(lambda: take.exists() and take.stat().st_size > audio.nbytes)
    command.kill()
    command.wait()
    assert np.array_equal(soundfile.read(take, dtype="int16")[0], audio)


def test_a_closed_pipe_ends_the_run(listen, talker):
    command = listen("--format", "csv")
    assert command.stdout.readline().startswith(b"time_s,")
    command.stdout.close()
    command.stdin.write(talker(70, 0.33).tobytes())  # fits in the pipe, and leaves it open
    assert command.status() == 0
    assert "Error" not in command.messages


def test_a_stalled_reader_does_not_block_stopping(listen, talker, tmp_path, wait_until):
    audio, take = talker(70, 20), tmp_path / "take.wav"
    command = listen("--format", "odas", "--record", take)  # more text than a pipe holds
    command.stdin.write(audio.tobytes())
    wait_until(lambda: take.exists() and take.stat().st_size > audio.nbytes)
    command.terminate()
    assert command.status() == 0
    assert soundfile.info(take).frames == len(audio)
    assert command.stdout.read().endswith(b"]\n}\n")


def test_a_stalled_reader_of_messages_holds_nothing_up(monkeypatch):
    reading, writing = socket.socketpair()
    with reading, writing, writing.makefile("w") as errors:
        writing.setblocking(False)
        with pytest.raises(BlockingIOError):
            writing.sendall(bytes(1 << 26))
        writing.setblocking(True)
        monkeypatch.setattr(sys, "stderr", errors)
        speaker = threading.Thread(target=say, args=("unheard",), daemon=True)
        speaker.start()
        speaker.join(60)
        assert not speaker.is_alive()


def test_no_audio_keeps_an_earlier_output(listen, tmp_path):
    output = tmp_path / "out.csv"
    output.write_text("earlier")
    command = listen("-o", output)
    command.stdin.close()
    assert command.status() == 2
    assert "no audio" in command.messages
    assert output.read_text() == "earlier"


def test_the_output_cannot_be_the_redirected_input(listen, talker, tmp_path):
    raw = tmp_path / "audio.raw"
    talker(70, 1).tofile(raw)
    with raw.open("rb") as file:
        command = listen("-o", raw, "--format", "csv", stdin=file)
    assert command.status() == 2
    assert raw.stat().st_size == 16000 * 12


def test_connect_sends_every_step_of_a_recording(listen, talker):
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = listen("--connect", f"127.0.0.1:{server.getsockname()[1]}", "--format", "json")
        with server.accept()[0] as connection, connection.makefile() as received:
            command.stdin.write(talker(90).tobytes())
            command.stdin.close()
            objects = json.loads("[" + received.read().replace("}\n{", "},{") + "]")
    assert [entry["timeStamp"] for entry in objects] == list(range(1, 21))
    assert objects[10]["src"][0]["y"] > 0.85
    assert command.status() == 0


@pytest.mark.parametrize(
    ("args", "hint"),
    [
        ("--stdin", "--array"),
        ("--stdin --array circle:6:0.05", "--rate and --input-channels"),
        ("--stdin --array circle:6:0.05 --device 1", "one of them"),
        ("--array circle:6:0.05 --pcm s16le", "Add --stdin"),
        ("--array circle:6:0.05 -o take.wav", "named like a recording"),
    ],
)
def test_bad_flags_name_the_fix(args, hint, capsys):
    assert run(["listen", *args.split()]) == 2
    assert hint in capsys.readouterr().err


def test_the_summary_names_dead_microphones_and_what_they_cost(listen, talker):
    command = listen("--format", "json")
    audio = talker(70) * np.array([1, 0, 0, 1, 0, 0], np.int16)
    summary = json.loads(command.communicate(audio.tobytes())[0])
    assert len(summary["warnings"]) == 4
    assert "line" in summary["ambiguity"]
