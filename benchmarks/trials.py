"""Labelled audio for the accuracy benchmark: measured rooms, simulated rooms and real recordings."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import soundbearing as sb
from soundbearing.geometry.directions import unit_vectors

ARRAYS = [
    "line:2:0.08", "line:4:0.035", "line:6:0.05", "circle:3:0.04", "respeaker-usb-4", "circle:6:0.045",
    "circle:8:0.1", "circle:4:0.25",
]  # fmt: skip
SPHERE = 0.06 * unit_vectors(137.5 * np.arange(7), np.degrees(np.arcsin(np.linspace(-0.85, 0.85, 7))))
OTHER_KINDS = ["sounds", "sounds", "noise", "claps"]


@dataclass(frozen=True)
class Trial:
    samples: np.ndarray  # (samples, mics)
    rate: int
    array: sb.MicArray
    sources: list[list[sb.Label]]


@dataclass(frozen=True)
class Corpus:
    """A folder with speech/SPLIT and sounds/SPLIT, and with datasets under rooms/ and recordings/."""

    folder: Path
    split: str = "test"
    seed: int = 0

    def rooms(self) -> list[Path | None]:
        """Each set of measured responses, and None for simulated rooms."""
        return [*self._datasets("rooms"), None]

    def mixtures(self, room: Path | None, count: int, kinds: list[str], **settings: Any) -> Iterator[Trial]:
        """Sources within 3 dB of a common level and 25 degrees apart or more, at 0 to 25 dB SNR."""
        folders = {kind: self.folder / kind / self.split for kind in ("speech", "sounds") if kind in kinds}
        given = {"snr": (0, 25), "separation": 25, "pauses": 0, "seed": self.seed, **folders, **settings}
        if room is not None:
            simulators = [sb.Simulator(responses=room, kinds=kinds, **given)]
        else:
            given = {"t60": (0.25, 0.9), "gain_error": 1, "position_error": 0.001} | given
            layouts = [sb.MicArray.load(spec).positions for spec in ARRAYS] + [SPHERE]
            simulators = [sb.Simulator(sb.MicArray(mics), kinds=kinds, **given) for mics in layouts]
        for index in range(count):
            scene = simulators[index % len(simulators)].scene(index)
            yield Trial(scene.samples, scene.sample_rate, scene.array, scene.sources)

    def recordings(self) -> Iterator[tuple[str, list[Trial]]]:
        for folder in self._datasets("recordings"):
            dataset = sb.Dataset.load(folder)
            array = sb.MicArray(dataset.array.positions, unit="m")
            yield folder.name, [Trial(*one.read(dataset.array), array, one.sources) for one in dataset]

    def _datasets(self, name: str) -> list[Path]:
        return sorted(labels.parent for labels in (self.folder / name).glob("*/labels.csv"))
