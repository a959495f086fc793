import runpy
import sys
from collections import Counter
from pathlib import Path

import pytest
import soundfile

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run_example(talker, tmp_path, monkeypatch, capsys):
    def run(name):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("MPLBACKEND", "Agg")
        soundfile.write("talk.wav", talker(90), 16000)
        monkeypatch.setattr(sys, "argv", [name, "circle:6:0.05", "talk.wav"])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return [line.split() for line in capsys.readouterr().out.splitlines()]

    return run


def test_the_led_a_quarter_turn_round_is_lit(run_example):
    assert Counter(ring for ring, _ in run_example("led_ring.py")).most_common(1)[0][0] == "...O........"


def test_the_analysis_times_the_talker(run_example):
    ((_, azimuth, seconds, *_),) = run_example("who_spoke_when.py")
    assert float(azimuth.rstrip(":")) == pytest.approx(90, abs=4)
    assert 1.5 <= float(seconds) <= 2
    assert Path("who_spoke_when.png").read_bytes().startswith(b"\x89PNG")
