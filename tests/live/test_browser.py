"""The page in Chromium, served by the real commands."""

import os
import shutil

import numpy as np
import pytest
import scenes
import soundfile

NASTY_NAME = "<img src=x onerror=alert(1)><!--<script> $data é.wav"
LOCATE = ["--array", "circle:6:0.05", "--method", "srp-phat"]
# The angle, counter-clockwise from the right, of the compass's pixels in the first track's colour
DRAWN_BEARING = """canvas => {
  const {width, height} = canvas, pixels = canvas.getContext("2d").getImageData(0, 0, width, height).data;
  let x = 0, y = 0;
  for (let at = 0; at < width * height; at++) {
    if (pixels[4 * at] === 255 && pixels[4 * at + 1] === 180 && pixels[4 * at + 2] === 84) {
      x += at % width - width / 2;
      y += height / 2 - Math.floor(at / width);
    }
  }
  return Math.atan2(y, x) * 180 / Math.PI;
}"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs chromium on PATH, or its path in CHROMIUM")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(), []
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    yield page
    page.close()
    assert not faults


def shows(page, azimuth_deg):
    listed = page.locator(".azimuth").all_inner_texts()
    if len(listed) != 1:
        return False
    angles = [float(listed[0].rstrip("°")), page.locator("#compass").evaluate(DRAWN_BEARING)]
    return scenes.azimuth_gap(angles, azimuth_deg).max() < 5


def test_a_track_shows_at_its_bearing_and_the_page_survives_a_restart(page, listen, talker, wait_until):
    first = listen("--view", "--port", 0)
    address = first.says(r"http://127.0.0.1:(\d+)/")
    page.goto(address[0])
    page.get_by_text("Waiting for audio").wait_for()
    first.stdin.write(talker(70).tobytes())
    wait_until(lambda: shows(page, 70))
    assert page.locator(".meter").count() == 6

    first.terminate()
    assert first.status() == 0
    page.get_by_text("Reconnecting").wait_for()
    second = listen("--view", "--port", address[1])
    second.stdin.write(talker(215).tobytes())
    wait_until(lambda: shows(page, 215))


def test_a_file_plays_and_seeks(page, start, talker, tmp_path, wait_until):
    soundfile.write(tmp_path / "two.wav", np.vstack([talker(40, 3), talker(160, 2)]), 16000)
    command = start("locate", tmp_path / "two.wav", *LOCATE, "--view", "--port", 0)
    page.goto(command.says(r"http://\S+/")[0])
    sounding, audio = page.locator("tr:not(.quiet) .azimuth"), page.locator("audio")
    for seconds, azimuth in [("4.5", 160), ("1", 40)]:
        page.get_by_label("Position").fill(seconds)
        page.get_by_text(f"0:0{float(seconds)} /").wait_for()
        assert scenes.azimuth_gap(float(sounding.inner_text().rstrip("°")), azimuth) < 5
        assert audio.evaluate("audio => audio.currentTime") == pytest.approx(float(seconds))
    page.get_by_label("Position").fill("4.5")
    page.get_by_label("Play").click()
    page.get_by_text("0:05.0 /").wait_for()
    assert audio.evaluate("audio => audio.played.length") > 0
    command.terminate()
    assert command.status() == 0


def test_a_report_stands_alone_keeps_names_as_text_and_fits_a_phone(
    page, start, talker, tmp_path, wait_until
):
    soundfile.write(tmp_path / NASTY_NAME, talker(300), 16000)
    assert start("locate", tmp_path / NASTY_NAME, *LOCATE, "-o", tmp_path / "report.html").status() == 0
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((tmp_path / "report.html").as_uri())
    wait_until(lambda: shows(page, 300))
    assert page.locator("h1").inner_text() == NASTY_NAME
    assert requests == [page.url]
    for box in page.locator("html, .scroll").all():
        assert box.evaluate("box => box.scrollWidth <= box.clientWidth")
