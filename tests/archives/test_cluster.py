"""A real Dask scheduler with two worker processes, all on loopback."""

import json
import os
import signal
import subprocess
import sys
import threading
import time

import pytest
from recordings import QUICK, save

from soundbearing.cli.main import run

distributed = pytest.importorskip("distributed")

WORKER = """
import asyncio, sys
from distributed import Worker

async def serve():
    async with Worker(sys.argv[1], host="127.0.0.1", nthreads=1, dashboard_address="127.0.0.1:0") as worker:
        await worker.finished()

asyncio.run(serve())
"""


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def cluster():
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with distributed.LocalCluster(n_workers=0, **local) as cluster:
        command = [sys.executable, "-c", WORKER, cluster.scheduler_address]
        workers = [subprocess.Popen([*command], cwd="/", **quiet) for _ in range(2)]
        try:
            wait_until(lambda: len(cluster.scheduler.workers) == 2)
            yield cluster.scheduler, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_an_archive_is_completed_though_a_worker_is_killed_mid_run(cluster, tmp_path, monkeypatch, capsys):
    scheduler, workers = cluster
    monkeypatch.chdir(tmp_path)
    truth = {f"{azimuth:03}.wav": azimuth for azimuth in range(15, 360, 30)}
    for name, azimuth in truth.items():
        save(tmp_path / "in" / name, azimuth, 0.5)
    (tmp_path / "in" / "bad.wav").write_bytes(b"not audio")

    # Frozen first, so that the victim is sure to hold unfinished work when it dies.
    victim = workers[0]
    victim_state = next(state for state in scheduler.workers.values() if state.pid == victim.pid)
    os.kill(victim.pid, signal.SIGSTOP)
    lost = []

    def kill_mid_run():
        wait_until(lambda: victim_state.processing and any(g.states["memory"] for g in groups()))
        lost.append(len(victim_state.processing))
        victim.kill()

    def groups():
        return list(scheduler.task_groups.values())

    killer = threading.Thread(target=kill_mid_run)
    killer.start()
    status = run(["locate", "in", *QUICK, "-o", "out", "--scheduler", scheduler.address])
    killer.join()

    assert lost[0] > 0
    assert status == 2
    assert "Cannot read in/bad.wav" in capsys.readouterr().err
    found = {path.stem: json.loads(path.read_text())["sources"] for path in (tmp_path / "out").glob("*.json")}
    assert {name: sources[0]["azimuth_deg"] for name, sources in found.items()} == pytest.approx(truth, abs=3)
    assert len(list((tmp_path / "out").iterdir())) == len(truth) + 1  # the journal, and no scraps
