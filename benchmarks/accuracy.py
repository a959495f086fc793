"""The default model's misses beside pyroomacoustics', and what its confidence means. Prints Markdown.

    python benchmarks/accuracy.py DATA [SECTION ...] [--update-docs]

DATA holds speech/test and sounds/test, and may hold datasets of impulse responses under rooms/ and of
recordings under recordings/.
"""

import argparse
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import peer
from matplotlib.figure import Figure
from measuring import DOCS, Row, print_section, put_section
from trials import OTHER_KINDS, Corpus, Trial

import soundbearing as sb
from soundbearing.evaluation.scoring import Scorer
from soundbearing.geometry.directions import unit_vectors

TOLERANCE_DEG = 15
SLACK_S = 0.1  # a detection this near in time to a source's sound may be right


@lru_cache(32)
def locator(array: sb.MicArray, **options: Any) -> sb.Locator:
    return sb.Locator(array, **options)


@lru_cache(32)
def finder(name: str, array: sb.MicArray, rate: int) -> Any:
    return peer.finder(name, array.centred, rate)


def locate(trial: Trial, **options: Any) -> sb.Result:
    return locator(trial.array, **options).locate(trial.samples, trial.rate)


def error_rate(trials: list[Trial], answers: list[Sequence[float]], *, told: bool = True) -> float:
    """One minus F1 over the trials' azimuths, which is the share of misses when the count is told."""
    hits = listed = 0.0
    for trial, azimuths in zip(trials, answers, strict=True):
        sources = [sb.Source(azimuth, None, 1, 0, 0, ()) for azimuth in azimuths]
        result = sb.Result(sources, [], None, 0.1, 0.1, trial.rate, trial.array)
        hits += Scorer(trial.array.view, TOLERANCE_DEG).score(trial.sources, result, result).counts["hits"]
        listed += len(trial.sources) + max(len(sources), told * len(trial.sources))
    return 1 - 2 * hits / listed


def ours(trials: list[Trial], *, told: bool = True, **options: Any) -> float:
    results = (locate(one, sources=len(one.sources) if told else None, **options) for one in trials)
    return error_rate(trials, [[s.azimuth_deg for s in result.sources] for result in results], told=told)


def peers_best(trials: list[Trial]) -> float:
    """pyroomacoustics, told the count, with whichever method and band did best on these very trials."""

    def answer(one: Trial, name: str, band: tuple[int, int]) -> np.ndarray:
        doa = finder(name, one.array, one.rate)
        return peer.azimuths(doa, one.samples, len(one.sources), band, one.array.view.shape == "line")

    settings = itertools.product(peer.METHODS, peer.BANDS)
    return min(error_rate(trials, [answer(one, *setting) for one in trials]) for setting in settings)


def with_mean(rows: Iterator[tuple[str, int, list[float]]]) -> Iterator[Row]:
    table = []
    for name, sources, rates in rows:
        table.append(rates)
        yield [name, sources, *(f"{rate:.1%}" for rate in rates)]
    yield ["**Mean of rows**", "", *(f"**{rate:.1%}**" for rate in np.mean(table, axis=0))]


def title(room: Path | None) -> str:
    return room.name if room else "simulated"


def count_sources(trials: list[Trial]) -> int:
    return sum(len(trial.sources) for trial in trials)


def misses(corpus: Corpus, count: int) -> Iterator[Row]:
    """Misses in one second of sound, with the count given"""
    yield ["Room and sound", "Sources", "`neural`", "`srp-phat`", "pyroomacoustics"]
    sounds = {"a talker": (1, ["speech"]), "two talkers": (2, ["speech"]), "another sound": (1, OTHER_KINDS)}

    def rows() -> Iterator[tuple[str, int, list[float]]]:
        for room, (name, (sources, kinds)) in itertools.product(corpus.rooms(), sounds.items()):
            trials = list(corpus.mixtures(room, count, kinds, sources=sources, seconds=1))
            rates = [ours(trials), ours(trials, method="srp-phat"), peers_best(trials)]
            yield f"{title(room)}: {name}", count_sources(trials), rates

    yield from with_mean(rows())


def counting(corpus: Corpus, count: int) -> Iterator[Row]:
    """One minus F1 when `neural` counts for itself, and pyroomacoustics is told the count"""
    yield ["Audio", "Sources", "`neural`", "pyroomacoustics"]
    mixed = (
        (
            f"{title(room)}: 1 to 3 talkers, 3 s",
            corpus.mixtures(room, count // 2, ["speech"], sources=(1, 3), seconds=3),
        )
        for room in corpus.rooms()
    )
    recorded = ((f"{name}: recordings", trials) for name, trials in corpus.recordings())
    sets = ((name, list(trials)) for name, trials in itertools.chain(mixed, recorded))
    yield from with_mean((n, count_sources(t), [ours(t, told=False), peers_best(t)]) for n, t in sets)


def speech(corpus: Corpus, count: int) -> Iterator[Row]:
    """Misses of a talker beside another sound as loud, in one second"""
    yield ["Room", "Talkers", '`target="speech"`', "pyroomacoustics"]

    def rows() -> Iterator[tuple[str, int, list[float]]]:
        kinds = ["speech"] * len(OTHER_KINDS) + OTHER_KINDS
        for room in corpus.rooms():
            trials = []
            for trial in corpus.mixtures(room, 2 * count, kinds, sources=2, seconds=1):
                if len(talkers := [labels for labels in trial.sources if labels[0].may_be_speech]) == 1:
                    trials.append(replace(trial, sources=talkers))
            yield title(room), len(trials), [ours(trials, target="speech"), peers_best(trials)]

    yield from with_mean(rows())


def judged(trial: Trial, result: sb.Result) -> Iterator[tuple[float, bool]]:
    """Each detection's confidence, and whether it is right. A source makes one detection right in a step."""
    view, taken = trial.array.view, set()
    for one in sorted(result.detections, key=lambda detection: -detection.confidence):
        point = view.points(unit_vectors(one.azimuth_deg, one.elevation_deg or 0))
        near = [
            (one.time_s, number)
            for number, labels in enumerate(trial.sources)
            for label in labels
            if label.span[0] - SLACK_S <= one.time_s <= label.span[1] + SLACK_S
            and np.linalg.norm(view.points(label.direction) - point) <= np.radians(TOLERANCE_DEG)
        ]
        match = next((key for key in near if key not in taken), None)
        taken.add(match)
        yield one.confidence, match is not None


def confidence(corpus: Corpus, count: int, picture: Path | None = None) -> Iterator[Row]:
    """How often detections are right, by confidence: simulated rooms, 0 to 4 sources of all kinds"""
    yield ["Confidence", "Detections", "Mean confidence", "Right"]
    kinds = ["speech"] * 5 + OTHER_KINDS + ["tone", "sweeps"]
    trials = corpus.mixtures(None, 2 * count, kinds, sources=(0, 4), seconds=4, pauses=0.4, early_s=0.15)
    said, right = np.array([pair for trial in trials for pair in judged(trial, locate(trial))]).T
    curve = []
    for low, high in itertools.pairwise([0, 0.675, 0.75, 0.85, 0.925, 0.975, 1]):
        if (inside := (low < said) & (said <= high)).any():
            curve.append((said[inside].mean(), right[inside].mean()))
            yield [f"{low:g} to {high:g}", inside.sum(), f"{curve[-1][0]:.2f}", f"{curve[-1][1]:.0%}"]
    if picture:
        axes = Figure(figsize=(3.6, 3.4), layout="constrained").subplots()
        axes.plot([0.5, 1], [0.5, 1], color="0.7", linestyle="--", label="ideal")
        axes.plot(*np.transpose(curve), marker="o", label="neural")
        axes.set(xlabel="Confidence", ylabel="Share of detections that are right")
        axes.legend(frameon=False)
        axes.figure.savefig(picture, dpi=110)


SECTIONS = {section.__name__: section for section in (misses, counting, speech, confidence)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--count", type=int, default=90, help="scenes in a row")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--update-docs", action="store_true", help="put the tables in the model card")
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"unknown section {', '.join(sorted(unknown))}")
    for name in args.sections or SECTIONS:
        drawn = (
            {"picture": DOCS / "images" / "confidence.png"}
            if args.update_docs and name == "confidence"
            else {}
        )
        heading = SECTIONS[name].__doc__
        table = print_section(heading, SECTIONS[name](Corpus(args.data, seed=args.seed), args.count, **drawn))
        if args.update_docs:
            put_section(DOCS / "model-card.md", heading, table)


if __name__ == "__main__":
    main()
