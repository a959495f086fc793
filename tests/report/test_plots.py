import numpy as np
import pytest
from recordings import RING, sound_from
from scenes import RATE, azimuth_gap, ball, line

from soundbearing import Locator, MicArray
from soundbearing.audio.reading import open_audio
from soundbearing.report import overview as overview_module
from soundbearing.report.array_plot import plot_array
from soundbearing.report.feeding import feed
from soundbearing.report.overview import Overview
from soundbearing.report.plots import plot
from soundbearing.results import Detection, Result, Source


@pytest.mark.parametrize(
    ("positions", "azimuth", "elevation", "heights"),
    [(ball(), 200, -30, [200, -30]), (line(), 70, None, [70]), (line()[:, ::-1], None, 40, [40])],
)
def test_a_panel_for_each_angle_that_the_array_observes(positions, azimuth, elevation, heights):
    sources = [Source(azimuth, elevation, 0.9, 0, 1, (1,))]
    detections = [Detection(0.5, 1, azimuth, elevation, 0.9, -20)]
    *panels, compass = plot(Result(sources, detections, None, 1.0, 0.1, RATE, MicArray(positions))).axes
    assert [axes.collections[0].get_offsets().tolist() for axes in panels] == [[[0.5, y]] for y in heights]
    assert np.degrees(compass.lines[0].get_xdata()[0]) == pytest.approx(heights[0])


def test_a_title_is_not_read_as_mathematics(tmp_path):
    nothing = Result([], [], None, 1.0, 0.1, RATE, MicArray.load(RING))
    plot(nothing, tmp_path / "a.svg", title=r"$\nonsense$ 鳥.wav")
    assert r"$\nonsense$" in (tmp_path / "a.svg").read_text()


def test_the_compass_map_peaks_at_the_source():
    locator = Locator(RING, "srp-phat")
    overview = Overview(locator.grid)
    feed(locator, open_audio(sound_from(250), RATE), [overview])
    assert azimuth_gap(overview.profile(np.arange(360.0)).argmax(), 250) < 5


def test_thinning_a_long_recording_keeps_a_single_clap(monkeypatch):
    monkeypatch.setattr(overview_module, "MAX_DOTS", 100)
    overview, clap = Overview(), Detection(33.3, 2, 200, 0, 0.4, -20)
    overview.add([clap, *(Detection(step / 10, 1, 40, 0, 0.9, -20) for step in range(5000))])
    assert len(overview.detections) <= 100
    assert clap in overview.detections
    assert max(dot.time_s for dot in overview.detections) > 480


def test_an_array_is_drawn_with_its_channel_numbers_in_place():
    (axes,) = plot_array(MicArray([[0.05, 0], [0, 0.05], [-0.05, 0], [0, -0.05]], [4, 3, 2, 1])).axes
    labels = {text.get_text(): text for text in axes.texts}
    assert labels["4"].get_position() == pytest.approx((5, 0))
    assert labels["3"].get_position() == pytest.approx((0, 5))
    assert labels["0°"].xy[0] > 5
    assert labels["0°"].xy[1] == 0
