"""Running a paper's experiment, and writing its tables and plot."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from soundbearing.aliases import PathLike
from soundbearing.datasets import Dataset
from soundbearing.errors import InputError, unknown_name
from soundbearing.outputs import make_folder, replacing
from soundbearing.simulation.sounds import SoundPool
from soundbearing.training.papers import subband_study, vmb_study
from soundbearing.training.papers.figures import markdown, plot_tables
from soundbearing.training.papers.study import Study, Table
from soundbearing.training.processes import choose_device, keep_freed_memory

PAPERS: dict[str, Any] = {"vmb": vmb_study, "subband-cnn": subband_study}


def reproduce(
    paper: str,
    speech: PathLike,
    folder: PathLike,
    *,
    scale: str = "quick",
    responses: PathLike | None = None,
    seed: int = 0,
    device: str = "auto",
    quiet: bool = False,
) -> list[Table]:
    """Run a paper's experiment, or go on with it, and return our figures beside its own.

    `folder` gets the models, results.json, tables.md and accuracy.png.

    Args:
        responses: for "vmb", a dataset of measured impulse responses that stand in for its recordings.
    """
    if paper not in PAPERS:
        raise unknown_name("paper", paper, PAPERS)
    if scale not in PAPERS[paper].SCALES:
        raise unknown_name("scale", scale, PAPERS[paper].SCALES)
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, not {seed}.")
    run, sizes = PAPERS[paper].run, PAPERS[paper].SCALES[scale]
    if responses is not None:
        if paper != "vmb":
            raise InputError(f"The {paper} experiment uses no measured responses. Leave out --responses.")
        run = partial(run, room=Dataset.load(responses))
    settings = {
        "paper": paper,
        "scale": scale,
        "seed": seed,
        "speech": str(SoundPool(speech).folder.resolve()),
    }
    chosen, folder = choose_device(device), make_folder(folder)
    study = Study(folder, Path(speech), settings, chosen, seed, hours=sizes.hours, quiet=quiet)
    keep_freed_memory()
    folds = [run(replace(study, fold=fold), sizes) for fold in range(sizes.folds)]
    tables = [_mean_table(same) for same in zip(*folds, strict=True)]
    with replacing(folder / "tables.md") as scratch:
        scratch.write_text(markdown(tables), encoding="utf-8")
    plot_tables(tables, folder / "accuracy.png")
    return tables


def _mean_table(folds: tuple[Table, ...]) -> Table:
    means = {
        name: np.array([table.rows[name] for table in folds], float).mean(axis=0) for name in folds[0].rows
    }
    rows = {
        name: [None if np.isnan(value) else value for value in row.tolist()] for name, row in means.items()
    }
    return folds[0]._replace(rows=rows)
