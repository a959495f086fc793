"""What random scenes are drawn from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from soundbearing.aliases import PathLike
from soundbearing.errors import InputError, unknown_name
from soundbearing.geometry.directions import SOUND_SPEED

Range = float | tuple[float, float]  # one value, or the ends of a uniform draw
KINDS = ["speech", "sounds", "noise", "claps", "tone", "sweeps"]
MAX_SOURCES = 8
DEFAULT_T60 = (0.2, 0.8)


@dataclass(frozen=True)
class Settings:
    """A `Range` is one value, or a (low, high) pair to draw from for each scene or source.

    Attributes:
        speech, sounds: folders of audio. Without `speech`, a synthetic voice speaks.
        responses: a dataset of measured impulse responses, in place of simulated rooms.
        kinds: what sources are, each equally likely: some of `KINDS`. By default speech, and sounds if given.
        t60: seconds; 0 is free of echoes. By default 0.2 to 0.8.
        snr: dB; `math.inf` for no noise.
        noise: some of white, pink, brown and diffuse; each scene has one.
        room: its size, metres. By default each scene has its own.
        distance: metres from the array's centre; by default 1 to 3 beyond its edge.
        azimuth, elevation: degrees. By default sources are on the side that the array reports, from 30
            below to 45 above; for a horizontal line they are level with it.
        azimuth_step: puts still sources on multiples of this many degrees.
        separation: the least angle between sources at the start, as the array sees them, degrees.
        moving: the share of sources that circle the array, at 5 to 30 degrees a second.
        pauses: the share of sources that start late, stop early or break off.
        level_spread: each source is up to this many dB louder or softer.
        gain_error, position_error: each microphone is off by up to this, in dB and in metres per axis.
        early_s: see `room_responses`.
        bank: reuse this many rooms and placements, whose responses are computed once.
    """

    speech: PathLike | None = None
    sounds: PathLike | None = None
    responses: PathLike | None = None
    kinds: str | Sequence[str] | None = None
    sources: int | tuple[int, int] = 1
    seconds: float = 4.0
    t60: Range | None = None
    snr: Range = (10.0, 30.0)
    noise: str | Sequence[str] = ("white", "pink", "diffuse")
    room: Sequence[float] | None = None
    distance: Range | None = None
    azimuth: Range | None = None
    elevation: Range | None = None
    azimuth_step: float | None = None
    separation: float = 20.0
    moving: float = 0.0
    pauses: float = 0.3
    level_spread: float = 3.0
    gain_error: float = 0.0
    position_error: float = 0.0
    early_s: float | None = None
    bank: int | None = None
    sample_rate: int = 16_000
    sound_speed: float = SOUND_SPEED
    seed: int = 0

    def __post_init__(self) -> None:
        for name, (least, most) in _LIMITS.items():
            if (value := getattr(self, name)) is not None:
                _check_within(name, value, least, most)
        if (low := ends(self.snr)[0]) != (high := ends(self.snr)[1]) and high == math.inf:
            raise InputError(f"--snr cannot range from {low:g} to inf. Give two finite ends, or inf alone.")
        if not self.source_kinds or not self.noises:
            raise InputError("--kinds and --noise each need at least one name.")
        for kind in self.source_kinds:
            if kind not in KINDS:
                raise unknown_name("kind of source", kind, KINDS)
        if "sounds" in self.source_kinds and self.sounds is None:
            raise InputError("The kind `sounds` needs a folder of them. Give one with --sounds.")
        for folder in ("speech", "sounds"):
            if getattr(self, folder) is not None and folder not in self.source_kinds:
                raise InputError(f"--{folder} would go unused. Add `{folder}` to --kinds, or leave it out.")
        for name in _SIMULATED_ONLY if self.responses is not None else ():
            if getattr(self, name) != getattr(Settings, name):
                raise InputError(f"Measured responses fix the room and the places. Leave out {_flag(name)}.")
        if self.bank and self.moving:
            raise InputError("The sources of a bank stay still. Leave out --bank or --moving.")

    @property
    def source_kinds(self) -> list[str]:
        return (
            ["speech"] + ["sounds"] * (self.sounds is not None) if self.kinds is None else _names(self.kinds)
        )

    @property
    def noises(self) -> list[str]:
        return _names(self.noise)


def ends(span: Range) -> tuple[float, float]:
    """The low and high end of a range."""
    values = np.ravel(span).tolist()
    return values[0], values[-1]


def draw(rng: np.random.Generator, span: Range) -> float:
    """A value from a range, to 3 decimals, so that labels.csv holds it exactly."""
    low, high = ends(span)
    share = rng.random()
    return float(low if low == high else min(max(round(low + share * (high - low), 3), low), high))


_LIMITS = {
    "sources": (0, MAX_SOURCES),
    "seconds": (0, math.inf),
    "t60": (0, math.inf),
    "snr": (-math.inf, math.inf),
    "distance": (0.01, 200),
    "azimuth": (-360, 720),
    "elevation": (-90, 90),
    "azimuth_step": (0.001, 180),
    "separation": (0, 180),
    "moving": (0, 1),
    "pauses": (0, 1),
    "level_spread": (0, 40),
    "gain_error": (0, 20),
    "position_error": (0, 0.1),
    "early_s": (0, 20),
    "bank": (1, 1_000_000),
    "sample_rate": (1, math.inf),
    "sound_speed": (100, 10_000),
    "seed": (0, math.inf),
}
_RANGES = {"sources", "t60", "snr", "distance", "azimuth", "elevation"}
_WHOLE = {"sources", "bank", "sample_rate", "seed"}
_SIMULATED_ONLY = [
    "t60", "room", "distance", "azimuth", "elevation", "azimuth_step", "moving", "position_error", "early_s",
    "bank",
]  # fmt: skip


def _check_within(name: str, value: object, least: float, most: float) -> None:
    is_pair = name in _RANGES and isinstance(value, tuple | list) and len(value) == 2
    values: list = list(value) if is_pair else [value]  # type: ignore[call-overload]
    kind, words = (Integral, "a whole number") if name in _WHOLE else (Real, "a number")
    if not all(isinstance(number, kind) and least <= float(number) <= most for number in values):
        bounds = (
            f" from {least:g} to {most:g}" if most < math.inf else f" from {least:g} up" * (least > -math.inf)
        )
        raise InputError(
            f"{_flag(name)} takes {words}{bounds}{', or two' * (name in _RANGES)}; got {value!r}."
        )
    if values[0] > values[-1]:
        raise InputError(
            f"{_flag(name)} runs from {values[0]:g} down to {values[1]:g}. Put the lower end first."
        )


def _flag(name: str) -> str:
    return "--" + {"early_s": "early", "sample_rate": "rate"}.get(name, name).replace("_", "-")


def _names(names: str | Sequence[str]) -> list[str]:
    return (names if isinstance(names, str) else " ".join(names)).lower().replace(",", " ").split()
