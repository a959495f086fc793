"""The papers' recipes for a user's array, on simulated speech or on the user's recordings."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from soundbearing.aliases import Floats
from soundbearing.datasets import Dataset
from soundbearing.errors import InputError
from soundbearing.geometry.array import MicArray
from soundbearing.simulation.rooms import Room, room_responses, shortest_t60
from soundbearing.training.papers.arc import Arc
from soundbearing.training.papers.classifier import (
    SPECTRUM_NETWORKS,
    build_classifier,
    distance_scale,
    framing_of,
)
from soundbearing.training.papers.frames import Bank, FrameSource, FreeField, Noisy, bank_limit, heard_through
from soundbearing.training.papers.recordings import recorded_banks
from soundbearing.training.papers.speech import Speech, split_speech
from soundbearing.training.recipe import Recipe, Request

MAX_APERTURE = 3.0  # metres; across more, a 32 ms frame holds different sounds at each microphone
MAX_CLASSES = 720
MAX_T60 = 3.0
SPEECH_HOURS = 4.0
HOURS_PER_MINUTE = 0.5  # of speech to read, and
FRAMES_PER_MINUTE = 15_000  # of reverberant frames to make, for each of --minutes
DISTANCE_M = (0.5, 1.5)
ROOM_SIDES = ((4.0, 4.0, 2.5), (9.0, 9.0, 3.5))  # the least and the most
EXACT_ECHOES_S = 0.05
# Unlike a paper's test, real audio comes at any level and has pauses.
GAIN_DB, BLANK_SHARE = 15.0, 0.05


def make_recipe(request: Request) -> Recipe:
    phase_paper = request.recipe in SPECTRUM_NETWORKS
    _check_request(request)
    dataset = Dataset.load(request.data, request.array) if request.data else None
    array = dataset.array if dataset else request.array
    assert array is not None
    if array.aperture > MAX_APERTURE:
        raise InputError(
            f"The array is {array.aperture:.3g} m across; {request.recipe} takes up to {MAX_APERTURE:g} m. "
            "Use a built-in --method."
        )
    around = 72 if phase_paper else 36
    arc = Arc(array.view, request.classes or (around if Arc(array.view, around).closed else around // 2 + 1))
    framing = framing_of(request.recipe)
    training: FrameSource
    validation: FrameSource
    if dataset:
        training, validation = recorded_banks(dataset, arc, framing, request.seed)
        snrs: tuple[float, ...] = (math.inf,)
    else:
        assert request.speech is not None
        t60 = request.t60 or ((0.0, 0.0) if phase_paper else (0.5, 0.8))
        training, validation = _simulated(request, request.speech, array, arc, t60)
        low, high = request.snr or (0, 40 if phase_paper else 20)
        snrs = tuple(np.linspace(low, high, 21))
    data = Noisy(training, framing, snrs, GAIN_DB, BLANK_SHARE), Noisy(validation, framing, snrs, seed=1)
    return build_classifier(request.recipe, array.centred, arc, data, 20_000 if phase_paper else 6_000)


def _check_request(request: Request) -> None:
    simulates = request.data is None
    rules = [
        (
            not simulates or (request.array and request.speech),
            "needs --data DATASET, or --array and --speech",
        ),
        (
            simulates or not (request.speech or request.t60 or request.snr),
            "learns from --data or from simulation, not both. Leave out --speech, --t60 and --snr",
        ),
        (
            request.sounds is None,
            "takes no --sounds. To simulate other sounds, give their folder as --speech",
        ),
        (
            request.classes is None or 4 <= request.classes <= MAX_CLASSES,
            f"takes 4 to {MAX_CLASSES} --classes",
        ),
        (
            request.t60 is None or 0 <= request.t60[0] <= request.t60[1] <= MAX_T60,
            f"takes --t60 LOW HIGH from 0 to {MAX_T60:g} seconds, the lower first",
        ),
        (
            request.snr is None or -30 <= request.snr[0] <= request.snr[1] <= 200,
            "takes --snr LOW HIGH from -30 to 200 dB, the lower first",
        ),
    ]
    for holds, problem in rules:
        if not holds:
            raise InputError(f"Training {request.recipe} {problem}.")


def _simulated(
    request: Request, folder: Path, array: MicArray, arc: Arc, t60: tuple[float, float]
) -> tuple[FrameSource, FrameSource]:
    framing, minutes = framing_of(request.recipe), request.minutes or math.inf
    scale, rng = distance_scale(array.centred), np.random.default_rng(request.seed)
    frames = int(min(bank_limit(len(array), framing), 200 + FRAMES_PER_MINUTE * minutes))

    def source(speech: Speech, count: int) -> FrameSource:
        if not t60[1]:
            return FreeField(
                speech, array.centred, arc, framing, (scale * DISTANCE_M[0], scale * DISTANCE_M[1])
            )
        return Bank.of(
            heard_through(_random_rooms(array.centred, arc, t60, rng), speech, framing, rng), count
        )

    training, validation = split_speech(folder, hours=min(SPEECH_HOURS, HOURS_PER_MINUTE * minutes))
    return source(training, frames), source(validation, min(frames, 200 + frames // 10))


def _random_rooms(
    positions: Floats, arc: Arc, t60: tuple[float, float], rng: np.random.Generator
) -> Iterator[tuple[Floats, int]]:
    """Endless (taps, mics) responses, each of a new room and talker, with the talker's class."""
    scale = distance_scale(positions)
    while True:
        direction = arc.draw(rng, 1)
        points = np.vstack([positions, scale * rng.uniform(*DISTANCE_M) * direction])
        low, high = points.min(axis=0) - 0.5, points.max(axis=0) + 0.5  # clear of the walls
        size = np.maximum(rng.uniform(*ROOM_SIDES), high - low + 0.1)
        points += rng.uniform(-low, size - high)
        seconds = rng.uniform(*t60)
        room = Room(size, seconds if seconds >= shortest_t60(size) else 0)
        response = room_responses(
            room, points[:-1], points[-1], early_s=EXACT_ECHOES_S, rng=rng, seconds=0.6 * room.t60 or None
        )
        yield response, int(arc.classify(direction)[0])
