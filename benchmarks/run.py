"""Times every feature, beside pyroomacoustics where it has one, and prints Markdown tables.

    python benchmarks/run.py                     # the locating sections
    python benchmarks/run.py arrays hour         # some sections
    python benchmarks/run.py all --data FOLDER   # those, and every other script in this folder

Speeds are seconds of audio per second of CPU time, on one thread.
"""

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"  # read when NumPy loads
HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests"))

import numpy as np  # noqa: E402
import peer  # noqa: E402
import pyroomacoustics as pra  # noqa: E402
import scenes  # noqa: E402
import soundfile  # noqa: E402
from measuring import DOCS, Row, command_cost, mean_cpu_s, print_section, put_section, replace_in  # noqa: E402

import soundbearing as sb  # noqa: E402
from soundbearing.audio.stft import Framing  # noqa: E402
from soundbearing.estimators.methods import DEFAULT_METHOD  # noqa: E402

METHODS = list(dict.fromkeys([DEFAULT_METHOD, "srp-phat", "music", "norm-music"]))
RING, RING_SPEC = scenes.ring(8, 0.1), "circle:8:0.1"
PAGE = DOCS / "benchmarks.md"
PEER_MAX_MICS = 16  # beyond it, the peer takes minutes


def talker(positions: np.ndarray, seconds: int, rate: int = 16_000) -> np.ndarray:
    wave = scenes.plane_wave(scenes.bursts(2, rate=rate), positions, 70, 10, rate=rate)
    return np.tile(scenes.with_hiss(wave), (seconds // 2 + 1, 1))[: seconds * rate]


def times(speed: float) -> str:
    return f"{speed:,.0f}x" if speed >= 10 else f"{speed:.2g}x"


def our_speed(locator: sb.Locator, samples: np.ndarray, rate: int) -> str:
    if not locator.locate(samples[: 2 * rate], rate).sources:  # also loads the compiled loops
        return "no source"
    return times(len(samples) / rate / mean_cpu_s(lambda: locator.locate(samples, rate)))


def peer_speed(name: str, positions: np.ndarray, samples: np.ndarray, rate: int) -> str:
    """pyroomacoustics with steering vectors computed ahead: one direction every 256 ms, and no tracking."""
    if len(positions) > PEER_MAX_MICS:
        return "not run"
    doa = peer.finder(name, positions, rate, sphere=np.ptp(positions[:, 2]) > 0)
    return times(0.256 / mean_cpu_s(lambda: peer.search(doa, samples[: 8 * doa.nfft])))


def speed_row(label: str, positions: np.ndarray, rate: int = 16_000, seconds: int = 6) -> Row:
    samples, array = talker(positions, seconds, rate), sb.MicArray(positions)
    ours = [our_speed(sb.Locator(array, method), samples, rate) for method in METHODS]
    fft_s = mean_cpu_s(lambda: Framing(0.02, 0.01, 6, 157).spectra(samples[:rate], rate))
    return [
        label,
        *ours,
        *(peer_speed(name, positions, samples, rate) for name in peer.METHODS),
        times(1 / fft_s),
    ]


def speed_header(label: str) -> Row:
    return [
        label,
        *(f"`{method}`" for method in METHODS),
        *(f"Peer {name}" for name in peer.METHODS),
        "FFT alone",
    ]


def arrays(_: argparse.Namespace) -> Iterator[Row]:
    """Speed by array: 20 cm across, 16 kHz"""
    yield speed_header("Array")
    for mics in (2, 8):
        yield speed_row(f"Line of {mics}", scenes.line(mics, 0.2 / (mics - 1)))
    for mics in (4, 8, 16, 64):
        yield speed_row(f"Ring of {mics}", scenes.ring(mics, 0.1))
    for mics in (8, 16, 64):
        yield speed_row(f"Sphere of {mics}", scenes.ball(mics, 0.1))


def audio(_: argparse.Namespace) -> Iterator[Row]:
    """Speed by sample rate and length: ring of 8"""
    yield speed_header("Audio")
    for rate in (16_000, 48_000):
        for seconds in (1, 60):
            yield speed_row(f"{seconds} s at {rate // 1000} kHz", RING, rate, seconds)


def pushes(_: argparse.Namespace) -> Iterator[Row]:
    """Speed of a stream by block size: ring of 8, 16 kHz"""
    yield ["Block", *(f"`{method}`" for method in METHODS)]
    samples = talker(RING, 4)

    def speed(locator: sb.Locator, size: int) -> str:
        def job() -> None:
            stream = locator.stream(16_000)
            for start in range(0, len(samples), size):
                stream.push(samples[start : start + size])

        job()
        return times(4 / mean_cpu_s(job))

    locators = [sb.Locator(RING_SPEC, method) for method in METHODS]
    for size in (16, 160, 1600, 16_000):
        yield [f"{size // 16} ms", *(speed(locator, size) for locator in locators)]


def delays(_: argparse.Namespace) -> Iterator[Row]:
    """Speed of `tdoa`: all pairs, 10 s at 16 kHz; the peer interpolates 4 times"""
    yield ["Channels", "`tdoa`", "Peer"]
    for mics in (2, 8):
        x, pairs = talker(scenes.ring(mics, 0.1), 10), np.transpose(np.triu_indices(mics, 1))
        ours = mean_cpu_s(lambda x=x: sb.tdoa(x, 16_000))
        theirs = mean_cpu_s(lambda x=x, ij=pairs: [pra.experimental.tdoa(x[:, i], x[:, j], 4) for i, j in ij])
        yield [mics, times(10 / ours), times(10 / theirs)]


def models(args: argparse.Namespace) -> Iterator[Row]:
    """Speed of trained models, given as --model FILE ARRAY"""
    yield ["Model", "Speed"]
    for path, spec in args.model:
        array = sb.MicArray(sb.MicArray.load(spec).positions)
        locator = sb.Locator(array, model=path, sources=1)
        yield [Path(path).name, our_speed(locator, talker(array.centred, 10), 16_000)]


def startup(_: argparse.Namespace) -> Iterator[Row]:
    """Whole-process time of `locate` on 5 s: ring of 8, 16 kHz"""
    yield ["Method", "First run, compiling (s)", "in CPU time (s)", "Later runs (s)", "in CPU time (s)"]
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(path := Path(folder, "take.wav"), talker(RING, 5), 16_000)
        for method in METHODS:
            arguments = ("locate", path, "--array", RING_SPEC, "--method", method)
            cache = str(Path(folder, method))
            first, later = (command_cost(*arguments, repeats=n, NUMBA_CACHE_DIR=cache) for n in (1, 3))
            yield [f"`{method}`", *(f"{s:.2f}" for s in [*first[:2], *later[:2]])]


def hour(_: argparse.Namespace) -> Iterator[Row]:
    """The command on long files, with defaults: ring of 8, 48 kHz, 16-bit WAV to CSV"""
    yield ["Length", "Wall time (s)", "CPU time (s)", "Speed", "Peak memory (MB)"]
    piece = (talker(RING, 10, 48_000) * 2**15).astype(np.int16)
    with tempfile.TemporaryDirectory() as folder:  # holds 2.8 GB
        path = Path(folder, "take.wav")
        for minutes in (1, 6, 60):
            with soundfile.SoundFile(path, "w", 48_000, 8, "PCM_16") as file:
                for _piece in range(6 * minutes):
                    file.write(piece)
            wall, cpu, peak = command_cost("locate", path, "--array", RING_SPEC, "--format", "csv")
            yield [f"{minutes} min", f"{wall:.1f}", f"{cpu:.1f}", times(60 * minutes / cpu), f"{peak:.0f}"]


SECTIONS = {section.__name__: section for section in (arrays, audio, pushes, delays, models, startup, hour)}
MODULES = ("run", "measuring", "peer", "trials")
SCRIPTS = {path.stem: path for path in sorted(HERE.glob("*.py")) if path.stem not in MODULES}
DATA_FOLDERS = {"accuracy": "", "diagnostics": "recordings", "evaluation": "recordings"}
SCRIPT_ARGUMENTS = {"live_soak": ["1"]}  # minutes


def machine() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return (
        f"{model[1] if model else platform.machine()}, {platform.system()}, "
        f"Python {platform.python_version()}, NumPy {np.__version__}, pyroomacoustics {pra.__version__}."
    )


def run_script(name: str, data: Path | None) -> bool:
    print(f"\n### benchmarks/{name}.py", flush=True)
    if name in DATA_FOLDERS and data is None:
        print("\nNot run: it needs --data.")
        return True
    arguments = (
        [str(data / DATA_FOLDERS[name])] if data and name in DATA_FOLDERS else SCRIPT_ARGUMENTS.get(name, [])
    )
    return subprocess.run([sys.executable, SCRIPTS[name], *arguments], check=False).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=", ".join([*SECTIONS, *SCRIPTS, "all"])
    )
    parser.add_argument("--data", type=Path, help="a folder laid out as accuracy.py describes")
    parser.add_argument("--model", nargs=2, action="append", default=[], metavar=("FILE", "ARRAY"))
    parser.add_argument("--update-docs", action="store_true", help=f"put the tables in {PAGE.name}")
    args = parser.parse_args()
    usual = [name for name in SECTIONS if name != "models" or args.model]
    names = [*usual, *SCRIPTS] if "all" in args.sections else args.sections or usual
    if unknown := set(names) - {*SECTIONS, *SCRIPTS}:
        parser.error(f"unknown section {', '.join(sorted(unknown))}")
    print(machine())
    failed = []
    for name in names:
        if name in SECTIONS:
            table = print_section(title := SECTIONS[name].__doc__, SECTIONS[name](args))
            if args.update_docs:
                replace_in(PAGE, r"(?<=rewrites this section\.\n\n).*", machine())
                put_section(PAGE, title, table)
        elif not run_script(name, args.data):
            failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
