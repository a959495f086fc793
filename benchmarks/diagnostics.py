"""False alarms and catch rate of `check`, recovery by `calibrate`, and the speed of both.

    python benchmarks/diagnostics.py DATA

DATA holds datasets of real recordings, in any subfolders; those under a folder named "rooms" hold room
responses, and are skipped. Faults are injected into single files, the hardest case.
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile
from measuring import Table, least_cpu_s

from soundbearing import InputError, MicArray
from soundbearing.audio.reading import open_audio
from soundbearing.datasets import Dataset
from soundbearing.diagnostics.calibration import calibrate
from soundbearing.diagnostics.checking import check
from soundbearing.locator import Locator

FILES_PER_SET = 20
CALIBRATIONS = 10
SHRINK = 0.85
DETECTABLE = 0.1  # a geometry fault counts if it moves a labelled source's delays by this share of the array


def channel_faults(samples, rate, rng):
    """(name, kind, channel, damaged audio) for each fault of one channel."""
    mics = samples.shape[1]
    for name, kind, damage in [
        ("Dead", "dead", lambda x, other: 0 * x),
        ("Dead, with converter noise", "dead", lambda x, other: rng.normal(0, 1e-3 * x.std(), len(x))),
        ("Noise only", "noise", lambda x, other: rng.normal(0, x.std(), len(x))),
        ("Duplicated", "duplicated", lambda x, other: other),
        ("Inverted", "inverted", lambda x, other: -x),
        ("5 ms late", "late", lambda x, other: np.roll(x, round(0.005 * rate))),
        ("1% of samples clipped", "clipping", lambda x, other: x.clip(*np.quantile(x, [0.005, 0.995]))),
    ]:
        channel, damaged = int(rng.integers(mics)), samples.copy()
        damaged[:, channel] = damage(samples[:, channel], samples[:, (channel + 1) % mics])
        yield name, kind, channel, damaged


def impossible(paths, array):
    """Whether no direction gives these (sources, mics) paths. It uses the labels, and no audio."""
    directions = paths @ np.linalg.pinv(array.centred, rcond=0.02).T
    bent = np.abs(paths - directions @ array.centred.T).max() > DETECTABLE * array.aperture
    return bent or np.linalg.norm(directions, axis=1).max() > 1 + DETECTABLE


def geometry_faults(example, samples, array, rng):
    """(name, kind, audio, array) for each fault that the labelled directions make detectable."""
    paths = np.array([label.direction for label in example.labels]) @ array.centred.T
    first = int(rng.integers(len(array) - 1))
    swap = np.arange(len(array))
    swap[[first, first + 1]] = first + 1, first
    for name, order in [("Neighbours swapped", swap), ("Channels shuffled", rng.permutation(len(array)))]:
        if impossible(paths[:, order], array):
            yield name, "order", samples[:, order], array
    for name, factor in [("Size typed 15% too small", SHRINK), ("Radius taken for diameter", 0.5)]:
        if impossible(paths / factor, array):
            yield name, "scale", samples, MicArray(array.positions * factor, facing=array.view.facing)


def measure_check(datasets, rng):
    table = Table("Set", "Files", "False alarms: whole set", "File by file", "Audio seconds per CPU second")
    tried, caught, named = Counter(), Counter(), Counter()
    for dataset in datasets:
        paths = [example.path for example in dataset]
        start = time.process_time()
        report = check(paths, dataset.array)
        speed = report.duration_s / (time.process_time() - start)
        singly = sum(not check(path, dataset.array).ok for path in paths)
        table.add(dataset.folder.name, len(paths), len(report.faults), singly, f"{speed:.0f}")
        for index in np.resize(rng.permutation(len(dataset)), FILES_PER_SET):
            samples, rate = dataset[index].read(dataset.array)
            array = MicArray(dataset.array.positions, facing=dataset.array.view.facing, unit="m")
            cases = [
                (name, kind, {channel}, audio, array)
                for name, kind, channel, audio in channel_faults(samples, rate, rng)
            ]
            cases += [
                (name, kind, set(), *rest)
                for name, kind, *rest in geometry_faults(dataset[index], samples, array, rng)
            ]
            for name, kind, channels, audio, stated in cases:
                faults = check(audio, stated, rate).faults
                tried[name] += 1
                caught[name] += bool(faults)
                named[name] += (
                    len(faults) == 1 and faults[0].kind == kind and channels <= set(faults[0].channels)
                )
    table = Table("Injected fault", "Cases", "Caught", "Named rightly, and nothing else")
    for name, count in tried.items():
        table.add(name, count, f"{caught[name] / count:.0%}", f"{named[name] / count:.0%}")
    total = tried.total()
    table.add("All", total, f"{caught.total() / total:.1%}", f"{named.total() / total:.1%}")


def azimuth_errors(examples, array):
    locator = Locator(array, "srp-phat", sources=1)
    gaps = [
        locator.locate(example.path).sources[0].azimuth_deg - example.labels[0].azimuth_deg
        for example in examples
    ]
    return np.abs((np.array(gaps) + 180) % 360 - 180)


def measure_calibration(dataset, rng, table):
    """Start from a shuffled, turned and mis-scaled array; score `locate` on the other files."""
    alone = [example for example in dataset if len(example.labels) == 1]
    azimuths = sorted({example.labels[0].azimuth_deg for example in alone})
    if len(azimuths) < 4:
        return
    stated = azimuth_errors(alone, dataset.array)
    for count in sorted({4, len(azimuths)}):
        before, after, seconds = [], [], 0.0
        for _ in range(CALIBRATIONS):
            chosen = np.roll(azimuths, rng.integers(len(azimuths)))[np.arange(count) * len(azimuths) // count]
            seen = [
                rng.choice([each for each in alone if each.labels[0].azimuth_deg == azimuth])
                for azimuth in chosen
            ]
            unseen = [example for example in alone if example not in seen]
            positions = rng.permutation(dataset.array.positions) * rng.uniform(0.6, 1.6)
            wrong = MicArray(positions, rotate_deg=rng.uniform(0, 360))
            start = time.process_time()
            fitted = calibrate(Dataset(dataset.folder, wrong, tuple(seen))).array
            seconds += time.process_time() - start
            before.append(azimuth_errors(unseen[::10], wrong).mean())
            after.append(azimuth_errors(unseen, fitted).mean())
        errors = (f"{error:.1f}" for error in (np.mean(before), np.mean(after), max(after), stated.mean()))
        table.add(dataset.folder.name, count, *errors, f"{seconds / CALIBRATIONS:.2f}")


def measure_long_file(dataset):
    samples, rate = dataset[0].read()
    table = Table(f"Ten minutes of 16-bit WAV, {samples.shape[1]} channels", "CPU seconds")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "long.wav")
        soundfile.write(path, np.resize(samples, (600 * rate, samples.shape[1])), rate)
        for name, job in [
            ("soundfile.blocks", lambda: sum(map(len, soundfile.blocks(path, 1 << 16, dtype="float32")))),
            ("Recording.blocks", lambda: sum(map(len, open_audio(path).blocks()))),
            ("check", lambda: check(path, dataset.array)),
        ]:
            table.add(f"`{name}`", f"{least_cpu_s(job, 1):.2f}")


def main(folder):
    tables = [path for path in sorted(Path(folder).rglob("labels.csv")) if "rooms" not in path.parts]
    if not tables:
        raise InputError(f"There is no dataset under {folder}.")
    datasets, rng = [Dataset.load(path.parent) for path in tables], np.random.default_rng(0)
    measure_check(datasets, rng)
    print("\nMean azimuth error in degrees on files that the fit did not see; one file per fitted direction.")
    errors = "Wrong array", "Fitted", "Worst fit", "The set's own array"
    table = Table("Set", "Directions fitted", *errors, "CPU seconds")
    for dataset in datasets:
        measure_calibration(dataset, rng, table)
    measure_long_file(datasets[0])


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
