import csv
import io
import json
import socket
import sys
import tracemalloc
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import soundfile
from recordings import QUICK, save, sound_from, start
from scenes import RATE, azimuth_gap

from soundbearing.cli import console
from soundbearing.cli.main import run

HEADER = "time_s,track,azimuth_deg,elevation_deg,confidence,level_db"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(Path("a.wav"), 40)


def locate(*args):
    return run(["locate", *QUICK, *args])


def azimuths(capsys, *args):
    assert locate("-f", "json", *args) == 0
    return [source["azimuth_deg"] for source in json.loads(capsys.readouterr().out)["sources"]]


def test_table_gives_the_direction_and_what_the_array_cannot_tell(capsys):
    assert locate("a.wav") == 0
    heading, _, _, row, note = capsys.readouterr().out.splitlines()
    assert heading == "a.wav: 1 source in 1.0 s"
    assert azimuth_gap(float(row.split()[1]), 40) < 2
    assert "mirror" in note


def test_silence_says_so(capsys):
    assert locate(save(Path("quiet.wav"), None)) == 0
    assert capsys.readouterr().out == "quiet.wav: no source in 1.0 s\n"


def test_array_flags_reach_the_locator(capsys):
    assert azimuths(capsys, "a.wav", "--rotate", -90) == pytest.approx([310], abs=2)
    assert azimuths(capsys, "a.wav", "--channels", "0,5-1") == pytest.approx([320], abs=2)
    assert azimuths(capsys, "a.wav", "--array", "circle:6:5", "--unit", "cm") == pytest.approx([40], abs=2)


def test_the_extension_chooses_the_format(capsys):
    assert locate("a.wav", "-o", "out.CSV", "--step", 0.25) == 0
    assert capsys.readouterr().out == ""
    header, *rows = Path("out.CSV").read_text().splitlines()
    assert header == HEADER
    assert [float(row.split(",")[0]) for row in rows] == [0.125, 0.375, 0.625, 0.875]


def test_mono_files_in_the_order_given_or_a_folder_in_counting_order(capsys):
    Path("take").mkdir()
    paths = [f"take/mic{number}.wav" for number in range(7, 13)]
    for path, samples in zip(paths, sound_from(100).T, strict=True):
        soundfile.write(path, samples, RATE)
    assert azimuths(capsys, "--mono-files", *paths[1:], paths[0]) == pytest.approx([40], abs=2)
    assert azimuths(capsys, "--mono-files", "take") == pytest.approx([100], abs=2)


def test_several_inputs_name_their_file_and_outlast_a_corrupt_one(capsys):
    save(Path("=b.wav"), 200)
    Path("bad.wav").write_bytes(b"not audio")
    assert locate("a.wav", "bad.wav", "=b.wav", "-f", "csv") == 2
    out, err = capsys.readouterr()
    assert out.startswith(f"file,{HEADER}\n")
    found = {row["file"]: float(row["azimuth_deg"]) for row in csv.DictReader(io.StringIO(out))}
    assert found == pytest.approx({"a.wav": 40, "./=b.wav": 200}, abs=3)
    assert "bad.wav" in err


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["missing.wav"], "missing.wav"),
        (["a.wav", "--array", "circle:8:0.05", "-f", "csv"], "6 channels"),
        (["a.wav", "-f", "cvs"], "Did you mean 'csv'"),
        (["a.wav", "-o", "out.xlsx"], "--format"),
        (["a.wav", "-o", "nowhere/out.csv"], "does not exist"),
        (["a.wav", "-o", "a.wav", "-f", "csv"], "named like a recording"),
        (["a.wav", "-o", "b.sph", "-f", "csv"], "named like a recording"),
        (["a.wav", "--plot", "a.wav"], ".png"),
        (["a.wav", "--band", 4000, 300], "band"),
        (["a.wav", "--jobs", 0], "--jobs"),
        ([".", "--plot", "p.png"], "one recording"),
        ([".", "-f", "audacity"], "-o FOLDER"),
    ],
)
def test_bad_input_gets_a_message_and_no_output(capsys, args, words):
    assert locate(*args) == 2
    out, err = capsys.readouterr()
    assert out == ""
    assert words in err
    assert [path.name for path in Path().iterdir()] == ["a.wav"]


def test_the_array_file_is_never_overwritten(capsys):
    assert run(["arrays", "circle:6:0.05", "-o", "ring.json"]) == 0
    before = Path("ring.json").read_text()
    assert locate("a.wav", "--array", "ring.json", "-o", "ring.json") == 2
    assert Path("ring.json").read_text() == before


@pytest.mark.parametrize("inputs", [["blip.wav"], ["blip.wav", "missing.wav"]])
def test_a_failed_run_leaves_the_earlier_output(inputs):
    Path("out.csv").write_text("earlier")
    save(Path("blip.wav"), 40, 0.001)
    assert locate(*inputs, "-o", "out.csv") == 2
    assert Path("out.csv").read_text() == "earlier"
    assert not list(Path().glob(".*"))


def test_a_private_output_stays_private():
    Path("out.csv").touch(0o600)
    assert locate("a.wav", "-o", "out.csv") == 0
    assert Path("out.csv").stat().st_mode & 0o777 == 0o600


def test_report_and_picture_come_with_the_table(capsys):
    assert locate("a.wav", "-o", "report.html", "--plot", "picture.png") == 0
    assert "1 source" in capsys.readouterr().out
    assert '"a.wav"' in Path("report.html").read_text()
    assert Path("picture.png").read_bytes().startswith(b"\x89PNG")


def test_connect_sends_what_the_odas_format_prints(capsys):
    with socket.create_server(("127.0.0.1", 0)) as viewer:
        assert locate("a.wav", "-f", "odas", "--connect", f"127.0.0.1:{viewer.getsockname()[1]}") == 0
        with viewer.accept()[0] as connection, connection.makefile() as received:
            assert received.read() == capsys.readouterr().out != ""


def test_view_serves_the_page_after_the_table_until_stopped():
    pytest.importorskip("uvicorn")
    with start("locate", "a.wav", *QUICK, "--view", "--port", 0) as process:
        try:
            assert "1 source" in process.stdout.readline()
            url = urlsplit(process.stderr.readline().split()[-1])
            with closing(HTTPConnection(url.hostname, url.port)) as connection:
                connection.request("GET", "/")
                assert b'"a.wav"' in connection.getresponse().read()
        finally:
            process.terminate()
        assert process.wait() == 0


def test_a_slow_job_shows_a_bar_on_a_terminal(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(console, "PATIENCE_S", -1)
    monkeypatch.setenv("TERM", "xterm")
    assert locate(save(Path("[red]b.wav"), 40), "-o", "out.csv") == 0
    assert "[red]b.wav" in terminal.getvalue()
    assert "100%" in terminal.getvalue()


def test_memory_is_flat_in_the_length():
    def peak(repeats):
        with soundfile.SoundFile("long.wav", "w", RATE, 6) as file:
            for _ in range(repeats):
                file.write(second)
        tracemalloc.start()
        assert locate("long.wav", "-o", "out.csv") == 0
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    second = sound_from(40)
    assert locate("a.wav") == 0
    assert peak(60) < 1.1 * peak(15)


def test_a_report_says_what_the_working_microphones_cannot_tell(capsys):
    soundfile.write("pair.wav", sound_from(40, 2) * [1, 0, 0, 1, 0, 0], RATE)
    assert locate("pair.wav", "-o", "report.html", "-f", "json") == 0
    ambiguity = json.loads(capsys.readouterr().out)["ambiguity"]
    assert "line" in ambiguity
    assert json.dumps(ambiguity) in Path("report.html").read_text(encoding="utf-8")
