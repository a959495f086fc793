"""Real PortAudio, recording from a null sink of a private PulseAudio server."""

import ctypes.util
import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import scenes
import soundfile

from soundbearing import InputError, MicArray
from soundbearing.live import extras, soundcard
from soundbearing.live.soundcard import InputDevice, SoundCard, choose_device

CHANNEL_MAP = "front-left,front-right,rear-left,rear-right,front-center,lfe"  # ALSA's order
# PortAudio aborts where ALSA has no default device.
ALSA_CONFIG = 'pcm.virtual_array { type pulse device "array.monitor" } pcm.default { type null }'
DEVICES = [
    InputDevice(0, "HDA Intel: Analog (hw:0,0)", "ALSA", 2, 44100, False),
    InputDevice(2, "ReSpeaker 4 Mic Array: USB Audio (hw:1,0)", "ALSA", 6, 16000, False),
    InputDevice(4, "sysdefault", "ALSA", 128, 48000, False),
    InputDevice(7, "default", "ALSA", 32, 44100, True),
]


@pytest.fixture
def card(talker, wait_until):
    """A virtual 6-channel input named virtual_array, which hears a talker at 130 degrees."""
    plugin = any(Path("/usr/lib").glob("*/alsa-lib/libasound_module_pcm_pulse.so"))
    tools = all(map(shutil.which, ["pulseaudio", "pacat"]))
    if not (tools and plugin and ctypes.util.find_library("portaudio")):
        pytest.skip("needs libportaudio2, pulseaudio, pulseaudio-utils and libasound2-plugins")
    with tempfile.TemporaryDirectory() as name:  # a socket's path must be short
        folder = Path(name)
        (folder / "alsa.conf").write_text(ALSA_CONFIG)
        (folder / "talker.raw").write_bytes(talker(130).tobytes() * 60)
        env = os.environ | {
            "PYTHONUNBUFFERED": "",
            "PULSE_SERVER": f"unix:{folder}/socket",
            "PULSE_RUNTIME_PATH": name,
            "XDG_CONFIG_HOME": name,
            "PULSE_STATE_PATH": name,
            "ALSA_CONFIG_PATH": str(folder / "alsa.conf"),
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/no-bus",
        }
        sink = f"module-null-sink sink_name=array rate=16000 channels=6 channel_map={CHANNEL_MAP} norewinds=1"
        entry = f"module-native-protocol-unix socket={folder}/socket"
        flags = ["-n", "--daemonize=no", "--exit-idle-time=-1", "--realtime=no", "--high-priority=no"]
        quiet = {"env": env, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(["pulseaudio", *flags, "-L", sink, "-L", entry], **quiet) as server:
            try:
                wait_until((folder / "socket").exists)
                layout = ["--rate=16000", "--channels=6", f"--channel-map={CHANNEL_MAP}"]
                with subprocess.Popen(
                    ["pacat", "-d", "array", *layout, folder / "talker.raw"], **quiet
                ) as player:
                    yield SimpleNamespace(env=env, unplug=server.kill)
                    player.kill()
            finally:
                server.kill()


def start_listening(start, card, *args):
    array = ["--array", "circle:6:0.05", "--method", "srp-phat", "--format", "jsonl"]
    command = start(
        "listen", "--device", "Virtual", "--rate", 16000, "--input-channels", 6, *array, *args, env=card.env
    )
    rows = [command.stdout.readline() for _ in range(10)]
    assert all(rows), command.messages
    return command, [json.loads(row) for row in rows]


def test_a_card_is_listed_heard_and_recorded(start, card, tmp_path):
    assert b"virtual_array" in start("listen", "--list-devices", env=card.env).stdout.read()
    command, rows = start_listening(start, card, "--record", tmp_path / "take.wav")
    command.send_signal(signal.SIGINT)
    assert command.status() == 0
    assert sorted(scenes.azimuth_gap(row["azimuth_deg"], 130) for row in rows)[7] < 3
    take = soundfile.info(tmp_path / "take.wav")
    assert take.channels == 6 and take.duration >= rows[-1]["time_s"]


def test_an_unplugged_card_ends_with_the_output_whole(start, card, tmp_path):
    command, rows = start_listening(start, card, "--record", tmp_path / "take.flac")
    card.unplug()
    assert command.status() == 2
    assert "stopped delivering audio" in command.messages
    rows += map(json.loads, command.stdout)
    assert len(soundfile.read(tmp_path / "take.flac")[0]) >= 16000 * rows[-1]["time_s"]


@pytest.mark.parametrize(
    ("wanted", "channels", "index"),
    [("respeaker", 2, 2), ("2", 2, 2), (" Default ", 6, 7), ("hw:0,0", 6, 0), (None, 6, 2), (None, 8, 7)],
)
def test_choosing_a_device(wanted, channels, index):
    assert choose_device(DEVICES, wanted, channels).index == index


@pytest.mark.parametrize(
    ("wanted", "hint"), [("hw", "Several inputs"), ("1", "No input"), ("UMA", "No input")]
)
def test_an_unclear_device_lists_the_choices(wanted, hint):
    with pytest.raises(InputError, match=f"{hint}.*2: ReSpeaker"):
        choose_device(DEVICES, wanted, 6)


def test_audio_lost_in_the_driver_is_measured_by_the_clock(monkeypatch, talker):
    monkeypatch.setattr(soundcard, "input_devices", lambda: DEVICES)
    card = SoundCard(MicArray.load("respeaker-usb-4"))
    for now, overflow in [(50.02, False), (50.05, False), (50.06, False), (52.08, True), (52.10, False)]:
        monkeypatch.setattr(soundcard, "time", SimpleNamespace(monotonic=lambda now=now: now))
        card._on_audio(talker(0, 0.02), 320, None, SimpleNamespace(input_overflow=overflow))
    card.close()
    starts = [chunk.start for chunk in iter(card.chunks.get, None)]
    assert starts == pytest.approx([0, 320, 640, 32_960, 33_280], abs=2)


@pytest.mark.parametrize(("error", "hint"), [(OSError, "libportaudio2"), (ImportError, r"\[live\]")])
def test_a_missing_library_names_the_install_command(monkeypatch, error, hint):
    def fail(name):
        raise error(name)

    monkeypatch.setattr(extras, "import_module", fail)
    with pytest.raises(InputError, match=hint):
        soundcard.input_devices()
