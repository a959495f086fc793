"""What both reproductions share: training a model once, scoring it, and remembering the scores."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from soundbearing.aliases import Complexes, Floats
from soundbearing.audio.stft import Framing
from soundbearing.errors import InputError
from soundbearing.estimators.front_ends import SteeredPower
from soundbearing.outputs import replacing
from soundbearing.training.checkpoints import Checkpoint
from soundbearing.training.export import write_model
from soundbearing.training.job import shown_progress
from soundbearing.training.loop import fit
from soundbearing.training.papers.frames import FrameSource
from soundbearing.training.papers.speech import Speech, split_speech
from soundbearing.training.processes import Processes

FORMAT_VERSION = 1
RESULTS_FILE = "results.json"
TEST_CHUNK = 1024

Scorer = Callable[[Complexes], Floats]  # from (frames, mics, bins) spectra to (frames, classes) scores
Tests = Mapping[str, FrameSource]


class Table(NamedTuple):
    """Percentages, or points between two, with None where the paper gives none."""

    title: str
    heading: str  # of the columns
    columns: list[str]
    rows: dict[str, list[float | None]]


@dataclass(eq=False)
class Study:
    """A reproduction's folder. What has been scored is never run again, so a stopped study goes on.

    Attributes:
        settings: name the study; a folder that holds another is refused.
    """

    folder: Path
    speech_folder: Path
    settings: dict[str, Any]
    device: torch.device
    seed: int = 0
    fold: int = 0
    hours: float = np.inf
    quiet: bool = False

    def __post_init__(self) -> None:
        self.path = self.folder / RESULTS_FILE
        self.entries: dict[str, dict[str, Any]] = {}
        if not self.path.exists():
            return
        try:
            saved = json.loads(self.path.read_bytes())
            same = (saved["format_version"], saved["settings"]) == (FORMAT_VERSION, self.settings)
            self.entries = dict(saved["entries"])
        except (ValueError, KeyError, TypeError):
            same = False
        if not same:
            raise InputError(
                f"{self.path} is not from this paper, scale, speech and seed. Choose another -o."
            )

    @cached_property
    def speech(self) -> tuple[Speech, Speech]:
        """Of the speakers who train, and of those who test."""
        return split_speech(self.speech_folder, fold=self.fold, hours=self.hours)

    def trained(
        self, name: str, build: Callable[[], Any], tests: Callable[[], Tests], frames: int
    ) -> dict[str, float]:
        """The accuracy, in percent on each test, of the classifier that `build` gives, once it is trained."""
        checkpoint = Checkpoint(self.folder / f"{name}.checkpoint", json.dumps(self.settings))

        def train() -> Scorer:
            torch.manual_seed(self.seed)
            recipe = build()
            with shown_progress(name, quiet=self.quiet) as watcher:
                fit(
                    recipe,
                    seed=self.seed,
                    checkpoint=checkpoint,
                    processes=Processes(self.device),
                    watcher=watcher,
                )
            write_model(self.folder / f"{name}.onnx", recipe.name, recipe.export())
            recipe.network.to(self.device)
            return recipe.scores

        accuracies = self.scored(name, train, tests, frames)
        checkpoint.path.unlink(missing_ok=True)
        return accuracies

    def scored(
        self, name: str, scorer: Callable[[], Scorer], tests: Callable[[], Tests], frames: int
    ) -> dict[str, float]:
        """The accuracy, in percent on each test, of what `scorer` gives. All meet the same frames."""
        if name not in self.entries:
            started = time.process_time()
            scores = scorer()
            accuracies = {test: accuracy(scores, source, frames) for test, source in tests().items()}
            self.entries[name] = {"accuracy": accuracies, "cpu_s": round(time.process_time() - started, 1)}
            saved = {"format_version": FORMAT_VERSION, "settings": self.settings, "entries": self.entries}
            with replacing(self.path) as scratch:
                scratch.write_text(json.dumps(saved, indent=1), encoding="utf-8")
        return self.entries[name]["accuracy"]


def accuracy(scores: Scorer, source: FrameSource, frames: int) -> float:
    """The percentage of frames whose highest score is for the right class."""
    rng, right = np.random.default_rng(1), 0
    for start in range(0, frames, TEST_CHUNK):
        spectra, classes = source.draw(rng, min(TEST_CHUNK, frames - start))
        right += int(np.sum(scores(spectra).argmax(axis=1) == classes))
    return 100 * right / frames


def srp_phat(positions: Floats, points: Floats, framing: Framing) -> Scorer:
    """Textbook SRP-PHAT of single frames, over all bins, at (classes, 3) points."""
    power = SteeredPower(positions, points, framing.frequencies)
    return lambda spectra: power(spectra)[:, 0]
