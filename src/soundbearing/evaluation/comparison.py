"""Running methods and models over a dataset."""

import os
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from soundbearing.aliases import PathLike
from soundbearing.audio.reading import open_audio
from soundbearing.datasets import Dataset, Example
from soundbearing.errors import InputError, InputWarning
from soundbearing.estimators.methods import METHODS
from soundbearing.evaluation.outcome import Evaluation
from soundbearing.evaluation.scoring import Score, Scorer
from soundbearing.geometry.array import MicArray
from soundbearing.locator import MAX_SOURCES, Locator
from soundbearing.parallel import noting_warnings, run_jobs
from soundbearing.results import Result
from soundbearing.workers import PerWorker


def evaluate(
    dataset: PathLike | Dataset,
    methods: str | Sequence[str] | None = None,
    models: PathLike | Sequence[PathLike] | None = None,
    *,
    array: MicArray | PathLike | None = None,
    tolerance_deg: float = 10.0,
    class_deg: float = 5.0,
    full_angle: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int], object] | None = None,
    **options: Any,
) -> Evaluation:
    """Compare methods and models on a dataset; with neither named, every built-in method.

    Each recording is located twice, as `locate` would: told how many sources it has, and left to count them.

    Args:
        array: stands in for the dataset's array.json.
        tolerance_deg, class_deg, full_angle: see `Scorer`.
        jobs, scheduler: local processes, or the address of a Dask scheduler whose workers see the same files.
        progress: called with 1 after each recording.
        options: `target`, `band`, `step` and `sound_speed`, for each `Locator`.
    """
    dataset = Dataset.load(dataset, array)
    scorer = Scorer(dataset.array.view, tolerance_deg, class_deg, full_angle)
    if unknown := options.keys() - {"target", "band", "step", "sound_speed"}:
        raise InputError(
            f"evaluate takes no {min(unknown)}=. Name what to compare with methods= and models=; "
            "the labels give the number of sources."
        )
    speech_only = options.get("target") == "speech"
    choices = _choices(methods, models, ["neural"] if speech_only else list(METHODS))
    runner = PerWorker(partial(_Runner, dataset.array, choices, scorer, options))
    examples = [_prepared(example, dataset.array, speech_only) for example in dataset]

    scores: dict[str, list[Score]] = {name: [] for name in choices}
    failures: dict[str, list[str]] = {name: [] for name in choices}
    for row in run_jobs(partial(_score, runner), examples, jobs=jobs, scheduler=scheduler):
        for name, (score, failure) in zip(choices, row, strict=True):
            scores[name].append(score)
            failures[name] += [failure] if failure else []
        if progress:
            progress(1)
    for name, reasons in failures.items():
        if not any(score.counts["audio_s"] for score in scores[name]):
            raise InputError(f"{name} could locate none of the recordings. {reasons[0]}")
        if reasons:
            message = f"{name} refused {len(reasons)} of {len(examples)} recordings, scored as misses."
            warnings.warn(f"{message} {reasons[0]}", InputWarning, stacklevel=2)
    return Evaluation(replace(dataset, examples=tuple(examples)), scorer, scores)


@dataclass(frozen=True)
class _Choice:
    method: str | None = None
    model: Path | None = None


class _Runner:
    """One worker's locators: for each choice, one per source count that it has met."""

    def __init__(
        self, array: MicArray, choices: dict[str, _Choice], scorer: Scorer, options: dict[str, Any]
    ) -> None:
        self.array, self.choices, self.scorer, self.options = array, choices, scorer, options
        self.locators: dict[tuple[_Choice, int | None], Locator] = {}
        self.warmed: set[_Choice] = set()
        for choice in choices.values():
            self._locator(choice, None)

    def score(self, example: Example, choice: _Choice) -> tuple[Score, str | None]:
        """The score, and why the method refused the recording, if it did."""
        sources, counter = example.sources, self._locator(choice, None)
        recording = open_audio(example.path)
        told = untold = Result(
            [], [], None, recording.duration_s, counter.step, recording.sample_rate, self.array
        )
        speed, failure = {"audio_s": 0.0, "cpu_s": 0.0}, None
        try:
            if choice not in self.warmed:  # loading compiled code is not part of a method's speed
                counter.locate(next(recording.blocks()), recording.sample_rate)
                self.warmed.add(choice)
            started = time.process_time()
            untold = counter.locate(example.path)
            speed = {"audio_s": untold.duration_s, "cpu_s": time.process_time() - started}
            if sources:
                told = self._locator(choice, min(len(sources), MAX_SOURCES)).locate(example.path)
        except InputError as error:
            failure = f"{example.name}: {error}"
        score = self.scorer.score(sources, told, untold)
        return replace(score, counts=score.counts | speed), failure

    def _locator(self, choice: _Choice, sources: int | None) -> Locator:
        if (choice, sources) not in self.locators:
            self.locators[choice, sources] = Locator(
                self.array, choice.method, model=choice.model, sources=sources, **self.options
            )
        return self.locators[choice, sources]


def _score(runner: PerWorker[_Runner], example: Example) -> list[tuple[Score, str | None]]:
    """Every choice on one recording. A fault in it is reported once, not once for each pass."""

    def score_all(runner: _Runner) -> list[tuple[Score, str | None]]:
        return [runner.score(example, choice) for choice in runner.choices.values()]

    scores, messages = noting_warnings(score_all, runner.value)
    for message in dict.fromkeys(text.replace("The audio", str(example.path)) for text in messages):
        warnings.warn(message, InputWarning, stacklevel=2)
    return scores


def _choices(
    methods: str | Sequence[str] | None, models: PathLike | Sequence[PathLike] | None, default: list[str]
) -> dict[str, _Choice]:
    """What to compare, by name. A model goes by its file's name, or by its path if two share that."""
    given = [models] if isinstance(models, str | os.PathLike) else models or []
    paths = list(dict.fromkeys(map(Path, given)))
    names = [methods] if isinstance(methods, str) else list(methods or ([] if paths else default))
    taken = names + [path.name for path in paths]
    return {name: _Choice(method=name) for name in names} | {
        path.name if taken.count(path.name) == 1 else os.path.join(".", path): _Choice(model=path.absolute())  # noqa: PTH118
        for path in paths
    }


def _prepared(example: Example, array: MicArray, speech_only: bool) -> Example:
    """The example as workers need it, once its audio is known to fit the array and its labels."""
    recording = open_audio(example.path)
    array.channels_in(recording.channels, recording.name)
    for label in example.labels:
        if label.span[0] >= recording.duration_s:
            raise InputError(
                f"A label of {example.name} starts at {label.start_s:g} s, but the recording ends at "
                f"{recording.duration_s:g} s. Give start_s and end_s in seconds from the file's start."
            )
    labels = [label for label in example.labels if label.may_be_speech or not speech_only]
    return replace(example, path=example.path.absolute(), labels=tuple(labels))
