"""Peaks, tracks and the list of sources."""

import numpy as np
import pytest
from scenes import (
    RATE,
    azimuth_gap,
    ball,
    bursts,
    line,
    moving_wave,
    noise,
    plane_wave,
    ring,
    toward,
    with_hiss,
)

import soundbearing as sb
from soundbearing.geometry.grid import Grid
from soundbearing.tracking.habits import Habits
from soundbearing.tracking.peaks import Peak, PeakFinder
from soundbearing.tracking.summary import Summary
from soundbearing.tracking.tracker import Sighting, Tracker


@pytest.mark.parametrize(("positions", "spacing"), [(line(), 0.07), (ring(), 0.125), (ball(), 0.17)])
def test_a_bump_on_a_coarse_grid_gives_its_centre_and_height(positions, spacing):
    view = sb.MicArray(positions).view
    grid, rng = Grid.covering(view, spacing), np.random.default_rng(0)
    centres = view.points(toward(rng.uniform(0, 360, 300), rng.uniform(-1, 1, 300) ** 3 * 90))
    maps = np.exp(-np.sum((grid.points - centres[:, None]) ** 2, axis=-1) / (2 * np.radians(7) ** 2))
    maps *= 0.8 / maps.max(axis=1, keepdims=True)
    for (peak,), centre in zip(PeakFinder(grid).find(maps, 0.3, 8), centres, strict=True):
        assert np.degrees(np.linalg.norm(peak.point - centre)) < 0.3
        assert peak.height == pytest.approx(0.8)


def follow(moments):
    """Track numbers, tick by tick, for lists of (azimuth, confidence)."""
    tracker = Tracker(Habits())
    peaks = [[Peak(toward(azimuth).tolist(), height, 0) for azimuth, height in moment] for moment in moments]
    return [[seen.track for seen in tracker.update(tick, index / 10)] for index, tick in enumerate(peaks)]


@pytest.mark.parametrize("seed", range(5))
def test_tracks_survive_a_crossing(seed):
    jitter = np.random.default_rng(seed).normal(0, 1.5, (60, 2))
    paths = np.stack([np.linspace(-60, 60, 60), np.linspace(60, -60, 60)], axis=1) + jitter
    # Near the crossing the two make one peak.
    tracks = follow([[(a, 0.9), (b, 0.8)] if abs(a - b) > 15 else [((a + b) / 2, 0.9)] for a, b in paths])
    assert tracks[0] == tracks[-1] == [1, 2]


def test_a_track_survives_a_long_pause_but_not_forever():
    assert follow([[(10, 0.9)]] + [[]] * 200 + [[(14, 0.9)]])[-1] == [1]
    assert follow([[(10, 0.9)]] + [[]] * 400 + [[(14, 0.9)]])[-1] == [2]


@pytest.mark.parametrize("resumes_at", [50, 80])
def test_a_walker_may_stop_or_go_on_during_a_pause(resumes_at):
    walk = [[(azimuth, 0.9)] for azimuth in np.linspace(0, 50, 21)]
    assert follow(walk + [[]] * 12 + [[(resumes_at, 0.9)]])[-1] == [1]


def test_a_faint_peak_continues_a_track_but_starts_none():
    assert follow([[(0, 0.4)], [(0, 0.6)], [(0, 0.4), (90, 0.4)]]) == [[], [1], [1]]


def locate(samples, **options):
    return sb.Locator(sb.MicArray(ring(8, 0.08)), "srp-phat", **options).locate(with_hiss(samples), RATE)


@pytest.mark.parametrize("count", [None, 1])
def test_a_moving_source_is_one_source_at_its_mean_direction(count):
    result = locate(moving_wave(noise(4), ring(8, 0.08), np.linspace(-60, 40, 80)), sources=count)
    (source,) = result.sources
    assert source.tracks == (1,)
    assert azimuth_gap(source.azimuth_deg, -10) < 3
    assert max(azimuth_gap(d.azimuth_deg, -60 + 25 * d.time_s) for d in result.detections) < 3


def test_talkers_in_turn_keep_their_tracks_and_times():
    turns = [
        plane_wave(bursts(seconds), ring(8, 0.08), azimuth)
        for seconds, azimuth in [(2, 30), (1, 200), (1, 30)]
    ]
    first, second = locate(np.concatenate(turns)).sources
    assert [first.azimuth_deg, second.azimuth_deg] == pytest.approx([30, 200], abs=1.5)
    assert (first.start_s, first.end_s, first.tracks) == (0, 4, (1,))
    assert (second.start_s, second.end_s, second.tracks) == (2, 3, (2,))


def test_a_still_track_does_not_take_the_next_seat():
    assert follow([[(70, 0.9)]] * 30 + [[]] * 40 + [[(94, 0.9)]])[-1] == [2]


def summarize(azimuths):
    """The listed azimuths when one track passes through these, a tick each."""
    grid = Grid.covering(sb.MicArray(line()).view, 0.05)
    summary, points = Summary(PeakFinder(grid), 0.1, 2.0, Habits()), toward(np.array(azimuths))
    times_s = 0.1 * np.arange(len(points))
    summary.add_maps(np.exp(-np.sum((grid.points - points[:, None]) ** 2, axis=-1) / 0.02), times_s)
    for point, time_s in zip(points.tolist(), times_s, strict=True):
        summary.add_sightings([Sighting(1, point, 0.95, 0.95)], time_s)
    return sorted(source.azimuth_deg for source in summary.sources(None, times_s[-1]))


def test_a_track_that_hops_between_two_seats_is_not_one_walker():
    assert summarize([60] * 50 + [70, 80] + [90] * 50) == pytest.approx([60, 90], abs=2)
    assert summarize(np.linspace(50, 110, 100)) == pytest.approx([80], abs=2)


def test_a_track_lends_its_odds_to_later_peaks_and_makes_up_for_lag():
    tracker = Tracker(Habits(track_odds=3, lag_s=0.2))
    seen = [tracker.update([Peak(toward(2 * tick).tolist(), 0.6, 0)], tick / 10)[0] for tick in range(30)]
    assert [seen[0].confidence, seen[1].confidence] == pytest.approx([0.6, 4.5 / 5.5])
    assert np.degrees(np.arctan2(seen[-1].point[1], seen[-1].point[0])) == pytest.approx(58 + 4, abs=1)
