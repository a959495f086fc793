"""An endless, repeatable supply of random scenes."""

import itertools
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

import numpy as np

from soundbearing.aliases import Floats, PathLike
from soundbearing.datasets import Dataset
from soundbearing.errors import InputError, unknown_name
from soundbearing.geometry.array import MicArray
from soundbearing.simulation.layouts import Layout, MeasuredRooms, RandomRooms
from soundbearing.simulation.scenes import Emitter, Scene, channel_count, check_mix, render
from soundbearing.simulation.settings import Settings, draw, ends
from soundbearing.simulation.sounds import SoundPool
from soundbearing.simulation.synthetic import SYNTHETIC

MAX_BANK_BYTES = 4e9
SCENES, BANK = range(2)  # separate streams of random numbers


class Simulator:
    """Random scenes for an array. Scene `index` depends only on the settings, whatever was drawn before.

    Args:
        array: may be left out with `responses`, which bring their own.
        settings: the fields of `Settings`.
    """

    def __init__(self, array: MicArray | PathLike | None = None, **settings: Any) -> None:
        known = [field.name for field in fields(Settings)]
        for name in settings.keys() - known:
            raise unknown_name("setting", name, known)
        self.settings = given = Settings(**settings)
        measured = None if given.responses is None else Dataset.load(given.responses)
        self.array = _chosen_array(array, measured)
        check_mix(channel_count(self.array), given.seconds, given.sample_rate, ends(given.snr), given.noises)
        self._pools = {
            kind: SoundPool(folder, given.sample_rate)
            for kind, folder in [("speech", given.speech), ("sounds", given.sounds)]
            if folder is not None
        }
        self._rooms = RandomRooms(self.array, given) if measured is None else MeasuredRooms(measured, given)
        self._bank: dict[int, Layout] = {}
        if given.bank and isinstance(self._rooms, RandomRooms):
            taps = (sum(self._rooms.t60) / 2 + 0.02) * given.sample_rate
            if (size := 4 * given.bank * ends(given.sources)[1] * taps * len(self.array)) > MAX_BANK_BYTES:
                raise InputError(
                    f"A bank of {given.bank} rooms would take {size / 1e9:.1f} GB of memory; "
                    f"the limit is {MAX_BANK_BYTES / 1e9:g} GB. Lower --bank."
                )

    def scene(self, index: int = 0) -> Scene:
        """The scene with this number, from 0."""
        settings = self.settings
        rng = np.random.default_rng([SCENES, index, settings.seed])
        fewest, most = map(int, ends(settings.sources))
        count = int(rng.integers(fewest, most + 1))
        layout = (
            self._banked(int(rng.integers(settings.bank))) if settings.bank else self._rooms.draw(rng, count)
        )
        taken: set[str] = set()
        chosen = rng.permutation(len(layout.emitters))[:count]
        return render(
            self.array,
            layout.stage,
            [self._voiced(layout.emitters[number], rng, taken) for number in chosen],
            rng,
            length=round(settings.seconds * settings.sample_rate),
            snr_db=draw(rng, settings.snr),
            noise=settings.noises[rng.integers(len(settings.noises))],
            t60_s=layout.t60_s,
            gains=10 ** (settings.gain_error * rng.uniform(-1, 1, len(self.array)) / 20),
        )

    def __iter__(self) -> Iterator[Scene]:
        return map(self.scene, itertools.count())

    def _banked(self, number: int) -> Layout:
        if number not in self._bank:
            rng = np.random.default_rng([BANK, number, self.settings.seed])
            layout = self._rooms.draw(rng, int(ends(self.settings.sources)[1]))
            emitters = [
                replace(
                    emitter, responses=layout.stage.responses(emitter.offsets()[0], int(rng.integers(2**63)))
                )
                for emitter in layout.emitters
            ]
            self._bank[number] = replace(layout, emitters=emitters)
        return self._bank[number]

    def _voiced(self, emitter: Emitter, rng: np.random.Generator, taken: set[str]) -> Emitter:
        """The emitter with a sound and a schedule. It avoids the speakers in `taken`, and adds its own."""
        settings, rate = self.settings, self.settings.sample_rate
        kind = settings.source_kinds[rng.integers(len(settings.source_kinds))]
        spans = _spans(rng, settings.seconds) if rng.random() < settings.pauses else [(0, settings.seconds)]
        first = round(spans[0][0] * rate)
        sound = np.zeros(round(spans[-1][1] * rate) - first, np.float32)
        group = None
        if pool := self._pools.get(kind):
            group = pool.pick_group(rng, avoid=taken)
            taken.add(group)
        # An excerpt for each span, so that none is all pause; a synthetic sound runs on, to keep its voice.
        for start, end in spans if pool else [(spans[0][0], spans[-1][1])]:
            part = sound[round(start * rate) - first : round(end * rate) - first]
            synthetic = SYNTHETIC.get(kind, SYNTHETIC["voice"])
            part[:] = _excerpt(pool, rng, len(part), group) if pool else synthetic(rng, len(part), rate)
        if not any(
            sound[round(start * rate) - first : round(end * rate) - first].any() for start, end in spans
        ):
            spans = [(spans[0][0], spans[-1][1])]  # the only clap fell in the break
        level_db = settings.level_spread * rng.uniform(-1, 1)
        return replace(emitter, sound=sound, spans=spans, kind=kind, level_db=level_db)


def _excerpt(pool: SoundPool, rng: np.random.Generator, length: int, group: str | None) -> Floats:
    try:
        return pool.draw(rng, length, group)
    except InputError:  # one silent speaker must not end a long run
        return pool.draw(rng, length)


def _spans(rng: np.random.Generator, seconds: float) -> list[tuple[float, float]]:
    """Turns of 1 to 4 s with breaks of 0.4 to 2 s, shrunk in proportion for a scene under 4 s."""
    scale = min(seconds / 4, 1)
    spans: list[tuple[float, float]] = []
    start = scale * rng.uniform(0.4, 2) * (rng.random() < 0.5)
    while start < seconds - 0.5 * scale:
        end = min(start + scale * rng.uniform(1, 4 if spans or start else 3), seconds)
        spans.append((start, end))
        start = end + scale * rng.uniform(0.4, 2)
    return spans


def _chosen_array(array: MicArray | PathLike | None, measured: Dataset | None) -> MicArray:
    if array is None:
        if measured is None:
            raise InputError("Say which array to simulate, with --array.")
        return measured.array
    given = MicArray.load(array)
    if measured is not None and not (
        len(given) == len(measured.array) and np.allclose(given.centred, measured.array.centred, atol=1e-3)
    ):
        raise InputError(
            f"The responses in {measured.folder} were measured with another array. Leave out --array."
        )
    return given
