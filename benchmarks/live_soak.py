"""Feed `listen --view --record` in real time, with one viewer that stalls and one that is killed. Linux only.

python benchmarks/live_soak.py [MINUTES [METHOD]]    # 10 minutes by default
"""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import numpy as np
import soundfile
from measuring import Table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import scenes

RATE, MICS, PUSH_S, LOOP_S = 16_000, 8, 0.01, 10
READER = "import sys, urllib.request\nfor line in urllib.request.urlopen(sys.argv[1]): pass"


def usage(pid: int) -> tuple[float, float]:
    """Resident megabytes and CPU seconds."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    ticks = int(fields[11]) + int(fields[12])
    return int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6, ticks / os.sysconf("SC_CLK_TCK")


def stalled_viewer(port: int) -> socket.socket:
    """Asks for the events and never reads them."""
    viewer = socket.socket()
    viewer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    viewer.connect(("127.0.0.1", port))
    viewer.sendall(b"GET /events HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
    return viewer


def newest_shown_s(url: str) -> float:
    with urllib.request.urlopen(url) as events:
        news = next(line for line in events if line.startswith(b'data: {"frames"'))
    return json.loads(news[6:])["frames"][-1]["time"]


def soak(folder: Path, seconds: int, flags: list[str]) -> dict[str, str]:
    waves = [scenes.plane_wave(scenes.bursts(LOOP_S, seed=a), scenes.ring(MICS), a, 20) for a in (40, 200)]
    loop = np.round(scenes.with_hiss(sum(waves)) * 32768).astype("<i2")
    blocks = np.split(loop, round(LOOP_S / PUSH_S))
    layout = f"--array circle:{MICS}:0.05 --stdin --rate {RATE} --input-channels {MICS} --view --port 0"
    outputs = ["--record", folder / "take.wav", "-o", folder / "rows.jsonl"]
    command = [sys.executable, "-m", "soundbearing", "listen", *layout.split(), *outputs, *flags]
    listen = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)
    port = next(int(match[1]) for line in listen.stderr if (match := re.search(rb":(\d+)/", line)))
    url = f"http://127.0.0.1:{port}/events"
    doomed, pushes = subprocess.Popen([sys.executable, "-c", READER, url]), round(seconds / PUSH_S)
    with stalled_viewer(port):
        began, samples = time.monotonic(), []
        for index in range(pushes):
            time.sleep(max(0, began + index * PUSH_S - time.monotonic()))
            listen.stdin.write(blocks[index % len(blocks)].tobytes())
            if index == pushes // 3:
                doomed.kill()
            if (index + 1) % (pushes // 10) == 0:
                samples.append(usage(listen.pid))
        lag_s = seconds - newest_shown_s(url)
        summary = listen.communicate()[1].decode().splitlines()[-1]
    doomed.wait()
    take = soundfile.read(folder / "take.wav", dtype="int16")[0]
    last_row = json.loads((folder / "rows.jsonl").read_text().splitlines()[-1])
    return {
        "Memory after each tenth (MB)": " ".join(f"{megabytes:.1f}" for megabytes, _ in samples),
        "Share of one core": f"{(samples[-1][1] - samples[0][1]) / (0.9 * seconds):.1%}",
        "Recording equals the input": str(np.array_equal(take, np.resize(loop, (seconds * RATE, MICS)))),
        "Last row (s)": f"{last_row['time_s']}",
        "Lag of a new viewer at the end (s)": f"{lag_s:.2f}",
        "Exit status and last message": f"{listen.returncode}: {summary}",
    }


def main() -> None:
    minutes = float(sys.argv[1]) if sys.argv[1:] else 10
    flags = ["--method", sys.argv[2]] if sys.argv[2:] else []
    with tempfile.TemporaryDirectory() as folder:
        figures = soak(Path(folder), round(60 * minutes), flags)
    table = Table(f"{minutes:g} minutes, {MICS} microphones", "", left=2)
    for name, value in figures.items():
        table.add(name, value)


if __name__ == "__main__":
    main()
