"""Whole-process times of the command: start-up, archives, extract and plots, as Markdown tables.

python benchmarks/command_line.py [commands] [archives] [separation]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from scenes import RATE, azimuth_gap, with_hiss
from talkers import room_images, sir_db

from soundbearing.extraction.api import extract

RING = "circle:6:0.05"
ARCHIVE_FILES, ARCHIVE_FILE_S = 20, 120
ROOMS = [(0.2, [50, 140]), (0.4, [50, 140]), (0.4, [50, 95]), (0.6, [50, 140])]
# A small launcher, because a child's peak memory starts from its parent's.
LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    megabytes: float


def cost(*args: object, repeats: int = 1, **environment: str) -> Cost:
    """The median cost of running the command."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "soundbearing", *map(str, args)]
    runs = []
    for _ in range(repeats):
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
        if done.returncode:
            sys.exit(done.stderr)
        runs.append([float(word) for word in done.stdout.split()])
    wall_s, cpu_s, peak = map(statistics.median, zip(*runs, strict=True))
    return Cost(wall_s, cpu_s, peak / (1e6 if sys.platform == "darwin" else 1e3))


def save(path: Path, talk: np.ndarray, seconds: int) -> Path:
    soundfile.write(path, np.resize(talk, (seconds * RATE, talk.shape[1])), RATE)
    return path


def commands(folder: Path, talk: np.ndarray) -> None:
    def row(name: str, *args: object, repeats: int = 1, **environment: str) -> None:
        wall_s, cpu_s, megabytes = cost(*args, repeats=repeats, **environment)
        print(f"| {name} | {wall_s:.2f} | {cpu_s:.2f} | {megabytes:.0f} |", flush=True)

    short, long = (["--array", RING, save(folder / f"{seconds}.wav", talk, seconds)] for seconds in (5, 300))
    picture = folder / "picture.png"
    cost("demo", "-o", picture)  # fills the caches
    print("| Command | Wall (s) | CPU (s) | Peak memory (MB) |\n|---|--:|--:|--:|")
    row("`--help`", "--help", repeats=3)
    row("`arrays`", "arrays")
    row("`locate`, 5 s, nothing compiled yet", "locate", *short, NUMBA_CACHE_DIR=str(folder / "cold"))
    row("`locate`, 5 s", "locate", *short, repeats=3)
    row("`locate --plot`, 5 s", "locate", *short, "--plot", picture)
    row("`extract`, 5 s", "extract", *short, "-o", folder)
    row("`locate`, 5 min", "locate", *long)
    row("`locate -o x.csv`, 5 min", "locate", *long, "-o", folder / "x.csv")
    row("`locate --plot`, 5 min", "locate", *long, "--plot", picture)
    row("`extract`, 5 min", "extract", *long, "-o", folder)
    row("`demo`", "demo", "-o", picture)


def archives(folder: Path, talk: np.ndarray) -> None:
    (archive := folder / "archive").mkdir()
    first = save(archive / "0.wav", talk, ARCHIVE_FILE_S)
    for number in range(1, ARCHIVE_FILES):
        os.link(first, archive / f"{number}.wav")
    print(f"\n| {ARCHIVE_FILES} files of {ARCHIVE_FILE_S} s | Wall (s) | Speed-up |\n|---|--:|--:|")
    times = []
    for name, jobs in [("`--jobs 1`", 1), ("`--jobs 2`", 2), ("again, all finished", 2)]:
        times.append(cost("locate", archive, "--array", RING, "-o", folder / f"out{jobs}", "-j", jobs).wall_s)
        print(f"| {name} | {times[-1]:.1f} | {times[0] / times[-1]:.2f} |", flush=True)


def auxiva(mixture: np.ndarray) -> np.ndarray:
    """(2, samples) from pyroomacoustics' blind separation, in the best of the settings that were tried."""
    import pyroomacoustics as pra
    from scipy.signal import istft, stft

    spectra = stft(mixture.T[::2], nperseg=2048)[2].transpose(2, 1, 0).astype(complex)
    separated = pra.bss.auxiva(spectra, n_src=2, model="gauss", n_iter=40)
    return istft(separated.transpose(2, 1, 0))[1][:, : len(mixture)]


def separation() -> None:
    print(
        "\n| T60 (s) | Talkers apart | `extract`: SIR gain (dB) | x real time | AuxIVA: gain | x real time |"
    )
    print("|--:|--:|--:|--:|--:|--:|")
    for seed, (t60, azimuths) in enumerate(ROOMS):
        images = room_images(azimuths, t60, 10, seed=seed)
        mixture, references = with_hiss(images.sum(axis=0), 0.002), images[:, :, 0]
        extract(mixture[:RATE], RING, sample_rate=RATE)  # warms up
        start = time.process_time()
        sources, samples, _ = extract(mixture, RING, sample_rate=RATE, sources=2)
        middle = time.process_time()
        blind = auxiva(mixture)
        speeds = 10 / (middle - start), 10 / (time.process_time() - middle)

        before = sir_db(mixture[:, 0], references)
        nearest = [azimuth_gap([source.azimuth_deg for source in sources], a).argmin() for a in azimuths]
        ours = np.mean([sir_db(samples[:, index], references)[k] for k, index in enumerate(nearest)] - before)
        scores = np.array([sir_db(signal, references) - before for signal in blind])
        theirs = max(scores.trace(), scores[::-1].trace()) / 2  # in its better order
        cells = f"{ours:.1f} | {speeds[0]:.0f} | {theirs:.1f} | {speeds[1]:.0f}"
        print(f"| {t60} | {azimuths[1] - azimuths[0]}° | {cells} |", flush=True)


def main() -> None:
    talk = with_hiss(room_images([50, 160], 0.3, 10).sum(axis=0), 0.002)
    parts = sys.argv[1:] or ["commands", "archives", "separation"]
    with tempfile.TemporaryDirectory() as folder:
        if "commands" in parts:
            commands(Path(folder), talk)
        if "archives" in parts:
            archives(Path(folder), talk)
    if "separation" in parts:
        separation()


if __name__ == "__main__":
    main()
