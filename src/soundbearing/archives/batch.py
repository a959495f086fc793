"""Many recordings, into one result file each or into one joint output."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from soundbearing.aliases import PathLike
from soundbearing.archives.journal import Journal
from soundbearing.archives.work import Failure, Settings, Task, attempt, find, render
from soundbearing.audio.folders import audio_files
from soundbearing.errors import InputError
from soundbearing.geometry.array import MicArray
from soundbearing.outputs import make_folder
from soundbearing.parallel import run_jobs
from soundbearing.report.feeding import feed
from soundbearing.report.formats.base import Writer
from soundbearing.report.writers import FORMATS, choose_format

# Is told of each recording once it is dealt with: its path, and why it failed or None.
OnFile = Callable[[Path, str | None], None]


@dataclass
class Summary:
    """What became of each recording."""

    done: list[Path] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)  # finished by an earlier run
    failed: dict[Path, str] = field(default_factory=dict)

    def record(self, path: Path, outcome: object, on_file: OnFile | None, *, skipped: bool = False) -> None:
        if isinstance(outcome, Failure):
            self.failed[path] = outcome.message
        else:
            (self.skipped if skipped else self.done).append(path)
        if on_file:
            on_file(path, self.failed.get(path))


def list_recordings(inputs: Sequence[PathLike]) -> list[Path]:
    """The files named and the audio files under the folders named, each once."""
    if not inputs:
        raise InputError("No recordings were given. Name a folder or some files.")
    found: dict[Path, Path] = {}
    for given in map(Path, inputs):
        paths = audio_files(given) if given.is_dir() else [given]
        if not paths:
            raise InputError(f"The folder {given} holds no audio files. Check the path.")
        for path in paths:
            found.setdefault(_absolute(path), path)
    return list(found.values())


def locate_archive(
    inputs: PathLike | Sequence[PathLike],
    array: MicArray | PathLike,
    output: PathLike,
    *,
    format: str = "json",
    jobs: int = 1,
    scheduler: str | None = None,
    on_file: OnFile | None = None,
    **options: Any,
) -> Summary:
    """Write one result per recording under the folder `output`, skipping those that are finished.

    Args:
        inputs: folders and files. `day1/a.wav` within a folder gives `output/day1/a.wav.json`.
        jobs, scheduler: local processes, or the address of a Dask scheduler whose workers see the audio.
        options: for `Locator`.
    """
    given = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))
    format, settings = choose_format(format), Settings(MicArray.load(array), options)
    paths = list_recordings(given)
    root = os.path.commonpath([_absolute(path if path.is_dir() else path.parent) for path in given])
    journal, summary = Journal(make_folder(output)), Summary()

    waiting = []
    for path in paths:
        result = _absolute(path).relative_to(root).as_posix() + FORMATS[format].suffix
        try:
            made_from = f"{_file_state(path)} {settings.fingerprint}"
            if journal.is_finished(result, path, made_from):
                summary.record(path, None, on_file, skipped=True)
            else:
                waiting.append((result, path, made_from))
        except InputError as error:
            summary.record(path, Failure(str(error)), on_file)

    work = partial(attempt, partial(render, settings, format))
    tasks = [Task.of(path) for _, path, _ in waiting]
    outcomes = run_jobs(work, tasks, jobs=min(jobs, len(tasks) or 1), scheduler=scheduler)
    for (result, path, made_from), outcome in zip(waiting, outcomes if waiting else (), strict=True):
        if not isinstance(outcome, Failure):
            journal.save(result, path, made_from, outcome)
        summary.record(path, outcome, on_file)
    return summary


def write_joined(
    paths: Sequence[Path],
    settings: Settings,
    writer: Writer,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    on_file: OnFile | None = None,
) -> Summary:
    """Write every recording's results, in order, through one writer that takes several."""

    def stream_here(task: Task) -> None:
        recording = task.open()
        writer.begin(task.name, recording.sample_rate)
        try:
            writer.conclude(feed(settings.locator, recording, [writer]))
        except InputError:
            writer.abandon()
            raise

    here = jobs == 1 and scheduler is None
    work: Callable[[Task], Any] = stream_here if here else partial(find, settings, writer.needs_steps)
    outcomes = run_jobs(partial(attempt, work), map(Task.of, paths), jobs=jobs, scheduler=scheduler)
    summary = Summary()
    for path, outcome in zip(paths, outcomes, strict=True):
        if not here and not isinstance(outcome, Failure):
            writer.begin(str(path), outcome.result.sample_rate)
            for step in outcome.steps:
                writer.write(step)
            writer.conclude(outcome.result)
        summary.record(path, outcome, on_file)
    writer.close()
    return summary


def _absolute(path: Path) -> Path:
    """Without `..`, but with links under their own names."""
    return Path(os.path.normpath(path.absolute()))


def _file_state(path: Path) -> str:
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return f"{status.st_size} {status.st_mtime_ns}"
