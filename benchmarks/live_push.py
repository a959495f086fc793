"""The cost of live input: 10 ms pushes from 8 microphones that hear two sources.

python benchmarks/live_push.py [METHOD ...]
"""

import sys
import time
from pathlib import Path

import numpy as np
from measuring import Table

import soundbearing as sb

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import scenes

SECONDS = 30
PUSH_S = 0.01


def measure(method: str, positions: np.ndarray, rate: int) -> list[str]:
    sources = [
        scenes.plane_wave(scenes.bursts(5, rate=rate, seed=azimuth), positions, azimuth, 20, rate=rate)
        for azimuth in (40, 200)
    ]
    audio = np.tile(scenes.with_hiss(sum(sources)), (SECONDS // 5, 1))
    locator = sb.Locator(sb.MicArray(positions), method)
    locator.locate(audio[:rate], sample_rate=rate)  # compiles and loads, as `listen` does before it starts
    stream, waits, busy = locator.stream(sample_rate=rate), [], -time.process_time()
    for block in np.split(audio, round(SECONDS / PUSH_S)):
        began, began_cpu = time.perf_counter(), time.process_time()
        stream.push(block)
        waits.append([time.perf_counter() - began, time.process_time() - began_cpu])
    busy += time.process_time()
    figures = [*np.percentile(waits, 99, axis=0), max(wait for wait, _ in waits)]
    return [f"{busy / SECONDS:.1%}", *(f"{1000 * seconds:.1f}" for seconds in figures)]


def main() -> None:
    figures = "Of one core", "99th percentile (ms)", "in CPU time (ms)", "Worst (ms)"
    table = Table("Method", "Array", "kHz", *figures, left=2)
    for method in sys.argv[1:] or ["neural", "srp-phat"]:
        for name, positions, rate in [
            ("ring", scenes.ring(8), 16_000),
            ("ring", scenes.ring(8), 48_000),
            ("sphere", scenes.ball(8), 16_000),
        ]:
            table.add(method, name, rate // 1000, *measure(method, positions, rate))


if __name__ == "__main__":
    main()
