"""Labelled frames from a user's own recordings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from soundbearing.aliases import Floats, Ints
from soundbearing.audio.reading import open_audio
from soundbearing.audio.stft import Framing
from soundbearing.datasets import Dataset, Example, sounding
from soundbearing.errors import InputError
from soundbearing.training.papers.arc import Arc
from soundbearing.training.papers.frames import NO_SOURCE, Bank, Frames, bank_limit

VALIDATION_SHARE = 0.1
PAUSE_DB = 25.0  # a frame this far below a recording's loud ones is a pause
LOUD_PERCENTILE = 95
PIECE_S = 30  # of a recording, in memory at once
LEAST_FRAMES = 10


def recorded_banks(dataset: Dataset, arc: Arc, framing: Framing, seed: int) -> tuple[Bank, Bank]:
    """Frames to train on, and to validate on: those from the last tenth of each piece of a recording.

    Frames with several sources are left out. Those outside every labelled stretch teach "no source".
    A dataset that is too large for memory is thinned evenly.
    """
    limit = bank_limit(len(dataset.array), framing)
    total = sum(_duration_s(example) for example in dataset) / framing.hop_s
    rng, kept_share = np.random.default_rng(seed), min(1.0, limit / max(total, 1))
    late: list[Floats] = []

    def parts() -> Iterator[Frames]:
        for example in dataset:
            for frames, is_late in _labelled_pieces(example, dataset, arc, framing):
                kept = rng.random(len(is_late)) < kept_share
                late.append(is_late[kept])
                yield Frames(frames.spectra[kept], frames.classes[kept])
        yield Frames(framing.spectra(np.zeros((0, len(dataset.array))), 16_000), np.zeros(0, int))

    frames = Bank.of(parts(), limit).frames
    held = np.concatenate([np.zeros(0, bool), *late])[: len(frames.classes)]
    has_source = frames.classes != NO_SOURCE
    if has_source.sum() < LEAST_FRAMES:
        raise InputError(
            f"{dataset.folder} has too few frames in which exactly one labelled source sounds. "
            "Add recordings of one source at a time, or give start_s and end_s in its labels."
        )
    if len(np.unique(frames.classes[has_source])) < 2:
        raise InputError(f"The sources in {dataset.folder} are all in one direction. Record several.")
    if np.count_nonzero(held & has_source) < LEAST_FRAMES or not np.any(has_source & ~held):
        held = np.arange(len(held)) % round(1 / VALIDATION_SHARE) == 0
        held[has_source.argmax()] = True
    return Bank(frames, np.flatnonzero(~held)), Bank(frames, np.flatnonzero(held & has_source))


def _duration_s(example: Example) -> float:
    recording = open_audio(example.path)
    return recording.frames / recording.sample_rate


def _labelled_pieces(
    example: Example, dataset: Dataset, arc: Arc, framing: Framing
) -> Iterator[tuple[Frames, Floats]]:
    """The usable frames of each piece of a recording, and whether each is in the piece's last tenth."""
    recording = open_audio(example.path)
    rate, channels = recording.sample_rate, dataset.array.channels_in(recording.channels, recording.name)
    sources, start_s = example.sources, 0.0
    classes_of = [arc.classify(np.array([label.direction for label in labels])) for labels in sources]
    for samples in _pieces(recording.blocks(), round(PIECE_S * rate)):
        spectra = framing.spectra(samples[:, channels], rate)
        times = start_s + framing.frame_s / 2 + framing.hop_s * np.arange(len(spectra))
        start_s += len(samples) / rate
        powers = np.vecdot(spectra, spectra).real.sum(axis=1)
        classes, usable = _frame_classes(
            sounding(sources, times), classes_of, np.nan_to_num(powers, posinf=0)
        )
        rows = np.flatnonzero(usable)
        yield Frames(spectra[rows], classes[rows]), np.arange(len(rows)) >= (1 - VALIDATION_SHARE) * len(rows)


def _frame_classes(stretches: Ints, classes_of: Sequence[Ints], powers: Floats) -> tuple[Ints, Floats]:
    """Each frame's class and whether to use it, from `sounding`'s (frames, sources) stretches."""
    classes = np.full(len(powers), NO_SOURCE)
    for column, known in zip(stretches.T, classes_of, strict=True):
        classes[column >= 0] = known[column[column >= 0]]
    counts = np.count_nonzero(stretches >= 0, axis=1)
    loud = np.percentile(powers[counts == 1], LOUD_PERCENTILE) if np.any(counts == 1) else 0
    alone = (counts == 1) & (powers >= loud * 10 ** (-PAUSE_DB / 10))
    return classes, (powers > 0) & (alone | (counts == 0))


def _pieces(blocks: Iterator[Floats], length: int) -> Iterator[Floats]:
    """Blocks joined until each holds at least `length` samples, and then the rest."""
    waiting: list[Floats] = []
    for block in blocks:
        waiting.append(block)
        if sum(map(len, waiting)) >= length:
            yield np.concatenate(waiting)
            waiting = []
    if waiting:
        yield np.concatenate(waiting)
