"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scenes import RATE, bursts, plane_wave, with_hiss

import soundbearing as sb

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


def write_meeting(path):
    """Three seconds from a ReSpeaker: a mix, four microphones that hear two sources, and playback."""
    positions = sb.MicArray.load("respeaker-usb-4").centred
    mics = with_hiss(
        sum(plane_wave(bursts(3, seed=azimuth), positions, azimuth, 20) for azimuth in (40, 200))
    )
    soundfile.write(path, np.column_stack([mics.mean(axis=1), mics, np.zeros(len(mics))]), RATE)


@pytest.mark.parametrize("page", [p for p in PAGES if PYTHON_BLOCK.search(text_of(p))], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    """Blocks run in order, sharing their names. One marked `py` instead of `python` is not run."""
    monkeypatch.chdir(tmp_path)
    write_meeting("meeting.wav")
    text, names = text_of(page), {"__name__": "__main__"}
    for block in PYTHON_BLOCK.finditer(text):
        same_line_numbers = "\n" * text.count("\n", 0, block.start(1))
        exec(compile(same_line_numbers + block[1], page, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", CODE.sub("", text_of(page)))
    assert [target for target in targets if not (page.parent / target).exists()] == []
