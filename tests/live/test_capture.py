import io
import os
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import scenes
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from soundbearing import InputError
from soundbearing.live import Listener, PcmPipe, capture, recorder
from soundbearing.live.backlog import Backlog
from soundbearing.live.capture import Capture, Chunk
from soundbearing.live.console import Stop
from soundbearing.live.outlet import Outlet
from soundbearing.live.recorder import Recorder


@pytest.fixture
def piped(tmp_path):
    """Makes a 6-channel PcmPipe of the given bytes."""
    descriptors = []

    def make(data, pcm="s16le"):
        (tmp_path / "input.raw").write_bytes(data)
        descriptors.append(os.open(tmp_path / "input.raw", os.O_RDONLY))
        return PcmPipe(descriptors[-1], 16000, 6, pcm)

    yield make
    for descriptor in descriptors:
        os.close(descriptor)


def samples_of(pipe):
    return np.concatenate([chunk.samples for chunk in iter(pipe.chunks.get, None)])


@pytest.mark.parametrize(
    ("pcm", "subtype"),
    [
        ("s16le", "PCM_16"),
        ("s24le", "PCM_24"),
        ("s32le", "PCM_32"),
        ("f32le", "FLOAT"),
        ("S24_3LE", "PCM_24"),
    ],
)
def test_pcm_is_recorded_bit_for_bit(piped, tmp_path, pcm, subtype):
    raw = io.BytesIO()
    soundfile.write(
        raw, np.random.default_rng(0).uniform(-1, 1, (30_000, 6)), 16000, subtype, "LITTLE", "RAW"
    )
    pipe = piped(raw.getvalue(), pcm)
    take = Recorder(tmp_path / "take.wav", pipe)
    take.write(samples_of(pipe))
    take.close()
    assert soundfile.info(tmp_path / "take.wav").subtype == subtype
    assert (tmp_path / "take.wav").read_bytes().endswith(raw.getvalue())


def test_a_recording_is_kept_waiting_and_loses_nothing(piped, wait_until):
    frames = int(2 * capture.MAX_LAG_S * 16000)
    pipe = piped(bytes(12 * frames))
    wait_until(lambda: not pipe.chunks.wait_for_room(0))
    assert len(samples_of(pipe)) == frames
    assert not pipe.live


def test_a_live_pipe_never_waits(piped, monkeypatch, wait_until):
    monkeypatch.setattr(capture, "MAX_LAG_S", 0.5)
    pipe = piped(bytes(12 * 4 * 16000))
    wait_until(lambda: pipe.chunks.closed)
    assert pipe.chunks.dropped > 0
    assert pipe.chunks.dropped + len(samples_of(pipe)) == 4 * 16000


def test_integers_that_are_read_as_floats_are_refused(piped, locator, talker):
    integers = (talker(0, 0.5) * 3000).astype("<i2").tobytes()
    with pytest.raises(InputError, match="--pcm"), Listener(locator, piped(integers, "f32le")) as listener:
        list(listener)


def test_a_wav_header_is_refused_since_it_would_shift_the_channels(piped, locator, talker):
    wav = io.BytesIO()
    soundfile.write(wav, talker(0, 0.5), 16000, format="WAV")
    with pytest.raises(InputError, match="-t raw"), Listener(locator, piped(wav.getvalue())) as listener:
        list(listener)


def test_time_stays_right_after_a_drop(locator, talker, tmp_path):
    source = Capture("test", 16000, 6, "PCM_16")
    source.chunks.put(Chunk(0, talker(40, 1), arrived_at=1001.0))
    source.chunks.put(Chunk(72_000, talker(250, 1), arrived_at=1005.5))
    source.close()
    with Listener(locator, source, Recorder(tmp_path / "take.flac", source)) as listener:
        found = [detection for step in listener for detection in step.detections]
    later = [detection.time_s for detection in found if scenes.azimuth_gap(detection.azimuth_deg, 250) < 10]
    assert 4.4 < min(later) < 4.9 and 5.3 < max(later) < 5.5
    assert (listener.dropped_s, listener.started_at, listener.stream.duration_s) == (3.5, 1000, 5.5)
    recorded = soundfile.read(tmp_path / "take.flac", dtype="int16")[0]
    assert np.array_equal(recorded, np.vstack([talker(40, 1), np.zeros((56_000, 6)), talker(250, 1)]))


def test_wall_time_follows_a_stalled_input(locator, talker):
    source = Capture("test", 16000, 6, "PCM_16")
    source.chunks.put(Chunk(0, talker(40, 1), arrived_at=1001.0))
    source.chunks.put(Chunk(16_000, talker(40, 1), arrived_at=1062.0))
    source.close()
    with Listener(locator, source) as listener:
        wall_times = [listener.started_at + step.time_s for step in listener]
    assert (wall_times[0], wall_times[-1]) == pytest.approx((1000.05, 1061.95))


def test_wall_time_is_not_fooled_by_a_burst(locator, talker, monkeypatch):
    source = Capture("test", 16000, 6, "PCM_16")
    for arrived_at in (1001.0, 1004.0, 1004.0, 1004.0):
        monkeypatch.setattr(capture, "time", SimpleNamespace(time=lambda now=arrived_at: now))
        source._deliver(talker(40, 1))
    source.close()
    with Listener(locator, source) as listener:
        assert {listener.started_at for _ in listener} == {1000}


def test_a_full_wav_continues_in_an_unused_name(tmp_path, talker, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_WAV_BYTES", 12 * 10_000)
    (tmp_path / "take-2.wav").write_text("another")
    take = Recorder(tmp_path / "take.wav", Capture("test", 16000, 6, "PCM_16"))
    take.write(talker(0, 1))
    take.close()
    parts = [soundfile.read(tmp_path / name, dtype="int16")[0] for name in ("take.wav", "take-3.wav")]
    assert np.array_equal(np.vstack(parts), talker(0, 1))
    assert (tmp_path / "take-2.wav").read_text() == "another"


@pytest.mark.parametrize(
    ("name", "hint"), [("old.wav", "exists"), ("a.mp3", ".wav or"), ("a.flac", "at most 8")]
)
def test_unfit_recordings_are_refused(tmp_path, name, hint):
    (tmp_path / "old.wav").write_text("earlier")
    with pytest.raises(InputError, match=hint):
        Recorder(tmp_path / name, Capture("test", 16000, 9, "PCM_16"))


@pytest.mark.parametrize("wait", [False, True])
def test_a_slow_reader_costs_old_results_only_when_live(wait):
    reading, written = threading.Event(), []
    writer = SimpleNamespace(
        setup=SimpleNamespace(step_s=1.0),
        file=SimpleNamespace(flush=reading.wait),
        write=written.append,
        conclude=lambda _: None,
    )
    outlet = Outlet(writer, Stop())
    if wait:
        threading.Timer(0.2, reading.set).start()
    for step in range(100):
        outlet.write(step, 0.0, wait=wait)
    reading.set()
    assert outlet.finish(SimpleNamespace())
    assert written == list(range(0 if wait else 69, 100))
    assert outlet.dropped_s == 100 - len(written)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.integers(0, 9)), st.integers(1, 20))
def test_a_backlog_is_bounded_ordered_and_accounts_for_everything(sizes, capacity):
    backlog, taken = Backlog(capacity), []
    for index, size in enumerate(sizes):
        if size:
            backlog.put(index, size)
        elif len(backlog):
            taken.append(backlog.get())
    backlog.close()
    rest = list(iter(backlog.get, None))
    assert taken + rest == sorted(taken + rest)
    assert sum(sizes[index] for index in rest[:-1]) < capacity
    assert backlog.dropped + sum(sizes[index] for index in taken + rest) == sum(sizes)
