"""Runs the any-array network with ONNX Runtime."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from soundbearing.aliases import Complexes, Floats, Ints
from soundbearing.errors import InputError
from soundbearing.estimators.base import Maps, Search
from soundbearing.estimators.model_file import ModelFile, read_model
from soundbearing.estimators.neural.aliases import Aliases, Record
from soundbearing.estimators.neural.front_end import FrontEnd, kept_frames
from soundbearing.estimators.neural.layout import BINS, FRAMING, PEAK_NEIGHBOURS, Layout, chosen_mics
from soundbearing.estimators.tones import ALIAS_CONFIDENCE
from soundbearing.tracking.habits import Habits

WEIGHTS = Path(__file__).with_name("any-array.onnx")
VOTES_AT_ONCE = 1_700_000  # few enough to stay in the processor's cache
FEWEST_AT_ONCE = 14  # ticks: each run of the network reads the tables of a fine grid afresh
LEAST_BAND_HZ = 100.0
# Set on simulated scenes
_ANY = Habits(birth=0.85, keep=0.35, track_odds=3.0, lag_s=0.1, rim_bias=0.01, lasting_s=0.4)
HABITS = {"any": _ANY, "speech": _ANY._replace(likely=0.65)}


@dataclass
class _State:
    front_end: FrontEnd
    memory: dict[str, Floats]
    record: Record


class NeuralEstimator:
    """The shipped model, or one that `train neural` made."""

    framing = FRAMING

    def __init__(self, search: Search, model: ModelFile | None = None) -> None:
        self._model = model or _shipped_model()
        self.mics = chosen_mics(search.positions)
        self._layout = Layout(search.positions[self.mics], search.view, search.sound_speed)
        self.grid = self._layout.grid
        self._passed = None if search.band is None else _passed_bins(search.band)
        self.habits = HABITS[search.target]
        self._maps = [2, 3] if search.target == "speech" else [0, 1]
        self._around = np.c_[np.arange(len(self.grid)), self.grid.neighbours[:, :PEAK_NEIGHBOURS]]
        self._aliases = Aliases(search, self.mics, self.grid, self._around)
        session = self._model.session
        remembered = [output.name.removeprefix("next_") for output in session.get_outputs()[1:]]
        shapes = {port.name: port.shape for port in session.get_inputs()}
        self._memory_shapes = {
            name: [len(self.grid) if size == "points" else size for size in shapes[name]]
            for name in remembered
        }

    def start(self, tick_s: float) -> _State:
        memory = {name: np.zeros(shape, np.float32) for name, shape in self._memory_shapes.items()}
        return _State(FrontEnd(self._layout), memory, self._aliases.start(tick_s))

    def step(self, spectra: Complexes, state: _State) -> Maps:
        """Each bump keeps the network's shape, and gets the height of the confidence at its top."""
        if self._passed is not None:
            spectra = spectra * self._passed
        votes_per_tick = kept_frames(spectra.shape[1]) * BINS * len(self.grid)
        at_once = max(FEWEST_AT_ONCE, VOTES_AT_ONCE // votes_per_tick)
        parts, tones = [], []
        for part in np.array_split(spectra, math.ceil(len(spectra) / at_once)):
            inputs = state.front_end.inputs(part, state.record.tick_s)
            logits, *memory = self._model.run(**inputs, **state.memory)
            state.memory = dict(zip(state.memory, memory, strict=True))
            parts.append(logits.reshape(2, -1, *logits.shape[1:]))
            tones.append(self._aliases.of_tones(state.front_end.powers, inputs["votes"], state.record))
        whole = np.concatenate(parts, axis=2)
        (bumps, trust), spoken = whole[:, self._maps], whole[0, -1] + whole[1, -1] > 0
        tops = _tops(bumps, self._around)
        shapes = _sigmoid(bumps)
        shapes /= shapes.take(tops)
        confidences = _sigmoid(bumps + trust).take(tops)
        doubted = self._aliases.of_other_peaks(shapes * confidences, spoken, spectra, state.record)
        doubted |= np.concatenate(tones, axis=1)
        np.minimum(confidences, ALIAS_CONFIDENCE, out=confidences, where=doubted.take(tops))
        return Maps(*(shapes * confidences))


def _tops(bumps: Floats, around: Ints) -> Ints:
    """For each of (..., points) values, the flat index of the top of its bump.

    `around` is (points, n): each point and its neighbours.
    """
    points = len(around)
    rows = bumps.reshape(-1, points)
    uphill = around[np.arange(points), rows[:, around].argmax(axis=2)]
    tops = (uphill + points * np.arange(len(rows))[:, None]).ravel()
    while not np.array_equal(further := tops[tops], tops):
        tops = further
    return tops.reshape(bumps.shape)


def _sigmoid(logits: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.maximum(logits, -30)))


def _passed_bins(band: tuple[float, float]) -> Floats:
    frequencies = FRAMING.frequencies
    if min(band[1], frequencies[-1]) - max(band[0], frequencies[0]) < LEAST_BAND_HZ:
        raise InputError(
            f"The neural method hears {frequencies[0]:g} to {frequencies[-1]:g} Hz, and needs at least "
            f"{LEAST_BAND_HZ:g} Hz of that, which the band {band[0]:g} to {band[1]:g} Hz lacks. "
            "Widen --band, or use --method srp-phat."
        )
    return ((frequencies >= band[0]) & (frequencies <= band[1])).astype(np.float32)


@cache
def _shipped_model() -> ModelFile:
    return read_model(WEIGHTS)
