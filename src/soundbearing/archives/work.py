"""The work on one recording of many, which may run in another process or on another machine."""

from __future__ import annotations

import dataclasses
import io
import json
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from soundbearing import __version__
from soundbearing.archives.journal import digest
from soundbearing.audio.reading import Recording, open_audio
from soundbearing.errors import InputError, InputWarning
from soundbearing.geometry.array import MicArray
from soundbearing.locator import Locator
from soundbearing.parallel import noting_warnings
from soundbearing.report.feeding import feed, writer_for
from soundbearing.results import Result, Step
from soundbearing.workers import PerWorker

Value = TypeVar("Value")


class Settings:
    """A locator, in a form that can be sent to a worker. Bad settings fail once, here.

    Attributes:
        fingerprint: changes with anything that could change a result.
    """

    def __init__(self, array: MicArray, options: dict[str, Any]) -> None:
        model = options.get("model")
        absolute = options | {"model": Path(model).absolute()} if model else options
        self._locator = PerWorker(partial(Locator, array, **absolute))
        weights = digest(Path(model).read_bytes()) if model else None
        described = [__version__, array.to_dict(), options | {"model": weights}]
        self.fingerprint = digest(json.dumps(described, sort_keys=True, default=str).encode())

    @property
    def locator(self) -> Locator:
        return self._locator.value


class Task(NamedTuple):
    path: Path  # absolute, since a worker has a folder of its own
    name: str  # as the output shows it

    @classmethod
    def of(cls, path: Path) -> Task:
        return cls(path.absolute(), str(path))

    def open(self) -> Recording:
        recording = open_audio(self.path)
        recording.name = self.name
        return recording


class Failure(NamedTuple):
    message: str


class Findings(NamedTuple):
    steps: list[Step]  # those with detections, without their maps
    result: Result


def render(settings: Settings, format: str, task: Task) -> bytes:
    """The contents of one recording's result file."""
    locator, recording, text = settings.locator, task.open(), io.StringIO()
    writer = writer_for(locator, format, text)
    writer.begin(task.name, recording.sample_rate)
    writer.conclude(feed(locator, recording, [writer]))
    return text.getvalue().encode(errors="backslashreplace")


def find(settings: Settings, keep_steps: bool, task: Task) -> Findings:
    """What an output that joins several recordings needs of one."""
    recording, sounding = task.open(), _SoundingSteps()
    result = feed(settings.locator, recording, [sounding] * keep_steps)
    return Findings(sounding.steps, result)


def attempt(work: Callable[[Task], Value], task: Task) -> Value | Failure:
    """`work(task)`, or why it failed. Its warnings and its failure name the recording."""

    def named(message: str) -> str:
        message = message.replace(str(task.path), task.name)
        return message if task.name in message else f"{task.name}: {message}"

    try:
        value, messages = noting_warnings(work, task)
    except InputError as error:
        return Failure(named(str(error)))
    except OSError:  # of the output: the recording's own are InputErrors
        raise
    except Exception as error:  # one odd file must not cost the rest of an archive
        return Failure(named(f"{type(error).__name__}: {error}"))
    for message in messages:
        warnings.warn(named(message), InputWarning, stacklevel=2)
    return value


class _SoundingSteps:
    def __init__(self) -> None:
        self.steps: list[Step] = []

    def write(self, step: Step) -> None:
        if step.detections:
            self.steps.append(dataclasses.replace(step, map=_NOTHING, levels_db=_NOTHING))


_NOTHING = np.zeros(0)
