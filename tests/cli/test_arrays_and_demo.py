import json
import sys

import pytest
from scenes import azimuth_gap

from soundbearing.cli.main import run
from soundbearing.geometry.specs import preset_names


def test_every_preset_is_listed_and_can_be_shown(capsys):
    assert run(["arrays"]) == 0
    listed = capsys.readouterr().out.split()
    for name in preset_names():
        assert name in listed
        assert run(["arrays", name]) == 0
        assert "Azimuth 0 points" in capsys.readouterr().out


def test_the_sketch_puts_each_channel_on_its_side(capsys):
    assert run(["arrays", "circle:4:0.05", "--channels", "5-8"]) == 0
    lines = capsys.readouterr().out.split("^ azimuth 90 (+y)\n")[1].split("\n\nAzimuth")[0].splitlines()
    marked = [[word for word in line.split() if word in "5678"] for line in lines]
    assert [words for words in marked if words] == [["6"], ["7", "5"], ["8"]]


def test_a_saved_array_has_the_rotation_in_it(tmp_path):
    assert run(["arrays", "circle:4:0.05", "--rotate", 90, "-o", tmp_path / "turned.json"]) == 0
    assert json.loads((tmp_path / "turned.json").read_text())["positions"][0] == pytest.approx([0, 0.05, 0])


def test_the_demo_finds_its_sources_and_saves_a_scene_that_locate_reads(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run(["demo", "--audio", "scene.flac"]) == 0
    out = capsys.readouterr().out
    for name in ("seated talker", "walking talker", "claps"):
        true, found = next(line for line in out.splitlines() if name in line).split()[-6:-4]
        assert azimuth_gap(float(true), float(found)) < 8
    assert (tmp_path / "soundbearing-demo.png").read_bytes().startswith(b"\x89PNG")
    assert run(out.split("Next: soundbearing ")[1].split()) == 0


def test_the_demo_refuses_more_channels_than_flac_holds(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run(["demo", "--array", "circle:9:0.1", "--method", "srp-phat", "--audio", "scene.flac"]) == 2
    assert ".wav" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="a name there holds no control characters")
def test_the_name_of_an_array_file_stays_text(tmp_path, capsys):
    path = tmp_path / "\x1b[2J.cfg"
    path.write_text("general: { mics = ( { mu = (0.0, 0.0, 0.0); }, { mu = (0.1, 0.0, 0.0); } ); };")
    assert run(["arrays", path]) == 0
    assert "\x1b" not in capsys.readouterr().out
