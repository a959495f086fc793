import http.client
import io
import json
import re

import numpy as np
import pytest
import scenes
import soundfile

from soundbearing import InputError, MicArray
from soundbearing.audio.reading import open_audio
from soundbearing.live import review
from soundbearing.live.feed import Feed
from soundbearing.live.frames import BEARINGS, Framer
from soundbearing.live.page import write_report
from soundbearing.live.view import Viewer
from soundbearing.locator import Locator
from soundbearing.results import Detection, Step


def get(viewer, path="/", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", viewer.port, timeout=120)
    connection.request("GET", path, headers={"Connection": "close"} | headers)
    return connection.getresponse()


def step_at(locator, index, detections=()):
    return Step(0.1 * index + 0.05, list(detections), np.zeros(len(locator.grid)), np.full(6, -40.0))


def test_only_the_own_page_is_answered(locator):
    viewer = Viewer(port=0)
    with viewer.showing_feed(Feed(locator, "card")):
        for path in ("/", "/events"):
            assert get(viewer, path).status == 200
            assert get(viewer, path, Host=f"localhost:{viewer.port}").status == 200
            assert get(viewer, path, Origin=viewer.url.rstrip("/")).status == 200
            assert get(viewer, path, Host=f"other.invalid:{viewer.port}").status == 403
            assert get(viewer, path, Origin="http://other.invalid").status == 403
            assert get(viewer, path, Origin="null").status == 403


def test_a_taken_port_is_an_input_error():
    first = Viewer(port=0)
    assert first.url.startswith("http://127.0.0.1:")
    with pytest.raises(InputError, match="--port 0"):
        Viewer(port=first.port)


def test_a_viewer_that_fell_behind_skips_to_the_recent_past(locator):
    feed = Feed(locator, "card")
    for index in range(1000):
        feed.write(step_at(locator, index))
    message, seen = feed.since(3)
    frames = json.loads(message.removeprefix("data: "))["frames"]
    assert (frames[0]["time"], frames[-1]["time"], seen) == (pytest.approx(70, abs=0.2), 99.95, 1000)
    assert feed.since(seen) == ("", 1000)


def test_a_file_is_served_audibly_and_in_ranges(locator, talker):
    quiet = talker(0, 1) / 32768 / 20
    quiet[:, 0] = 0
    viewer = Viewer(port=0)
    with viewer.showing_file(review.Review(locator, "a.wav"), open_audio(quiet, 16000)):
        whole = get(viewer, "/audio").read()
        assert get(viewer, "/audio", Range="bytes=100-199").read() == whole[100:200]
    played, rate = soundfile.read(io.BytesIO(whole))
    assert (len(played), rate) == (16000, 16000)
    assert 0.5 < np.abs(played).max() < 1


@pytest.mark.parametrize(
    ("positions", "azimuth", "elevation", "bearing"),
    [
        (scenes.ring(), 300, 30, 300),
        (scenes.ball(), 100, -40, 100),
        (scenes.line(), 60, 0, 60),
        (scenes.line()[:, ::-1], 0, -30, 330),
    ],
)
def test_the_map_peaks_at_the_source(positions, azimuth, elevation, bearing):
    locator = Locator(MicArray(positions), "srp-phat")
    audio = scenes.plane_wave(scenes.noise(), positions, azimuth, elevation)
    profile = Framer(locator.grid)(locator.stream(sample_rate=16000).steps(audio)[5]).profile
    strongest = np.flatnonzero(profile == profile.max()).mean()
    assert scenes.azimuth_gap(strongest * 360 / BEARINGS, bearing) <= 6


def test_a_long_report_is_bounded_and_keeps_a_brief_event(locator, tmp_path, monkeypatch):
    monkeypatch.setattr(review, "MAX_FRAMES", 20)
    collected = review.Review(locator, "/private/folder/night.wav")
    for index in range(150):
        click = [Detection(7.75, 1, 33.0, 5.0, 0.9, -30.0)] * (index == 77)
        collected.write(step_at(locator, index, click))
    write_report(tmp_path / "report.html", collected)
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', html)[1])
    assert (len(data["frames"]), data["step"], data["duration"]) == (19, 0.8, 15)
    (frame,) = [frame for frame in data["frames"] if frame["tracks"]]
    assert abs(frame["time"] - 7.75) <= 0.4
    assert data["name"] == "night.wav" and "private" not in html
