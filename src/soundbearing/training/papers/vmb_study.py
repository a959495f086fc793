"""The experiments of Itoyama et al. (2021): echo-free noise levels, and a stand-in for their recordings."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, partial
from itertools import cycle
from typing import NamedTuple

import numpy as np
import soxr

from soundbearing.aliases import Floats
from soundbearing.datasets import Dataset
from soundbearing.errors import InputError
from soundbearing.estimators.front_ends import PHASE_FRAMING
from soundbearing.geometry.array import MicArray
from soundbearing.training.papers.arc import Arc
from soundbearing.training.papers.classifier import Classifier, build_classifier
from soundbearing.training.papers.frames import Bank, FrameSource, FreeField, Noisy, heard_through
from soundbearing.training.papers.speech import FOLDS, RATE
from soundbearing.training.papers.study import Study, Table, Tests, srp_phat


class Scale(NamedTuple):
    steps: int  # of each of the paper's networks, at each SNR
    other_steps: int  # of vmb-plus, and on the measured room
    test_frames: int
    room_frames: int
    folds: int = 1
    hours: float = np.inf
    as_published: bool = False


SCALES = {
    "quick": Scale(150, 60, 2_000, 8_000, hours=0.25),
    "standard": Scale(1_600, 1_800, 20_000, 80_000, hours=3),
    # 100 epochs of nine tenths of 26 hours, and of 4.5 hours
    "paper": Scale(102_800, 17_800, 500_000, 400_000, folds=FOLDS, as_published=True),
}
ARRAY, CLASSES, DISTANCE_M = "circle:8:0.1", 72, (0.5, 1.5)
SNRS = (math.inf, 40, 30, 20, 10, 0)
NETWORKS = ("vmb", "bb-rad", "bb-ri", "vmb-plus")
PAPER_SIMULATED = {  # its Table 2
    "vmb": dict(zip(SNRS, [100, 98.8, 96.6, 69.3, 46.2, 22.4], strict=True)),
    "bb-rad": dict(zip(SNRS, [100, 98.4, 94.8, 62.4, 31.4, 13.2], strict=True)),
    "bb-ri": dict(zip(SNRS, [99.9, 96.5, 90.2, 55.8, 25.2, 8.4], strict=True)),
}
PAPER_RECORDED = {"vmb": 91.7, "bb-rad": 80.4, "bb-ri": 72.3}  # its Table 3
ROOM_SNR = 30


def run(study: Study, scale: Scale, room: Dataset | None = None) -> list[Table]:
    """`room` holds measured responses in two settings, which their file names give before the first `_`."""
    settings = _settings(room) if room else []
    results = [_echo_free(study, scale, snr) for snr in SNRS]
    columns = [f"{snr:g}" for snr in SNRS]
    anywhere: dict[str, list[float | None]] = {}
    for name in results[0]:
        anywhere[name] = [result[name]["anywhere"] for result in results]
        if name in PAPER_SIMULATED:
            anywhere[f"{name} (paper)"] = [PAPER_SIMULATED[name][snr] for snr in SNRS]
    centred = {name: [result[name].get("centred") for result in results] for name in results[0]}
    tables = [
        Table("Echo-free, any azimuth: frames right, %", "SNR, dB", columns, anywhere),
        Table(
            "The same models, talkers only at multiples of 5 degrees: frames right, %",
            "SNR, dB",
            columns,
            centred,
        ),
    ]
    if room:
        measured = _measured(study, scale, room, settings)
        rows = {
            name: [*map(result.get, settings), PAPER_RECORDED.get(name)] for name, result in measured.items()
        }
        title = f"Stand-in for the recordings, trained on {settings[0]}: frames right, %"
        tables.append(Table(title, "Tested on", [*settings, "paper's recordings"], rows))
    return tables


def _echo_free(study: Study, scale: Scale, snr: float) -> dict[str, dict[str, float]]:
    array = MicArray.load(ARRAY)

    def source(testing: bool, centred: bool = False) -> FrameSource:
        arc = Arc(array.view, CLASSES)
        clean = FreeField(study.speech[testing], array.centred, arc, PHASE_FRAMING, DISTANCE_M, centred)
        return Noisy(clean, PHASE_FRAMING, (snr,), seed=int(testing))

    def tests() -> Tests:
        return {"anywhere": source(True), "centred": source(True, centred=True)}

    # Frames are made afresh, so validation needs no speakers of its own, and the test's choose nothing.
    return _compare(
        study, scale, f"snr-{snr:g}", array, lambda: (source(False), source(False)), tests, scale.steps
    )


def _measured(study: Study, scale: Scale, room: Dataset, settings: list[str]) -> dict[str, dict[str, float]]:
    arc = Arc(room.array.view, CLASSES)

    def bank(setting: str, testing: bool, frames: int) -> Bank:
        responses: list[tuple[Floats, int]] = []
        for example in room:
            if _setting_of(example.name) == setting:
                taps, rate = example.read(room.array)
                label = int(arc.classify(example.labels[0].direction[None])[0])
                responses.append((taps if rate == RATE else soxr.resample(taps, rate, RATE), label))
        rng = np.random.default_rng(study.seed)
        return Bank.of(heard_through(cycle(responses), study.speech[testing], PHASE_FRAMING, rng), frames)

    @cache
    def data() -> tuple[FrameSource, FrameSource]:
        parts = bank(settings[0], False, scale.room_frames).split(np.random.default_rng(study.seed), 0.9)
        return Noisy(parts[0], PHASE_FRAMING, (ROOM_SNR,)), Noisy(parts[1], PHASE_FRAMING, (ROOM_SNR,))

    @cache
    def tests() -> Tests:
        frames = scale.room_frames // 4
        return {
            name: Noisy(bank(name, True, frames), PHASE_FRAMING, (ROOM_SNR,), seed=1) for name in settings
        }

    present = np.unique(arc.classify(np.array([example.labels[0].direction for example in room])))
    return _compare(study, scale, "room", room.array, data, tests, scale.other_steps, present)


def _compare(
    study: Study,
    scale: Scale,
    condition: str,
    array: MicArray,
    data: Callable[[], tuple[FrameSource, FrameSource]],
    tests: Callable[[], Tests],
    steps: int,
    present: Floats | None = None,
) -> dict[str, dict[str, float]]:
    """Each method's accuracies. SRP-PHAT chooses among the `present` classes, as the networks learn to."""
    arc = Arc(array.view, CLASSES)

    def build(name: str) -> Classifier:
        length = scale.other_steps if name == "vmb-plus" else steps
        return build_classifier(name, array.centred, arc, data(), length, as_published=scale.as_published)

    def baseline() -> Callable[[Floats], Floats]:
        scores = srp_phat(array.centred, np.mean(DISTANCE_M) * arc.directions, PHASE_FRAMING)
        allowed = True if present is None else np.isin(np.arange(CLASSES), present)
        return lambda spectra: np.where(allowed, scores(spectra), -np.inf)

    suffix = f"{condition}_fold-{study.fold}"
    results = {
        name: study.trained(f"{name}_{suffix}", partial(build, name), tests, scale.test_frames)
        for name in NETWORKS
    }
    return results | {"srp-phat": study.scored(f"srp-phat_{suffix}", baseline, tests, scale.test_frames)}


def _setting_of(file_name: str) -> str:
    return file_name.partition("_")[0]


def _settings(room: Dataset) -> list[str]:
    settings = sorted({_setting_of(example.name) for example in room})
    if len(settings) != 2 or any(len(example.labels) != 1 for example in room):
        raise InputError(
            f"{room.folder} must hold impulse responses, each with one label, in two settings that the file "
            "names give before their first underscore, such as bare_030.wav and damped_030.wav."
        )
    return settings
