"""The experiment of Zhao, Zhou, Tong, Qi and Shi (2021): a reverberant room, 36 positions, three methods."""

from __future__ import annotations

from functools import cache, partial
from itertools import cycle
from typing import NamedTuple

import numpy as np

from soundbearing.aliases import Floats
from soundbearing.estimators.front_ends import STEERING_DISTANCE, SUBBAND_FRAMING
from soundbearing.geometry.array import MicArray
from soundbearing.simulation.rooms import Room, room_responses
from soundbearing.training.papers.arc import Arc
from soundbearing.training.papers.classifier import Classifier, build_classifier
from soundbearing.training.papers.frames import Bank, Noisy, heard_through
from soundbearing.training.papers.speech import Speech
from soundbearing.training.papers.study import Study, Table, Tests, srp_phat


class Scale(NamedTuple):
    frames: int  # before the 7:3 split; noise is added afresh at each use
    steps: int
    test_frames: int  # for each room and SNR
    folds: int = 1
    hours: float = np.inf


class Place(NamedTuple):
    size: tuple[float, float, float]
    centre: tuple[float, float, float]  # of the array
    t60: float


SCALES = {
    "quick": Scale(8_000, 240, 360, hours=0.25),
    "standard": Scale(120_000, 2_700, 2_000, hours=3),
    "paper": Scale(360_000, 18 * 5 * 252_000 // 200, 18_000),  # 18 epochs of each frame at 5 SNRs
}
ARRAY, CLASSES = "circle:6:0.1", 36
TRAINED_SNRS, UNTRAINED_SNRS = (0, 5, 10, 15, 20), (-2, 3, 8, 13, 18)
PLACES = {f"T60 {t60} s": Place((7, 7, 3), (3.5, 3.5, 1.6), t60) for t60 in (0.5, 0.8, 0.6, 0.9)}
TRAINED_PLACES, OTHER_ROOM = list(PLACES)[:2], "another room"
PLACES[OTHER_ROOM] = Place((6, 4.5, 2.7), (2.6, 2.1, 1.2), 0.5)
GROUPS = {
    "Trained conditions": (TRAINED_PLACES, TRAINED_SNRS),
    "Untrained noise": (TRAINED_PLACES, UNTRAINED_SNRS),
    "Untrained reverberation, and another room": (list(PLACES)[2:], TRAINED_SNRS),
}
METHODS = ("subband-cnn", "srp-dnn", "srp-phat")
PAPER_GAINS = {  # all that its text gives, by baseline, place and SNR
    ("srp-phat", "T60 0.5 s"): {20: 17.49},
    ("srp-phat", "T60 0.8 s"): {0: 21.25, 10: 28.23, 20: 25.09},
    ("srp-dnn", "T60 0.5 s"): {},
    ("srp-dnn", "T60 0.8 s"): {0: 1.07, 20: 9.34},
}


def run(study: Study, scale: Scale) -> list[Table]:
    array = MicArray.load(ARRAY)
    arc = Arc(array.view, CLASSES)
    points = STEERING_DISTANCE * arc.directions

    @cache
    def responses(name: str) -> list[tuple[Floats, int]]:
        size, centre, t60 = PLACES[name]
        room, mics = Room(size, t60, formula="sabine"), array.centred + centre
        return [(room_responses(room, mics, point + centre), label) for label, point in enumerate(points)]

    def bank(places: list[str], speech: Speech, frames: int) -> Bank:
        played = cycle([response for name in places for response in responses(name)])
        rng = np.random.default_rng(study.seed)
        return Bank.of(heard_through(played, speech, SUBBAND_FRAMING, rng), frames)

    @cache
    def learning_banks() -> tuple[Bank, Bank]:
        return bank(TRAINED_PLACES, study.speech[0], scale.frames).split(
            np.random.default_rng(study.seed), 0.7
        )

    def build(name: str) -> Classifier:
        training, validation = (Noisy(part, SUBBAND_FRAMING, TRAINED_SNRS) for part in learning_banks())
        return build_classifier(name, array.centred, arc, (training, validation), scale.steps)

    @cache
    def tests() -> Tests:
        banks = {name: bank([name], study.speech[1], max(2 * scale.test_frames, 1500)) for name in PLACES}
        return {
            f"{name}, {snr} dB": Noisy(banks[name], SUBBAND_FRAMING, (snr,), seed=1)
            for places, snrs in GROUPS.values()
            for name in places
            for snr in snrs
        }

    results = {
        name: study.trained(name, partial(build, name), tests, scale.test_frames) for name in METHODS[:2]
    }
    baseline = partial(srp_phat, array.centred, points, SUBBAND_FRAMING)
    return tables(results | {"srp-phat": study.scored("srp-phat", baseline, tests, scale.test_frames)})


def tables(results: dict[str, dict[str, float]]) -> list[Table]:
    """From each method's accuracy on each test."""

    def row(method: str, place: str, snrs: tuple[int, ...]) -> list[float]:
        return [results[method][f"{place}, {snr} dB"] for snr in snrs]

    made = [
        Table(
            f"{title}: frames right, %",
            "SNR, dB",
            [str(snr) for snr in snrs],
            {f"{method}, {place}": [*row(method, place, snrs)] for place in places for method in METHODS},
        )
        for title, (places, snrs) in GROUPS.items()
    ]
    gains: dict[str, list[float | None]] = {}
    for (baseline, place), paper in PAPER_GAINS.items():
        name = f"over {baseline}, {place}"
        gains[name] = np.subtract(
            row(METHODS[0], place, TRAINED_SNRS), row(baseline, place, TRAINED_SNRS)
        ).tolist()
        if paper:
            gains[f"{name} (paper)"] = [paper.get(snr) for snr in TRAINED_SNRS]
    return [*made, Table("Gain of subband-cnn, points", "SNR, dB", made[0].columns, gains)]
