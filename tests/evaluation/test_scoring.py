import numpy as np
import pytest
from scenes import ball, line, ring

from soundbearing import MicArray
from soundbearing.datasets import Label, group_sources
from soundbearing.evaluation.metrics import summarize
from soundbearing.evaluation.scoring import Scorer
from soundbearing.results import Detection, Result, Source

RING = MicArray(ring())


def score(labels, found=(), steps=(), *, array=RING, **rules):
    """`found` holds (azimuth, elevation); `steps` holds, for each 0.1 s, a dict from track to azimuth."""
    sources = [Source(*angles, 1, 0, 1, ()) for angles in found]
    detections = [
        Detection(0.05 + 0.1 * index, track, azimuth, 0, 1 / track, -30)
        for index, step in enumerate(steps)
        for track, azimuth in step.items()
    ]
    result = Result(sources, detections, None, 0.1 * (len(steps) or 1), 0.1, 16_000, array)
    return Scorer(array.view, **rules).score(group_sources(labels), result, result)


def values(*scores):
    return {name: estimate.value for name, estimate in summarize(scores).metrics.items()}


def test_a_miss_counts_as_180_degrees_and_errors_wrap_around():
    metrics = values(score([Label(358), Label(90), Label(200)], [(110, 0), (2, 0)]))
    assert metrics["mean_error_deg"] == pytest.approx((4 + 20 + 180) / 3)
    assert metrics["median_error_deg"] == pytest.approx(20)
    assert [metrics[name] for name in ("within_tolerance", "precision", "recall", "f1")] == pytest.approx(
        [1 / 3, 1 / 2, 1 / 3, 2 / 5]
    )


def test_one_estimate_never_serves_two_sources_and_pairing_finds_the_most_hits():
    assert values(score([Label(0), Label(8)], [(4, 0)]))["recall"] == 0.5
    assert values(score([Label(0), Label(10)], [(9, 0), (19, 0)]))["recall"] == 1


def test_false_sources_in_a_quiet_recording_lower_precision():
    metrics = values(score([Label(10)], [(10, 0)]), score([], [(50, 0)]), score([]))
    assert (metrics["precision"], metrics["recall"]) == (0.5, 1)
    assert metrics["count_accuracy"] == pytest.approx(2 / 3)
    assert values(score([]))["mean_error_deg"] is None


@pytest.mark.parametrize(
    ("positions", "label", "found", "full_angle", "error"),
    [
        (line(), Label(300), (60, None), False, 0),  # the mirror image
        (line(), Label(0, 60), (60, None), False, 0),  # raised, on the same cone
        (line()[:, ::-1], Label(123, 20), (None, 25), False, 5),
        (ring(), Label(40, -30), (40, 30), True, 0),  # below a flat array
        (ring(), Label(40), (43, 60), True, 3),  # elevation unknown
        (ball(), Label(40, -30), (40, 30), True, 60),
        (ball(), Label(40, -30), (40, 30), False, 0),
    ],
)
def test_truth_is_folded_to_what_the_array_observes(positions, label, found, full_angle, error):
    (match,) = score([label], [found], array=MicArray(positions), full_angle=full_angle).matches
    assert match.error_deg == pytest.approx(error, abs=1e-4)


def test_frame_accuracy_needs_the_exact_class_in_each_sounding_step():
    steps = [{1: 358}, {1: 3}, {}, {1: 90, 2: 0}, {1: 0}]  # right, next class, none, outranked, not sounding
    labels = [Label(1, start_s=0, end_s=0.4)]
    assert values(score(labels, steps=steps))["frame_accuracy"] == 1 / 4
    assert values(score(labels, steps=steps, class_deg=10))["frame_accuracy"] == 2 / 4


def test_steps_follow_a_moving_source_and_a_click():
    moving = [Label(30 * index, start_s=index / 10, end_s=(index + 1) / 10, source="a") for index in range(3)]
    click = Label(200, start_s=0.31, end_s=0.32)
    metrics = values(score([*moving, click], steps=[{1: 0}, {1: 30}, {1: 30}, {2: 200}, {2: 200}]))
    assert (metrics["step_recall"], metrics["step_precision"]) == (3 / 4, 3 / 5)


@pytest.mark.parametrize(
    ("steps", "switches"),
    [
        ([{1: 0, 2: 8}, {1: 7, 2: 1}, {1: 0, 2: 8}], 0),  # close sources keep their tracks
        ([{1: 0}, {}, {1: 0}], 0),
        ([{1: -5}, {}, {3: -5}], 1),
        ([{1: -5, 2: 15}, {1: 15, 2: -5}], 2),
    ],
)
def test_identity_switches(steps, switches):
    assert summarize([score([Label(0), Label(8)], steps=steps)]).id_switches == switches


def test_intervals_have_the_textbook_width():
    errors = np.random.default_rng(0).uniform(0, 20, 200)
    summary = summarize([score([Label(0)], [(error, 0)]) for error in errors])
    assert summary["median_error_deg"].value == pytest.approx(np.median(errors))
    for name, sample in {"mean_error_deg": errors, "within_tolerance": errors <= 10}.items():
        assert summary[name].value == pytest.approx(sample.mean())
        assert summary[name].high - summary[name].low == pytest.approx(
            3.92 * sample.std() / 200**0.5, rel=0.12
        )


def test_a_few_perfect_recordings_do_not_give_certainty():
    estimate = summarize([score([Label(0)], [(0, 0)])] * 10)["within_tolerance"]
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx((1, 0.7225, 1), abs=1e-3)
