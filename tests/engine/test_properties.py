"""Whatever the settings and the audio, results are well formed or the input is refused by name."""

import numpy as np
import pytest
from scenes import noise, plane_wave, with_hiss

import soundbearing as sb


def random_case(rng):
    mics = int(rng.integers(2, 7))
    positions = (
        rng.normal(size=(mics, 3))
        * rng.choice([0.02, 0.1])
        * [[1, 0, 0], [1, 1, 0], [1, 1, 1]][rng.integers(3)]
    )
    rate = int(rng.choice([1_000, 8_000, 11_025, 16_000, 48_000]))
    signal = noise(rng.choice([0.021, 0.1, 0.33, 1.3]), rate=rate, seed=int(rng.integers(99)))
    samples = with_hiss(plane_wave(signal, positions, rng.uniform(0, 360), rate=rate), rng.choice([0, 0.01]))
    for _ in range(rng.integers(3)):  # a stretch of one channel is stuck, or is noise
        start, end = np.sort(rng.integers(-len(samples), 2 * len(samples), 2).clip(0, len(samples)))
        samples[start:end, rng.integers(mics)] = rng.choice([0, 1]) * rng.normal(size=end - start)
    low = rng.choice([0, 300, 3000])
    options = {
        "sources": [None, 1, 3][rng.integers(3)],
        "band": [None, (low, low + rng.choice([1, 400, 6000]))][rng.integers(2)],
        "step": rng.choice([0.01, 0.064, 0.1, 0.149, 0.7]),
    }
    return positions, samples * rng.choice([1e-12, 1, 1e8]), rate, options


@pytest.mark.filterwarnings("ignore::soundbearing.InputWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(12))
def test_results_are_well_formed(method, seed):
    rng = np.random.default_rng(seed)
    positions, samples, rate, options = random_case(rng)
    try:
        locator = sb.Locator(sb.MicArray(positions), method, **options)
        result = locator.locate(samples, rate)
    except sb.InputError as error:
        assert any(cause in str(error) for cause in ("band", "MUSIC", "working", "one frame", "coincide"))
        return
    stream = locator.stream(rate)
    blocks = np.split(samples, np.sort(rng.integers(len(samples), size=9)))
    steps = [step for block in blocks for step in stream.steps(block)] + stream.last_steps()
    assert [(d.time_s, d.track) for s in steps for d in s.detections] == [
        (d.time_s, d.track) for d in result.detections
    ]
    assert [int(step.time_s / locator.step) for step in steps] == list(range(len(steps)))
    for step in steps:
        assert step.map.shape == (len(locator.grid),)
        assert np.all((step.map >= 0) & (step.map <= 1.000001))
        assert np.isfinite([*step.levels_db, *(d.level_db for d in step.detections)]).all()
        assert len(step.detections) <= (options["sources"] or 99)
    for found in result.sources + result.detections:
        assert 0 <= found.confidence <= 1
        assert found.azimuth_deg is None or 0 <= found.azimuth_deg < 360
    assert all(0 <= source.start_s < source.end_s <= result.duration_s for source in result.sources)
