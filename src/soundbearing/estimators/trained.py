"""Running a model that a user trained."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from importlib import import_module

import numpy as np

from soundbearing.aliases import Complexes, Floats, Ints, PathLike
from soundbearing.audio.stft import Framing
from soundbearing.errors import InputError
from soundbearing.estimators.base import MEMORY_S, Estimator, Maps, Search, leaky_sums
from soundbearing.estimators.front_ends import build_front_end
from soundbearing.estimators.model_file import ModelFile, read_model
from soundbearing.geometry.directions import SOUND_SPEED, distances
from soundbearing.geometry.grid import Grid
from soundbearing.tracking.habits import Habits

POSITION_TOLERANCE = 0.02  # share of the array's radius by which a microphone may differ from training
SPEED_TOLERANCE = 0.05
LONGEST_HOP_S = 0.02  # so that a tick has several frames to agree
SILENT_POWER = 1e-12  # mean square of a frame that holds nothing
SPREAD = math.radians(6)  # votes within about this of a direction count for it
HALF_VOTE = 0.3  # the share of a tick's votes that gives confidence 0.5
BATCH = 64  # frames in one run of the network


def load_estimator(model_path: PathLike, search: Search) -> Estimator:
    """The estimator of any file that `soundbearing train` writes."""
    model = read_model(model_path)
    if model.recipe == "neural":
        return import_module("soundbearing.estimators.neural").NeuralEstimator(search, model)
    return FrameClassifier(model, search)


@dataclass
class Votes:
    """Leaky sums of the ticks' shares of votes, and of their weights."""

    decay: float
    shares: Floats
    weight: Floats


class FrameClassifier:
    """A network that names one direction per frame. The frames of a tick vote with their probabilities."""

    habits = Habits()

    def __init__(self, model: ModelFile, search: Search) -> None:
        _check_search(model, search)
        self._model = model
        with model.reading_settings() as settings:
            positions, framing = np.array(settings["positions"]), Framing(**settings["framing"])
            self.mics, turn = _match_array(model, positions, search.positions)
            self.framing = replace(framing, hop_s=min(framing.hop_s, LONGEST_HOP_S))
            self.grid = Grid.along(search.view, np.array(settings["directions"]) @ turn.T)
            self._front_end = build_front_end(settings["front_end"], positions, framing)
        gaps = distances(self.grid.points, self.grid.points) / max(SPREAD, 0.6 * self.grid.spacing)
        self._nearness = (np.exp(-0.5 * gaps**2) + 1e-6).astype(np.float32)

    def start(self, tick_s: float) -> Votes:
        return Votes(math.exp(-tick_s / MEMORY_S), np.zeros(len(self.grid), np.float32), np.zeros(()))

    def step(self, spectra: Complexes, state: Votes) -> Maps:
        ticks, frames = spectra.shape[:2]
        votes = self.probabilities(spectra.reshape(ticks * frames, *spectra.shape[2:]))
        shares = votes.reshape(ticks, frames, -1).mean(axis=1) @ self._nearness
        now = _confidence(shares)
        weights = now.max(axis=1) ** 2 + 0.01  # pauses hardly dilute what was heard
        recent = leaky_sums(shares * weights[:, None], state.shares, state.decay)
        recent /= leaky_sums(weights, state.weight, state.decay)[:, None]
        return Maps(now, _confidence(recent))

    def probabilities(self, spectra: Complexes) -> Floats:
        """(frames, directions) for (frames, mics, bins) spectra; all zero for a silent frame."""
        votes = np.zeros((len(spectra), len(self.grid)), np.float32)
        powers = np.vecdot(spectra, spectra).real.mean(axis=1) * self.framing.power_scale
        heard = np.flatnonzero(powers > SILENT_POWER)
        for start in range(0, len(heard), BATCH):
            rows = heard[start : start + BATCH]
            votes[rows] = self._model.run(features=self._front_end(spectra[rows]))[0]
        return votes


def _confidence(shares: Floats) -> Floats:
    odds = (shares / HALF_VOTE * (1 - HALF_VOTE)) ** 2
    return odds / (odds + (1 - shares) ** 2)


def _check_search(model: ModelFile, search: Search) -> None:
    name = f"The {model.recipe} model {model.path}"
    if search.target != "any":
        raise InputError(f"{name} cannot tell speech from other sounds. Leave out --target, or --model.")
    if search.band is not None:
        raise InputError(f"{name} uses the frequencies that it was trained on. Leave out --band, or --model.")
    if abs(search.sound_speed / SOUND_SPEED - 1) > SPEED_TOLERANCE:
        raise InputError(
            f"{name} knows only the sound speed that it was trained at. Leave out --sound-speed, or --model."
        )


def _match_array(model: ModelFile, trained: Floats, given: Floats) -> tuple[Ints, Floats]:
    """Which given microphone is each trained one, and the (3, 3) turn about +z from trained to given.

    The array may have been turned, or its microphones listed in another order.
    """
    fix = f"Use the array that it was trained for, or train another: soundbearing train {model.recipe}"
    if len(given) != len(trained):
        raise InputError(
            f"The model {model.path} was trained for an array of {len(trained)} microphones, "
            f"not {len(given)}. {fix}"
        )
    tolerance = POSITION_TOLERANCE * np.linalg.norm(trained, axis=1).max()
    angle = np.angle(np.vdot(trained @ [1, 1j, 0], given @ [1, 1j, 0]))
    turn = np.array([[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0], [0, 0, 1]])
    if np.linalg.norm(trained @ turn.T - given, axis=1).max() <= tolerance:
        return np.arange(len(given)), turn
    gaps = distances(trained, given)
    if gaps.min(axis=1).max() <= tolerance and len(set(gaps.argmin(axis=1))) == len(given):
        return gaps.argmin(axis=1), np.eye(3)
    offsets = np.linalg.norm(trained - given, axis=1)
    worst = int(offsets.argmax())
    raise InputError(
        f"The model {model.path} was trained for another array: its microphone {worst} was at "
        f"{(trained[worst].round(4) + 0).tolist()} m from the centre, "
        f"not {(given[worst].round(4) + 0).tolist()}. {fix}"
    )
