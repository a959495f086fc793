"""Speed of the papers' recipes, of their models and of the sub-band features, as Markdown tables.

python benchmarks/training.py
"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import soundfile
import torch
from measuring import Row, Table, least_cpu_s

from soundbearing import Locator, MicArray
from soundbearing.audio.filterbanks import erb_centres, gammatone_gains
from soundbearing.estimators.front_ends import SUBBAND_FRAMING, SUBBANDS, subband_srp_phat
from soundbearing.geometry.directions import SOUND_SPEED, distances, unit_vectors
from soundbearing.simulation.synthetic import voice
from soundbearing.training.export import write_model
from soundbearing.training.loop import Budget, fit
from soundbearing.training.processes import keep_freed_memory
from soundbearing.training.recipe import RECIPES, Request, build_recipe

RATE, STEPS = 16_000, 12
RING = MicArray.load("circle:8:0.1")
RNG = np.random.default_rng(0)


def recipe_row(name: str, folder: Path) -> Row:
    recipe = build_recipe(Request(name, RING, speech=folder, minutes=0.05))
    recipe.validations, ends = 1, []
    fit(recipe, Budget(STEPS), watcher=lambda *_: ends.append(time.process_time()))
    step_s, data_s = np.median(np.diff(ends)), least_cpu_s(partial(recipe.batch, RNG))
    write_model(model := folder / f"{name}.onnx", name, recipe.export())
    samples = RNG.normal(size=(5 * RATE, len(RING))).astype(np.float32)
    speed = 5 / least_cpu_s(partial(Locator(RING, model=model).locate, samples, RATE))
    training = f"{recipe.batch_size / step_s:,.0f}", f"{data_s / step_s:.0%}"
    return [f"`{name}`", *training, f"{model.stat().st_size / 1e6:.1f}", f"{speed:.0f}x"]


def pair_by_pair(array: MicArray) -> Callable[[np.ndarray], np.ndarray]:
    """The paper's equation in vectorized NumPy, with its steering computed ahead."""
    frequencies = SUBBAND_FRAMING.frequencies
    gains = gammatone_gains(erb_centres(**SUBBANDS), frequencies).astype(np.float32)
    delays = distances(array.centred, 1.5 * unit_vectors(np.arange(0, 360, 5))) / SOUND_SPEED
    steering = {
        (m, n): np.exp(2j * np.pi * np.outer(frequencies, delays[m] - delays[n])).astype(np.complex64)
        for m, n in combinations(range(len(array)), 2)
    }

    def features(samples: np.ndarray) -> np.ndarray:
        spectra = SUBBAND_FRAMING.spectra(samples, RATE)
        unit = spectra / np.abs(spectra)
        return gains @ sum(
            ((unit[:, m] * unit[:, n].conj())[..., None] * turn).real for (m, n), turn in steering.items()
        )

    return features


def main() -> None:
    torch.set_num_threads(1)
    keep_freed_memory()
    training = "Training, frames a second", "Of which making data"
    table = Table("Recipe", *training, "Model, MB", "`locate`, real time")
    with tempfile.TemporaryDirectory() as folder:
        for speaker in range(3):
            soundfile.write(Path(folder, f"{speaker}.wav"), 0.05 * voice(RNG, 5 * RATE, RATE), RATE)
        for name in RECIPES:
            if name != "neural":
                table.add(*recipe_row(name, Path(folder)))
    table = Table("Sub-band features of 10 s", "`subband_srp_phat`", "Pair by pair")
    for mics in (4, 6, 16):
        array = MicArray.load(f"circle:{mics}:0.1")
        samples = RNG.normal(size=(10 * RATE, mics)).astype(np.float32)
        ours = least_cpu_s(partial(subband_srp_phat, samples, array, sample_rate=RATE))
        plain = least_cpu_s(partial(pair_by_pair(array), samples))
        table.add(f"{mics} microphones", f"{1000 * ours:.0f} ms", f"{1000 * plain:.0f} ms")


if __name__ == "__main__":
    main()
