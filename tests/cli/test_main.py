import signal
import subprocess
import sys

import pytest
from recordings import QUICK, save, start

from soundbearing import InputError, __version__
from soundbearing.cli.main import run
from soundbearing.cli.options import parse_channels


def test_help_imports_nothing_heavy():
    script = "import sys; from soundbearing.cli.main import run; run(['--help']); print(*sys.modules)"
    words = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    assert {"locate", "demo", "arrays", "extract"} <= set(words)
    assert not {"numpy", "scipy", "numba", "matplotlib", "pydantic", "torch", "rich.console"} & set(words)


def test_version(capsys):
    assert run(["--version"]) == 0
    assert capsys.readouterr().out == f"soundbearing {__version__}\n"


def test_unknown_command_or_flag_exits_2(capsys):
    assert run(["locat"]) == 2
    assert run(["locate", "a.wav"]) == 2
    assert "--array" in capsys.readouterr().err


def test_names_stay_text(tmp_path, capsys):
    name = "[bold]x[red] :smile: \x1b[2J.wav"
    assert run(["locate", tmp_path / name, *QUICK]) == 2
    assert run(["locate", save(tmp_path / name, 40), *QUICK]) == 0
    for text in capsys.readouterr():
        assert "[bold]x[red] :smile: \\x1b[2J.wav" in text


def test_a_warning_is_one_plain_line(tmp_path, capsys):
    path = save(tmp_path / "cut.wav", 40)
    path.write_bytes(path.read_bytes()[:-12_000])
    assert run(["locate", path, *QUICK]) == 0
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(f"Warning: {path}")


@pytest.mark.parametrize(("how", "status"), [("close", 0), ("interrupt", 130)])
def test_a_closed_pipe_and_ctrl_c_end_quietly(tmp_path, how, status):
    # These rows overfill the pipe, so the command is still running when the first one is read.
    with start("locate", save(tmp_path / "a.wav", 40, 8), *QUICK, "-f", "odas", "--step", 0.02) as process:
        assert process.stdout.readline() == "{\n"
        if how == "close":
            process.stdout.close()
        else:
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        assert (process.stderr.read(), process.wait()) == ("", status)


@pytest.mark.parametrize("text", ["1,2,3,4", "1-4", "1 2 3 4", " 1, 2,3-4, ", "[1, 2, 3, 4]", "1;2;3 - 4"])
def test_channel_lists_as_people_type_them(text):
    assert parse_channels(text) == [1, 2, 3, 4]


@pytest.mark.parametrize("text", ["", "a,b", "-1,2", "1.5,2", "0-99999999"])
def test_unreadable_channel_lists(text):
    with pytest.raises(InputError, match="--channels"):
        parse_channels(text)
