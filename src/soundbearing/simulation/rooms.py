"""Shoebox rooms and their impulse responses.

In every response the direct sound has gain 1 / distance and arrives at tap
`LATENCY + distance / sound_speed * sample_rate`.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from soundbearing.aliases import Floats
from soundbearing.errors import InputError, unknown_name
from soundbearing.geometry.directions import SOUND_SPEED, unit_vectors
from soundbearing.simulation.images import ANY_ORDER, LATENCY, high_pass, image_responses
from soundbearing.simulation.noise import diffuse_field

MIN_SIDE, MAX_SIDE = 0.5, 200.0  # metres
MAX_T60 = 20.0  # seconds
MAX_TAPS = 1_000_000
MAX_IMAGES = 5e9  # summed over microphones: some ten seconds of work
MAX_ABSORPTION = 0.95  # beyond it there is no decay left to measure
MIN_DISTANCE = 0.001  # metres from source to microphone
SABINE = 24 * math.log(10) / SOUND_SPEED


class Room:
    """A shoebox with one corner at the origin. Give `t60` or `absorption`.

    Args:
        size: length along x, y and z, metres.
        t60: seconds, in air; 0 is free of echoes.
        absorption: the share of energy lost per reflection: one number, or six for the walls at
            x = 0, x = max, y = 0, y = max, the floor and the ceiling.
        formula: how `t60` becomes absorption. With "decay" the responses measure `t60` (as T30).
            "sabine" is what most papers use; its responses ring longer than asked.

    Attributes:
        absorption: (3, 2), by axis and wall.
        t60: as given, or as predicted from the absorption.
    """

    def __init__(
        self,
        size: ArrayLike,
        t60: float | None = None,
        absorption: ArrayLike | None = None,
        *,
        formula: str = "decay",
    ) -> None:
        self.size: Floats = _checked_size(size)
        if (t60 is None) == (absorption is None):
            raise InputError("Give a room either t60 or absorption.")
        if t60 is not None:
            absorption = _absorption_for(self.size, t60, formula)
        walls = np.asarray(absorption, dtype=float).ravel()
        if walls.size not in (1, 6) or not ((walls >= 0) & (walls <= 1)).all() or not walls.any():
            raise InputError(
                f"Absorption is one number or six, each from 0 to 1 and not all 0; got {walls.tolist()}."
            )
        self.absorption: Floats = np.broadcast_to(walls, 6).reshape(3, 2)
        self.t60 = _decay_time(self._loss_per_metre()) if t60 is None else float(t60)

    @property
    def volume(self) -> float:
        return float(self.size.prod())

    def echo_power(self, travelled: Floats) -> Floats:
        """Mean echo energy per metre of travel, (n,), after (n,) metres."""
        losses = _octant() @ self._loss_per_metre()
        return 4 * np.pi / self.volume * np.exp(-np.outer(travelled, losses)).mean(1)

    def check_inside(self, points: Floats, name: str) -> None:
        """Refuse (n, 3) points that are not within the walls."""
        if not (inside := ((points >= 0) & (points <= self.size)).all(1)).all():
            raise InputError(
                f"{name} at {points[inside.argmin()].round(3).tolist()} is outside the "
                f"{describe_size(self.size)} room. Coordinates run from 0 to the room's size, in metres."
            )

    def _loss_per_metre(self) -> Floats:
        return -np.log(np.maximum(1 - self.absorption, 1e-12)).mean(1) / self.size

    def __repr__(self) -> str:
        return f"<Room of {describe_size(self.size)}, T60 {self.t60:.2f} s>"


def describe_size(size: ArrayLike) -> str:
    return " x ".join(f"{side:.3g}" for side in np.asarray(size)) + " m"


def shortest_t60(size: ArrayLike, formula: str = "decay") -> float:
    """The shortest T60 above 0 that a room of this size can have."""
    sides = _checked_size(size)
    if formula == "sabine":
        return SABINE / float(2 * (1 / sides).sum())
    if formula != "decay":
        raise unknown_name("T60 formula", formula, ["decay", "sabine"])
    return _decay_time(-math.log(1 - MAX_ABSORPTION) / sides)


def room_responses(
    room: Room,
    mics: ArrayLike,
    source: ArrayLike,
    *,
    sample_rate: int = 16_000,
    seconds: float | None = None,
    early_s: float | None = None,
    rng: np.random.Generator | None = None,
    sound_speed: float = SOUND_SPEED,
    treble_ratio: float = 1.0,
    max_order: int | None = None,
    high_pass_hz: float = 20.0,
) -> Floats:
    """(taps, mics) float32 impulse responses by the image method.

    Args:
        mics: (mics, 3), and source: (3,), in the room's coordinates.
        seconds: how much to keep after the direct sound; by default the room's T60.
        early_s: if given, echoes later than this after the direct sound become a diffuse tail, drawn
            from `rng`, with the same decay. Its cost does not grow with the number of images.
        treble_ratio: that tail's T60 at 8 kHz as a share of the room's; real rooms have 0.4 to 0.8.
        max_order: leaves out images with more reflections.
        high_pass_hz: removes the offset that images, being all positive, build up; 0 keeps it.
    """
    mics, source = _checked_points(mics, source)
    room.check_inside(mics, "A microphone")
    room.check_inside(source[None], "The source")
    if room.t60 == 0 or (room.absorption == 1).all():
        return free_field_responses(mics, source, sample_rate=sample_rate, sound_speed=sound_speed)
    seconds = room.t60 * SOUND_SPEED / sound_speed if seconds is None else seconds
    if not (seconds > 0 and treble_ratio > 0 and (early_s is None or early_s >= 0)):
        raise InputError("seconds and treble_ratio must be above 0, and early_s at least 0.")
    per_metre = _samples_per_metre(sample_rate, sound_speed)
    direct = np.linalg.norm(mics - source, axis=1).max() * per_metre + 1
    exact_s = seconds if early_s is None else min(early_s, seconds)
    end, reach = direct + seconds * sample_rate, direct + exact_s * sample_rate
    order = ANY_ORDER if max_order is None else max_order
    check_cost(room, len(mics), taps=end, metres=reach / per_metre, max_order=order)

    early = image_responses(
        room.size * per_metre,
        np.sqrt(1 - room.absorption),
        mics * per_metre,
        source * per_metre,
        reach=reach,
        max_order=order,
    )
    responses = np.zeros((int(end) + 2 * LATENCY + 2, len(mics)), np.float32)
    responses[: len(early)] = early * np.float32(per_metre)
    if exact_s < seconds:
        tail = responses[LATENCY + round(reach) :]

        def amplitude(times: Floats, frequencies: Floats) -> Floats:
            power = room.echo_power(reach / per_metre + times * sound_speed) / per_metre
            nepers = 3 * math.log(10) / room.t60 * (1 / treble_ratio - 1) * frequencies / 8000
            return np.sqrt(power) * np.exp(-np.outer(nepers, times + exact_s))

        rng = np.random.default_rng(0) if rng is None else rng
        tail += diffuse_field(mics, len(tail), rng, amplitude, sample_rate, sound_speed)
    if high_pass_hz:
        high_pass(responses, high_pass_hz / sample_rate)
    return responses


def free_field_responses(
    mics: ArrayLike, source: ArrayLike, *, sample_rate: int = 16_000, sound_speed: float = SOUND_SPEED
) -> Floats:
    """(taps, mics) float32 responses without echoes, with each microphone's own distance and delay."""
    mics, source = _checked_points(mics, source)
    distance = np.linalg.norm(mics - source, axis=1)
    delays = LATENCY + distance * _samples_per_metre(sample_rate, sound_speed)
    _check_taps(delays.max())
    time = np.arange(int(delays.max()) + LATENCY + 2)[:, None] - delays
    window = np.cos(np.pi * time / (2 * LATENCY + 2)) ** 2 * (np.abs(time) < LATENCY + 1)
    return (np.sinc(time) * window / distance).astype(np.float32)


def convolve(signal: Floats, responses: Floats) -> Floats:
    """A (samples,) signal through (taps, mics) responses: (samples + taps - 1, mics) float32."""
    taps, mics = responses.shape
    # Overlap-add. Blocks come in fours, because the FFT works on that many rows at once.
    blocks = 4 * math.ceil(len(signal) / max(16 * taps, 16_000)) if len(signal) > 2 * taps else 1
    hop = math.ceil(len(signal) / blocks)
    size = fft.next_fast_len(hop + taps - 1, real=True)
    pieces = np.zeros(blocks * hop, np.float32)
    pieces[: len(signal)] = signal
    filters = fft.rfft(responses.T.astype(np.float32, copy=False), size)
    heard = fft.irfft(filters[:, None] * fft.rfft(pieces.reshape(blocks, hop), size), size, overwrite_x=True)
    total = np.zeros((mics, (blocks - 1) * hop + size), np.float32)
    for block in range(blocks):
        total[:, block * hop : block * hop + size] += heard[:, block]
    return total[:, : len(signal) + taps - 1].T


def check_cost(room: Room, mics: int, *, taps: float, metres: float, max_order: int = ANY_ORDER) -> None:
    """Refuse responses of `taps` whose exact images, out to `metres`, would take too long."""
    _check_taps(taps)
    images = mics * min(4 / 3 * math.pi * metres**3 / room.volume, 4 / 3 * (max_order + 1.0) ** 3)
    if images > MAX_IMAGES:
        raise InputError(
            f"A {describe_size(room.size)} room with T60 {room.t60:.3g} s needs {images:.2g} echoes; the "
            f"limit is {MAX_IMAGES:.0g}. Lower the T60, or use a diffuse tail (--early 0.08; early_s=)."
        )


def _check_taps(taps: float) -> None:
    if taps > MAX_TAPS:
        raise InputError(
            f"A response would be {taps:.3g} samples long; the limit is {MAX_TAPS:,}. "
            "Lower the T60, the distance or the sample rate."
        )


def _samples_per_metre(sample_rate: int, sound_speed: float) -> float:
    if not (0 < sample_rate < math.inf and 0 < sound_speed < math.inf):
        raise InputError(f"The sample rate ({sample_rate}) and sound speed ({sound_speed}) must be above 0.")
    return sample_rate / sound_speed


def _checked_size(size: ArrayLike) -> Floats:
    sides = np.asarray(size, dtype=float)
    if sides.shape != (3,) or not ((sides >= MIN_SIDE) & (sides <= MAX_SIDE)).all():
        raise InputError(
            f"A room has three sides of {MIN_SIDE:g} to {MAX_SIDE:g} metres, not {sides.tolist()}."
        )
    return sides


def _checked_points(mics: ArrayLike, source: ArrayLike) -> tuple[Floats, Floats]:
    mics, source = np.asarray(mics, dtype=float), np.asarray(source, dtype=float)
    if mics.ndim != 2 or mics.shape[1] != 3 or not len(mics) or source.shape != (3,):
        raise InputError(f"Microphones are (mics, 3) and a source (3,), not {mics.shape} and {source.shape}.")
    gaps = np.linalg.norm(mics - source, axis=1)
    if not (np.isfinite(gaps).all() and gaps.min() >= MIN_DISTANCE):
        raise InputError(f"The source at {source.tolist()} must be at least 1 mm from every microphone.")
    return mics, source


def _absorption_for(size: Floats, t60: float, formula: str) -> float:
    shortest = shortest_t60(size, formula)
    if t60 == 0:
        return 1.0
    if not shortest <= t60 <= MAX_T60:
        raise InputError(
            f"A {describe_size(size)} room cannot have a T60 of {t60:g} s. "
            f"Choose {math.ceil(shortest * 1000) / 1000:g} to {MAX_T60:g} s, or 0 for no echoes."
        )
    return shortest / t60 if formula == "sabine" else 1 - (1 - MAX_ABSORPTION) ** (shortest / t60)


@cache
def _octant() -> Floats:
    """(256, 3) directions spread evenly over an eighth of the sphere."""
    steps = (np.arange(16) + 0.5) / 16
    return unit_vectors(90 * steps[:, None], np.degrees(np.arcsin(steps))).reshape(-1, 3)


def _decay_time(loss_per_metre: Floats) -> float:
    """T30 of the images' summed energy.

    Sound that runs along a room's long side meets fewer walls and outlasts the rest, so the decay is a
    mean of exponentials over directions, and slower than Sabine's or Eyring's single one.
    """
    losses = _octant() @ loss_per_metre
    travelled = np.linspace(0, 8.1 / losses.min(), 2)
    for _ in range(2):  # the first pass finds the stretch from -5 to -35 dB, and the second fits it
        travelled = np.linspace(travelled[0], travelled[-1], 48)
        remaining = np.exp(-np.outer(travelled, losses)) @ (1 / losses) / (1 / losses).sum()
        decay_db = -10 * np.log10(remaining)
        fitted, travelled = travelled, np.interp([5, 35], decay_db, travelled)
    centred = fitted - fitted.mean()
    return float(60 * (centred @ centred) / (centred @ decay_db) / SOUND_SPEED)
