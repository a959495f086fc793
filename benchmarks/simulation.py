"""Speed of room responses beside pyroomacoustics, their T60, and the speed of scenes, as Markdown tables.

python benchmarks/simulation.py [SPEECH_FOLDER]
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyroomacoustics as pra
import soundfile
from measuring import Table, least_cpu_s
from pyroomacoustics.experimental import measure_rt60

from soundbearing import MicArray
from soundbearing.simulation.layouts import LARGEST_ROOM, SMALLEST_ROOM
from soundbearing.simulation.rooms import Room, room_responses
from soundbearing.simulation.simulator import Simulator
from soundbearing.simulation.synthetic import voice
from soundbearing.simulation.writing import simulate

RATE = 16_000
SIZE = [7.0, 7.0, 3.0]
ARRAY = MicArray.load("circle:6:0.05")
MICS, SOURCE = ARRAY.centred + np.array([3.2, 3.7, 1.3]), np.array([4.9, 2.5, 1.6])
SCENES = 40


def peer_responses(absorption: float, order: int) -> np.ndarray:
    room = pra.ShoeBox(SIZE, fs=RATE, materials=pra.Material(absorption), max_order=order)
    room.add_source(SOURCE).add_microphone_array(MICS.T).compute_rir()
    return room.rir[0][0]


def compare_responses() -> None:
    pra.constants.set("num_threads", 1)
    pra.constants.set("rir_hpf_enable", False)
    compared = "pyroomacoustics", "Same images", "Faster by", "Difference"
    table = Table("T60", "Images", *compared, "Default", "Diffuse tail")
    for t60 in (0.5, 0.8):
        absorption, order = pra.inverse_sabine(t60, SIZE)
        reference = peer_responses(absorption, order)
        room = Room(SIZE, absorption=absorption)
        same = partial(
            room_responses, room, MICS, SOURCE, max_order=order, seconds=len(reference) / RATE, high_pass_hz=0
        )
        difference = np.linalg.norm(same()[: len(reference), 0] - reference) / np.linalg.norm(reference)
        theirs, ours = least_cpu_s(partial(peer_responses, absorption, order)), least_cpu_s(same, 10)
        usual, tail = (
            least_cpu_s(partial(room_responses, Room(SIZE, t60), MICS, SOURCE, early_s=early_s), 10)
            for early_s in (None, 0.08)
        )
        images = (2 * order + 1) * (2 * order**2 + 2 * order + 3) // 3
        times = f"{1000 * theirs:.0f} ms", f"{1000 * ours:.1f} ms", f"{theirs / ours:.0f}x"
        others = f"{1000 * usual:.1f} ms", f"{1000 * tail:.1f} ms"
        table.add(f"{t60} s", f"{images:,}", *times, f"{20 * np.log10(difference):.0f} dB", *others)


def compare_decay_times() -> None:
    rng = np.random.default_rng(0)
    cases = []
    while len(cases) < 200:
        size = rng.uniform(SMALLEST_ROOM, LARGEST_ROOM)
        mic, source = rng.uniform(0.5, size - 0.5, (2, 3))
        if np.linalg.norm(mic - source) >= 1:
            cases.append((size, rng.uniform(0.2, 0.8), mic, source))
    table = Table("Response", "Measured T60 / asked, median", "Range", "Within 15%")
    for name, formula, early_s in [
        ("Default", "decay", None),
        ("Diffuse tail", "decay", 0.08),
        ("Sabine's formula", "sabine", None),
    ]:
        ratios = np.empty(len(cases))
        for index, (size, t60, mic, source) in enumerate(cases):
            room = Room(size, t60, formula=formula)
            response = room_responses(room, [mic], source, early_s=early_s, seconds=2 * t60)[:, 0]
            ratios[index] = measure_rt60(response, RATE, decay_db=30) / t60
        spread, within = f"{ratios.min():.2f} to {ratios.max():.2f}", np.mean(np.abs(ratios - 1) <= 0.15)
        table.add(name, f"{np.median(ratios):.2f}", spread, f"{within:.0%}")


def time_scenes(speech: Path, scratch: Path) -> None:
    table = Table("Scenes", "Seconds of audio per CPU second")
    common = {"speech": speech, "sources": (1, 3)}
    for name, settings in {
        "From a bank of responses (`bank`)": {"bank": 8},
        "A new room each, diffuse tail (`early_s=0.08`)": {"early_s": 0.08},
        "A new room each, all images": {},
        "Every source moving, diffuse tail": {"early_s": 0.08, "moving": 1},
    }.items():
        simulator = Simulator(ARRAY, **common, **settings)
        count = SCENES // 5 if "moving" in settings else SCENES
        seconds = least_cpu_s(lambda: list(map(simulator.scene, range(count))))  # noqa: B023
        table.add(name, f"{count * simulator.settings.seconds / seconds:.0f}")
    seconds = least_cpu_s(lambda: simulate(ARRAY, tempfile.mkdtemp(dir=scratch), SCENES, **common), 2)
    table.add("A new room each, all images, written as a dataset", f"{SCENES * 4 / seconds:.0f}")


def main() -> None:
    compare_responses()
    compare_decay_times()
    with tempfile.TemporaryDirectory() as name:
        speech = Path(name, "speech")
        speech.mkdir()
        for seed in range(10):
            soundfile.write(
                speech / f"{seed}.flac", 0.03 * voice(np.random.default_rng(seed), 8 * RATE, RATE), RATE
            )
        time_scenes(Path(sys.argv[1]) if len(sys.argv) > 1 else speech, Path(name))


if __name__ == "__main__":
    main()
