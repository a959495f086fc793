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
from soundbearing.estimators.neural.front_end import FrontEnd, kept_frames
from soundbearing.estimators.neural.layout import BINS, FRAMING, PEAK_NEIGHBOURS, Layout, chosen_mics
from soundbearing.estimators.tones import ALIAS_CONFIDENCE, is_aliased, tone_bins
from soundbearing.tracking.habits import Habits

WEIGHTS = Path(__file__).with_name("any-array.onnx")
VOTES_AT_ONCE = 1_700_000  # few enough to stay in the processor's cache
FEWEST_AT_ONCE = 14  # ticks: each run of the network reads the tables of a fine grid afresh
LEAST_BAND_HZ = 100.0
ALIAS_VOTE = 0.7  # relative to the best, from which a tone could come from there too
ALIAS_MEMORIES_S = (0.15, 4.05)  # for how long the two maps may show a tone that has ended
# Set on simulated scenes
HABITS = {
    "any": Habits(birth=0.8, keep=0.35, track_odds=3.0, lag_s=0.1, lasting_s=0.4),
    "speech": Habits(birth=0.85, keep=0.35, likely=0.65, track_odds=3.0, lag_s=0.1, lasting_s=0.4),
}


@dataclass
class _State:
    front_end: FrontEnd
    memory: dict[str, Floats]
    tick_s: float
    aliased_s: Floats  # (points,), time since each was one of a tone's aliases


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
        session = self._model.session
        remembered = [output.name.removeprefix("next_") for output in session.get_outputs()[1:]]
        shapes = {port.name: port.shape for port in session.get_inputs()}
        self._memory_shapes = {
            name: [len(self.grid) if size == "points" else size for size in shapes[name]]
            for name in remembered
        }

    def start(self, tick_s: float) -> _State:
        memory = {name: np.zeros(shape, np.float32) for name, shape in self._memory_shapes.items()}
        return _State(FrontEnd(self._layout), memory, tick_s, np.full(len(self.grid), np.inf))

    def step(self, spectra: Complexes, state: _State) -> Maps:
        if self._passed is not None:
            spectra = spectra * self._passed
        votes_per_tick = kept_frames(spectra.shape[1]) * BINS * len(self.grid)
        at_once = max(FEWEST_AT_ONCE, VOTES_AT_ONCE // votes_per_tick)
        parts, aliased_s = [], []
        for part in np.array_split(spectra, math.ceil(len(spectra) / at_once)):
            inputs = state.front_end.inputs(part, state.tick_s)
            logits, *memory = self._model.run(**inputs, **state.memory)
            state.memory = dict(zip(state.memory, memory, strict=True))
            parts.append(logits.reshape(2, -1, *logits.shape[1:])[:, self._maps])
            aliased_s.append(self._times_since_aliases(inputs["votes"], state))
        bumps, trust = np.concatenate(parts, axis=2)
        doubted = np.concatenate(aliased_s) < np.array(ALIAS_MEMORIES_S)[:, None, None]
        return Maps(*_confidences(bumps, trust, doubted, self._around))

    def _times_since_aliases(self, votes: Floats, state: _State) -> Floats:
        """(ticks, points) seconds. The network takes a lone tone's aliases for so many sources."""
        powers = state.front_end.powers
        times_s = state.aliased_s + state.tick_s * np.arange(1, len(powers) + 1)[:, None]
        for tick in np.flatnonzero(tone_bins(powers).any(axis=1)):
            vote = votes[tick, powers[tick].argmax(), :, : len(self.grid)].mean(axis=0)
            if is_aliased(vote, self.grid, ALIAS_VOTE):
                aliases = vote[self._around].max(axis=1) > ALIAS_VOTE * vote.max()
                times_s[tick:, aliases] = state.tick_s * np.arange(len(powers) - tick)[:, None]
        state.aliased_s = times_s[-1]
        return times_s


def _confidences(bumps: Floats, trust: Floats, doubted: Floats, around: Ints) -> Floats:
    """Maps shaped like the (..., points) `bumps`, with each bump as high as the confidence at its top.

    A top that is `doubted` gets little. `around` is (points, n): each point and its neighbours.
    """
    shape, points = bumps.shape, len(around)
    bumps, trust = bumps.reshape(-1, points), trust.ravel()
    uphill = around[np.arange(points), bumps[:, around].argmax(axis=2)]
    tops = (uphill + points * np.arange(len(bumps))[:, None]).ravel()
    while not np.array_equal(further := tops[tops], tops):
        tops = further
    heights = _sigmoid(bumps.ravel())
    confidences = _sigmoid(bumps.ravel() + trust)
    np.minimum(confidences, ALIAS_CONFIDENCE, out=confidences, where=doubted.ravel())
    return (heights * (confidences / heights)[tops]).reshape(shape)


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
