"""Writing random scenes as a dataset."""

import io
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import soundfile

from soundbearing.aliases import PathLike
from soundbearing.datasets import ARRAY_FILE, LABELS_FILE, Dataset, Example, write_labels
from soundbearing.errors import InputError
from soundbearing.geometry.array import MicArray
from soundbearing.outputs import make_folder
from soundbearing.parallel import run_jobs
from soundbearing.simulation.scenes import channel_count
from soundbearing.simulation.simulator import Simulator
from soundbearing.workers import PerWorker

FORMAT_VERSION = 1  # of the settings file
MAX_COUNT = 1_000_000
SETTINGS_FILE = "simulation.json"
SCRATCH_PREFIX = ".unfinished-"
FOLDER_SETTINGS = ["speech", "sounds", "responses"]


def simulate(
    array: MicArray | PathLike | None,
    folder: PathLike,
    count: int,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int], object] | None = None,
    **settings: Any,
) -> Dataset:
    """Write `count` random scenes into a new or empty folder. Its labels.csv appears last, once all is there.

    Args:
        jobs, scheduler: local processes, or a Dask scheduler's address. Neither changes the result.
        progress: called with 1 after each scene.
        settings: the fields of `Settings`.
    """
    if not (isinstance(count, int) and 1 <= count <= MAX_COUNT):
        raise InputError(f"--count takes a whole number from 1 to {MAX_COUNT:,}; got {count!r}.")
    folder = Path(folder)
    _check_unused(folder)
    absolute = {name: Path(settings[name]).absolute() for name in FOLDER_SETTINGS if settings.get(name)}
    shared = PerWorker(
        partial(Simulator, None if array is None else MicArray.load(array), **settings | absolute)
    )
    simulator = shared.value
    job = partial(_encoded_scene, shared, max(len(str(count - 1)), 4))
    scenes = run_jobs(job, range(count), jobs=jobs, scheduler=scheduler)

    is_new = not folder.exists()
    make_folder(folder)
    try:
        _check_space(folder, simulator, count)
        with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=folder) as name:
            scratch = Path(name)
            write_labels(scratch / LABELS_FILE, _saved(scenes, scratch, progress))
            _write_descriptions(scratch, simulator, count)
            _check_unused(folder)
            for path in sorted(scratch.iterdir(), key=lambda path: path.name == LABELS_FILE):
                path.rename(folder / path.name)
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()
    return Dataset.load(folder)


def _encoded_scene(simulator: PerWorker[Simulator], digits: int, index: int) -> tuple[Example, bytes]:
    """A scene's labels and WAV file. It stays in memory, so a worker needs no access to the output."""
    scene = simulator.value.scene(index)
    audio = io.BytesIO()
    soundfile.write(audio, (scene.samples * 32768).round().astype("int16"), scene.sample_rate, format="WAV")
    name = f"scene{index:0{digits}}.wav"
    return Example(name, Path(name), scene.labels, scene.snr_db, scene.t60_s), audio.getvalue()


def _saved(
    scenes: Iterable[tuple[Example, bytes]], folder: Path, progress: Callable[[int], object] | None
) -> Iterator[Example]:
    for example, audio in scenes:
        (folder / example.name).write_bytes(audio)
        yield example
        if progress:
            progress(1)


def _write_descriptions(folder: Path, simulator: Simulator, count: int) -> None:
    array = simulator.array
    described = array.to_dict() | {"channels": array.channels_in(channel_count(array))}
    if described["channels"] == list(range(len(array))):
        del described["channels"]
    settings = asdict(simulator.settings)
    # Only the folders' names: a dataset that is passed on should not show its maker's disk.
    settings |= {name: Path(settings[name]).resolve().name for name in FOLDER_SETTINGS if settings[name]}
    settings["snr"] = None if settings["snr"] in (float("inf"), (float("inf"),) * 2) else settings["snr"]
    record = {"format_version": FORMAT_VERSION, "count": count, "settings": settings}
    for name, contents in [(ARRAY_FILE, described), (SETTINGS_FILE, record)]:
        text = json.dumps(contents, indent=2, default=lambda value: value.tolist())
        (folder / name).write_text(text + "\n", encoding="utf-8")


def _check_unused(folder: Path) -> None:
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError(f"The output {folder} is a file. Name a new folder for the dataset.")
    if folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise InputError(f"The folder {folder} is not empty. Name a new one, or remove it first.")


def _check_space(folder: Path, simulator: Simulator, count: int) -> None:
    settings = simulator.settings
    needed = 2 * count * settings.seconds * settings.sample_rate * channel_count(simulator.array)
    if needed > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"{count:,} scenes take {needed / 1e9:.1f} GB, but {folder} has {free / 1e9:.1f} GB free. "
            "Lower --count or --seconds, or write to another disk."
        )
