"""Sound cards, through PortAudio."""

from __future__ import annotations

import threading
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from soundbearing.aliases import Floats
from soundbearing.errors import InputError
from soundbearing.live.capture import Capture
from soundbearing.live.console import POLL_S, say
from soundbearing.live.extras import require

if TYPE_CHECKING:
    from soundbearing.geometry.array import MicArray

BLOCK_S = 0.02
BUFFER_S = 0.2  # in the driver, to ride out a busy moment
GONE_AFTER_S = 5.0  # without audio, a device counts as unplugged
MAX_DRIFT = 1e-3  # between the card's clock and the computer's
# ALSA's converters. They claim any number of channels, and make up those that the hardware lacks.
CONVERTERS = {"default", "sysdefault", "pulse", "pipewire"}
LIST_HINT = "`soundbearing listen --list-devices` shows the inputs."


@dataclass(frozen=True)
class InputDevice:
    index: int
    name: str
    host: str  # the audio system, such as ALSA
    channels: int
    sample_rate: int
    is_default: bool


def input_devices() -> list[InputDevice]:
    portaudio = _sounddevice()
    hosts, default = portaudio.query_hostapis(), portaudio.default.device[0]
    return [
        InputDevice(
            index,
            found["name"],
            hosts[found["hostapi"]]["name"],
            found["max_input_channels"],
            round(found["default_samplerate"]),
            index == default,
        )
        for index, found in enumerate(portaudio.query_devices())
        if found["max_input_channels"] > 0
    ]


def choose_device(devices: list[InputDevice], wanted: str | int | None, channels: int) -> InputDevice:
    """The device with that number, name or part of a name; else the only one with exactly `channels`."""
    if not devices:
        raise InputError("No sound input was found. Plug in the array, or pipe audio into --stdin.")
    if wanted is None:
        exact = [device for device in devices if device.channels == channels]
        defaults = [device for device in exact or devices if device.is_default]
        matches, problem = defaults or exact, "Cannot tell which input is the array"
    else:
        text = str(wanted).strip().lower()
        matches = [device for device in devices if text in (str(device.index), device.name.lower())]
        if not matches and not text.isdigit():
            matches = [device for device in devices if text in f"{device.name}, {device.host}".lower()]
        problem = f"{'Several inputs match' if matches else 'No input matches'} {wanted!r}"
    if len(matches) != 1:
        choices = "; ".join(f"{device.index}: {device.name} ({device.host})" for device in matches or devices)
        raise InputError(
            f"{problem}. Give --device one of these numbers: {choices}. "
            "A card that another program is using may be missing."
        )
    return matches[0]


class SoundCard(Capture):
    """A sound card's input.

    Args:
        device: its number, or part of its name. By default, the one input that has the array's number of
            channels, else the system's default.
        sample_rate: by default the device's own.
        channels: how many to open; by default all that it has.
    """

    def __init__(
        self,
        array: MicArray,
        device: str | int | None = None,
        *,
        sample_rate: float | None = None,
        channels: int | None = None,
    ) -> None:
        expected = expected_channels(array)
        self._device = chosen = choose_device(input_devices(), device, expected)
        if channels is None:
            channels = expected if chosen.name in CONVERTERS else chosen.channels
        rate = chosen.sample_rate if sample_rate is None else sample_rate
        super().__init__(chosen.name, rate, channels, "PCM_24")
        self._stream: Any = None
        self._starved_s = self._checked_at = 0.0
        self._clock_offset_s: float | None = None  # the computer's clock minus the audio's

    def start(self) -> None:
        portaudio = _sounddevice()
        if self.name in CONVERTERS:
            say(
                f"Warning: {self.name!r} may mix or reorder channels, which gives wrong directions. "
                f"Prefer the card's own name: {LIST_HINT}"
            )
        try:
            self._stream = portaudio.InputStream(
                device=self._device.index,
                channels=self.channels,
                samplerate=self.sample_rate,
                dtype="int32",
                blocksize=round(BLOCK_S * self.sample_rate),
                latency=BUFFER_S,
                callback=self._on_audio,
                finished_callback=self._on_gone,
            )
            self._stream.start()
        except portaudio.PortAudioError as error:
            raise InputError(
                f"Cannot record {self.channels} channels at {self.sample_rate} Hz from {self.name}: "
                f"{error.args[0]}. Close other programs that use it, or change --rate or --input-channels; "
                f"{LIST_HINT}"
            ) from error

    def check(self) -> None:
        before, self._checked_at = self._checked_at, time.monotonic()
        self._starved_s += min(self._checked_at - before, 2 * POLL_S)  # time spent suspended does not count
        if self._starved_s > GONE_AFTER_S:
            self._on_gone()

    def close(self) -> None:
        super().close()
        if (stream := self._stream) is not None:
            self._stream = None
            closing = threading.Thread(target=stream.close, daemon=True)  # a dead driver may never return
            closing.start()
            closing.join(GONE_AFTER_S)

    def _on_audio(self, samples: Floats, count: int, _: object, status: Any) -> None:
        self._starved_s = 0.0
        offset_s = time.monotonic() - (self._position + count) / self.sample_rate
        usual_s = offset_s if self._clock_offset_s is None else self._clock_offset_s
        if status.input_overflow:  # the driver lost audio, and only the clock knows how much
            self._position += max(0, round((offset_s - usual_s) * self.sample_rate))
        self._clock_offset_s = min(offset_s, usual_s + MAX_DRIFT * BLOCK_S)
        self._deliver(samples.copy())

    def _on_gone(self) -> None:
        self._fail(f"{self.name} stopped delivering audio. Check its cable, then listen again.")


def expected_channels(array: MicArray) -> int:
    """How many channels an input for this array most likely has."""
    if array.device_channels:
        return array.device_channels
    return max(array.channels) + 1 if array.channels else len(array)


def _sounddevice() -> Any:
    try:
        return require("sounddevice", "Listening to a sound card")
    except OSError as error:
        raise InputError(
            "Listening to a sound card needs the PortAudio library. Install it (Debian, Ubuntu and Raspberry "
            "Pi OS: sudo apt install libportaudio2), or pipe audio into --stdin."
        ) from error
