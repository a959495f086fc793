"""Whole-process times of the command: start-up, archives, extract and plots, as Markdown tables.

python benchmarks/command_line.py [commands] [archives] [separation]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from measuring import Table, command_cost

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from scenes import RATE, azimuth_gap, with_hiss
from talkers import room_images, sir_db

from soundbearing.extraction.api import extract

RING = "circle:6:0.05"
ARCHIVE_FILES, ARCHIVE_FILE_S = 20, 120
ROOMS = [(0.2, [50, 140]), (0.4, [50, 140]), (0.4, [50, 95]), (0.6, [50, 140])]


def save(path: Path, talk: np.ndarray, seconds: int) -> Path:
    soundfile.write(path, np.resize(talk, (seconds * RATE, talk.shape[1])), RATE)
    return path


def commands(folder: Path, talk: np.ndarray) -> None:
    def row(name: str, *args: object, repeats: int = 1, **environment: str) -> None:
        wall_s, cpu_s, megabytes = command_cost(*args, repeats=repeats, **environment)
        table.add(name, f"{wall_s:.2f}", f"{cpu_s:.2f}", f"{megabytes:.0f}")

    short, long = (["--array", RING, save(folder / f"{seconds}.wav", talk, seconds)] for seconds in (5, 300))
    picture = folder / "picture.png"
    command_cost("demo", "-o", picture)  # fills the caches
    table = Table("Command", "Wall (s)", "CPU (s)", "Peak memory (MB)")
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
    table = Table(f"{ARCHIVE_FILES} files of {ARCHIVE_FILE_S} s", "Wall (s)", "Speed-up")
    times = []
    for name, jobs in [("`--jobs 1`", 1), ("`--jobs 2`", 2), ("again, all finished", 2)]:
        cost = command_cost("locate", archive, "--array", RING, "-o", folder / f"out{jobs}", "-j", jobs)
        times.append(cost.wall_s)
        table.add(name, f"{times[-1]:.1f}", f"{times[0] / times[-1]:.2f}")


def auxiva(mixture: np.ndarray) -> np.ndarray:
    """(2, samples) from pyroomacoustics' blind separation, in the best of the settings that were tried."""
    import pyroomacoustics as pra
    from scipy.signal import istft, stft

    spectra = stft(mixture.T[::2], nperseg=2048)[2].transpose(2, 1, 0).astype(complex)
    separated = pra.bss.auxiva(spectra, n_src=2, model="gauss", n_iter=40)
    return istft(separated.transpose(2, 1, 0))[1][:, : len(mixture)]


def separation() -> None:
    titles = "`extract`: SIR gain (dB)", "x real time", "AuxIVA: gain", "x real time"
    table = Table("T60 (s)", "Talkers apart", *titles, left=0)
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
        cells = f"{ours:.1f}", f"{speeds[0]:.0f}", f"{theirs:.1f}", f"{speeds[1]:.0f}"
        table.add(t60, f"{azimuths[1] - azimuths[0]}°", *cells)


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
