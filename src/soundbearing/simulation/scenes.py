"""One labelled scene: sources in a room, heard by an array over noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from soundbearing.aliases import Floats, PathLike
from soundbearing.datasets import Label, group_sources
from soundbearing.errors import InputError, unknown_name
from soundbearing.geometry.array import MicArray
from soundbearing.geometry.directions import SOUND_SPEED, unit_vectors
from soundbearing.simulation.noise import (
    coloured_noise,
    diffuse_noise,
    mean_power,
    scaled_to_snr,
    white_noise,
)
from soundbearing.simulation.rooms import Room, convolve, free_field_responses, room_responses
from soundbearing.simulation.sounds import FRAME_S, active_frames
from soundbearing.simulation.synthetic import SYNTHETIC

NOISES = ["white", "pink", "brown", "diffuse"]
MAX_SAMPLES = 1e8  # over all channels
MAX_TURN_DEG = 3600.0
SIGNAL_POWER = 10 ** (-26 / 10)  # of the sources together, unless that would clip
PEAK = 0.9
WAYPOINT_DEG = 2.0  # a moving source gets a new response this often
LABEL_EVERY_S = 0.1  # and a new label this often
SHORTEST_PAUSE_S = 0.25  # briefer gaps count as sound
FADE_S = 0.005


@dataclass(frozen=True)
class Emitter:
    """A source, placed as seen from the array's centre.

    Attributes:
        sound: "voice", "noise", "claps", "tone" or "sweeps", or (samples,) audio at the scene's rate.
            It starts at the first of `spans`.
        spans: the (start_s, end_s) in which it may sound; by default the whole scene.
        turn_deg: how far it moves counter-clockwise around the array, steadily, during the scene.
        level_db: at the array while it sounds, against the other sources.
        kind: for its labels; by default the sound's name.
        responses: (taps, mics), to use in place of the room's.
    """

    azimuth_deg: float
    elevation_deg: float | None = 0.0
    distance_m: float | None = 1.5
    sound: str | Floats = field(default="voice", repr=False)
    spans: Sequence[tuple[float, float]] | None = None
    turn_deg: float = 0.0
    level_db: float = 0.0
    kind: str | None = None
    responses: Floats | None = field(default=None, repr=False)

    def offsets(self) -> Floats:
        """(waypoints, 3), metres from the array's centre, spread over the scene; one if it is still."""
        if not (abs(self.turn_deg) <= MAX_TURN_DEG and 0 < (self.distance_m or 0) < math.inf):
            raise InputError(
                f"{self} needs a distance above 0 and a turn of at most {MAX_TURN_DEG:g} degrees."
            )
        turns = np.linspace(0, self.turn_deg, math.ceil(abs(self.turn_deg) / WAYPOINT_DEG) + 1)
        return (self.distance_m or 0) * unit_vectors(self.azimuth_deg + turns, self.elevation_deg or 0)


@dataclass(frozen=True)
class Scene:
    """Audio and its truth.

    Attributes:
        samples: (samples, channels) float32, in the channel order that `array` expects.
        clean: the same without the noise.
        labels: the stretches in which each source's direct sound reaches the array.
        snr_db: the power of `clean` over that of the noise, across all microphones and the whole scene.
        t60_s: 0 without echoes; None if unknown.
    """

    samples: Floats = field(repr=False)
    clean: Floats = field(repr=False)
    sample_rate: int
    array: MicArray
    labels: tuple[Label, ...]
    snr_db: float | None
    t60_s: float | None

    @property
    def sources(self) -> list[list[Label]]:
        """The labels of each source."""
        return group_sources(self.labels)


@dataclass(frozen=True)
class Stage:
    """Microphones in a room, or in free space if `room` is None."""

    room: Room | None
    centre: Floats  # (3,), in the room
    mics: Floats  # (mics, 3), from the centre
    sample_rate: int = 16_000
    sound_speed: float = SOUND_SPEED
    early_s: float | None = None

    def responses(self, offset: Floats, seed: int) -> Floats:
        """(taps, mics) from a source at `offset` from the centre; `seed` fixes a diffuse tail."""
        if self.room is None:
            return free_field_responses(
                self.mics, offset, sample_rate=self.sample_rate, sound_speed=self.sound_speed
            )
        return room_responses(
            self.room,
            self.centre + self.mics,
            self.centre + offset,
            sample_rate=self.sample_rate,
            sound_speed=self.sound_speed,
            early_s=self.early_s,
            rng=np.random.default_rng(seed),
        )


def make_scene(
    array: MicArray | PathLike,
    emitters: Sequence[Emitter],
    *,
    room: Room | None = None,
    centre: ArrayLike | None = None,
    seconds: float = 4.0,
    snr_db: float = 30.0,
    noise: str = "white",
    sample_rate: int = 16_000,
    sound_speed: float = SOUND_SPEED,
    early_s: float | None = None,
    seed: int = 0,
) -> Scene:
    """A scene with sources that you place. Without a `room` it has no echoes.

    Args:
        centre: where the array stands in the room; by default a little off the middle.
        snr_db: `math.inf` for no noise.
        noise: "white", "pink" or "brown" (each microphone's own), or "diffuse" (pink, from all sides).
        early_s: see `room_responses`.
    """
    array = MicArray.load(array)
    check_mix(channel_count(array), seconds, sample_rate, [snr_db], [noise])
    middle = np.zeros(3) if room is None else room.size * [0.47, 0.52, 0.4]
    place = middle if centre is None else np.asarray(centre, dtype=float)
    if place.shape != (3,):
        raise InputError(f"The array's centre is [x, y, z], not {centre!r}.")
    for number, emitter in enumerate(emitters):
        if room is not None and emitter.responses is None:
            room.check_inside(place + emitter.offsets(), f"Source {number}")
    stage = Stage(room, place, array.centred, sample_rate, sound_speed, early_s)
    measured = any(emitter.responses is not None for emitter in emitters)
    return render(
        array,
        stage,
        emitters,
        np.random.default_rng(seed),
        length=round(seconds * sample_rate),
        snr_db=snr_db,
        noise=noise,
        t60_s=room.t60 if room else None if measured else 0.0,
    )


def render(
    array: MicArray,
    stage: Stage,
    emitters: Sequence[Emitter],
    rng: np.random.Generator,
    *,
    length: int,
    snr_db: float,
    noise: str,
    t60_s: float | None,
    gains: Floats | None = None,
) -> Scene:
    """Mix a scene of `length` samples. `gains` is (mics,): each microphone's sensitivity."""
    rate = stage.sample_rate
    clean = np.zeros((len(array), length), np.float32).T
    labels: list[Label] = []
    for number, emitter in enumerate(emitters):
        dry = _dry_sound(emitter, rng, length, rate)
        stretches = active_stretches(dry, rate)
        if not stretches:
            raise InputError(
                f"Source {number} never sounds. Check its sound, and that its spans fit the scene."
            )
        wet = _at_microphones(dry, emitter, stage, int(rng.integers(2**63)))
        share = sum(end - start for start, end in stretches) * rate / length
        wet *= np.float32(10 ** (emitter.level_db / 20) * math.sqrt(share / mean_power(wet)))
        clean += wet
        labels += _labels(emitter, str(number), stretches, length / rate)

    hiss = np.zeros_like(clean) if snr_db == math.inf else _noise(noise, stage, length, rng)
    if gains is not None:
        clean *= gains.astype(np.float32)
        hiss *= gains.astype(np.float32)
    if emitters:
        clean *= np.float32(math.sqrt(SIGNAL_POWER / mean_power(clean)))
    samples = clean + scaled_to_snr(hiss, SIGNAL_POWER, snr_db)
    if (peak := max(samples.max(), -samples.min())) > PEAK:
        samples *= PEAK / peak
        clean *= PEAK / peak
    known_snr = snr_db if emitters and snr_db != math.inf else None
    return Scene(
        _in_channels(samples, array), _in_channels(clean, array), rate, array, tuple(labels), known_snr, t60_s
    )


def active_stretches(signal: Floats, sample_rate: int) -> list[tuple[float, float]]:
    """The (start_s, end_s) in which a dry (samples,) signal sounds, with brief gaps bridged."""
    frame = round(FRAME_S * sample_rate)
    edges = np.flatnonzero(np.diff(active_frames(signal, frame), prepend=False, append=False))
    stretches: list[tuple[float, float]] = []
    for start, end in (np.minimum(edges * frame, len(signal)) / sample_rate).reshape(-1, 2).tolist():
        if stretches and start - stretches[-1][1] < SHORTEST_PAUSE_S:
            start = stretches.pop()[0]
        stretches.append((start, end))
    return stretches


def channel_count(array: MicArray) -> int:
    """The fewest channels in which `array` finds its microphones."""
    return len(array) if array.device_channels or array.channels is None else max(array.channels) + 1


def check_mix(
    channels: int, seconds: float, sample_rate: int, snrs_db: Sequence[float], noises: Sequence[str]
) -> None:
    """Refuse a scene's size or noise before any work is done."""
    if not (4000 <= sample_rate <= 384_000 and sample_rate == int(sample_rate)):
        raise InputError(f"The sample rate is a whole number from 4000 to 384000 Hz, not {sample_rate}.")
    if not 0.05 <= seconds <= (longest := MAX_SAMPLES / channels / sample_rate):
        raise InputError(
            f"A scene of {channels} channels at {sample_rate} Hz lasts 0.05 to {longest:.0f} s, "
            f"not {seconds:g}. For more audio, make more scenes."
        )
    for snr_db in snrs_db:
        if not (-60 <= snr_db <= 200 or snr_db == math.inf):
            raise InputError(f"The SNR is -60 to 200 dB, or inf for no noise, not {snr_db:g}.")
    for noise in noises:
        if noise not in NOISES:
            raise unknown_name("noise", noise, NOISES)


def _dry_sound(emitter: Emitter, rng: np.random.Generator, length: int, rate: int) -> Floats:
    given = np.array([(0, math.inf)] if emitter.spans is None else emitter.spans, dtype=float)
    if given.ndim != 2 or given.shape[1] != 2 or not ((given[:, 0] >= 0) & (given[:, 0] < given[:, 1])).all():
        raise InputError(f"Spans are (start_s, end_s) pairs with 0 <= start < end, not {emitter.spans!r}.")
    spans = np.minimum(given * rate, length).round().astype(int)
    first, last = int(spans.min()), int(spans.max())
    if not isinstance(emitter.sound, str):
        sound = np.asarray(emitter.sound, dtype=np.float32)
    elif emitter.sound in SYNTHETIC:
        sound = SYNTHETIC[emitter.sound](rng, max(last - first, 1), rate)
    else:
        raise unknown_name("sound", emitter.sound, SYNTHETIC)
    if sound.ndim != 1 or not np.isfinite(sound).all():
        raise InputError(f"A source's sound is one channel of finite samples; this has shape {sound.shape}.")
    dry, gate = np.zeros((2, length), np.float32)
    dry[first : first + len(sound)] = sound[: length - first]
    for start, end in spans:
        ramp = np.arange(1, end - start + 1, dtype=np.float32) / np.float32(FADE_S * rate)
        gate[start:end] = np.maximum(gate[start:end], np.minimum(np.minimum(ramp, ramp[::-1]), 1))
    return dry * gate


def _at_microphones(dry: Floats, emitter: Emitter, stage: Stage, seed: int) -> Floats:
    """(samples, mics), without the travel time, so that the direct sound keeps the dry signal's clock."""
    length = len(dry)
    if emitter.responses is not None:
        shape = np.shape(emitter.responses)
        if emitter.turn_deg or shape[1:] != (len(stage.mics),) or not np.any(emitter.responses):
            raise InputError(
                f"Given responses are (taps, {len(stage.mics)}), not silent, and for a source that stays "
                f"still; these have shape {shape}."
            )
        return convolve(dry, emitter.responses)[_onset(emitter.responses) :][:length]
    offsets = emitter.offsets()
    responses = stage.responses(offsets[0], seed)
    onset = _onset(responses)
    if len(offsets) == 1:
        return convolve(dry, responses)[onset:][:length]
    wet = np.zeros((len(stage.mics), onset + length), np.float32).T
    hop = length / (len(offsets) - 1)
    for index, offset in enumerate(offsets):  # each waypoint fades in and out over its two neighbours
        start, end = max(math.ceil((index - 1) * hop), 0), min(math.ceil((index + 1) * hop), length)
        piece = dry[start:end] * (1 - np.abs(np.arange(start, end) / hop - index))
        if piece.any():
            heard = convolve(piece, stage.responses(offset, seed))[: len(wet) - start]
            wet[start : start + len(heard)] += heard
    return wet[onset:]


def _onset(responses: Floats) -> int:
    """The tap at which the direct sound first reaches any microphone."""
    strength = np.abs(responses)
    return int((strength > 0.3 * strength.max()).argmax()) // responses.shape[1]


def _labels(
    emitter: Emitter, source: str, stretches: list[tuple[float, float]], seconds: float
) -> list[Label]:
    kind = emitter.kind or (emitter.sound if isinstance(emitter.sound, str) else None)
    labels = []
    for first, last in stretches:
        pieces = max(round((last - first) / LABEL_EVERY_S), 1) if emitter.turn_deg else 1
        for start, end in pairwise(np.linspace(first, last, pieces + 1).round(6).tolist()):
            azimuth = (emitter.azimuth_deg + emitter.turn_deg * (start + end) / 2 / seconds) % 360
            labels.append(Label(azimuth, emitter.elevation_deg, emitter.distance_m, start, end, source, kind))
    return labels


def _noise(kind: str, stage: Stage, length: int, rng: np.random.Generator) -> Floats:
    rate = stage.sample_rate
    if kind == "white":
        return white_noise(len(stage.mics), length, rng)
    if kind == "diffuse":
        return diffuse_noise(
            stage.mics, length, rng, slope=1, sample_rate=rate, sound_speed=stage.sound_speed
        )
    return coloured_noise(len(stage.mics), length, rng, slope={"pink": 1, "brown": 2}[kind], sample_rate=rate)


def _in_channels(signals: Floats, array: MicArray) -> Floats:
    count = channel_count(array)
    channels = np.zeros((len(signals), count), np.float32)
    for channel, signal in zip(array.channels_in(count), signals.T, strict=True):
        channels[:, channel] = signal
    return channels
