"""What `check` reports."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from soundbearing.aliases import Floats
from soundbearing.geometry.array import MicArray

Kind = Literal[
    "dead", "noise", "clipping", "duplicated", "inverted", "late", "order", "scale", "geometry", "unreadable"
]


@dataclass(frozen=True)
class Fault:
    """One thing that is wrong.

    Attributes:
        channels: those at fault, as the audio numbers them; empty if the array as a whole is.
        files: the recordings that show it; empty if it is judged from all of them together.
        order: for "order", the `channels` to give the array instead.
        scale: for "scale", the factor by which to multiply the coordinates.
        delay_s: for "late"; negative is early.
    """

    kind: Kind
    channels: tuple[int, ...]
    message: str
    files: tuple[str, ...] = ()
    order: tuple[int, ...] | None = None
    scale: float | None = None
    delay_s: float | None = None


@dataclass(frozen=True)
class Evidence:
    """(segments, mics) path differences in metres: as heard, and those of the nearest plane wave."""

    heard: Floats
    expected: Floats
    channels: list[int]


@dataclass(frozen=True)
class CheckReport:
    """Whether recordings fit an array. `str` gives it in words.

    Attributes:
        confirmed: what the audio shows to be right, in sentences.
        unknown: what it cannot tell, in sentences.
        channels, levels_db: of each microphone; the level is dB full scale, without DC offset.
    """

    faults: tuple[Fault, ...]
    confirmed: tuple[str, ...]
    unknown: tuple[str, ...]
    channels: tuple[int, ...]
    levels_db: tuple[float, ...]
    recordings: int
    duration_s: float
    array: MicArray = field(repr=False, compare=False)
    evidence: Evidence | None = field(default=None, repr=False, compare=False)

    @property
    def ok(self) -> bool:
        """No fault was found. See `unknown` for what that leaves open."""
        return not self.faults

    def to_dict(self) -> dict[str, Any]:
        plain = ("confirmed", "unknown", "channels", "levels_db", "recordings", "duration_s")
        return {"ok": self.ok, "faults": [asdict(fault) for fault in self.faults]} | {
            name: getattr(self, name) for name in plain
        }

    def __str__(self) -> str:
        levels = ", ".join(
            f"{channel}: {level:.0f}" for channel, level in zip(self.channels, self.levels_db, strict=True)
        )
        lines = [
            f"Checked {self.recordings} recording{'s' * (self.recordings != 1)}, {self.duration_s:.1f} s.",
            f"Level by channel, dB full scale: {levels}",
        ]
        sections = {
            "Faults": [fault.message + self._where(fault) for fault in self.faults],
            "Confirmed": self.confirmed,
            "Cannot tell": self.unknown,
        }
        for title, sentences in sections.items():
            if sentences:
                lines += ["", f"{title}:", *(f"- {sentence}" for sentence in sentences)]
        count = len(self.faults)
        return "\n".join([*lines, "", f"{count or 'No'} fault{'s' * (count > 1)} found."])

    def _where(self, fault: Fault) -> str:
        if self.recordings == 1 or not fault.files or fault.kind == "unreadable":
            return ""
        return f" (In {len(fault.files)} of {self.recordings} recordings, first {fault.files[0]}.)"


def named(channels: tuple[int, ...] | list[int]) -> str:
    """Such as "channel 2" or "channels 0, 1 and 3"."""
    *others, last = channels
    return f"channels {', '.join(map(str, others))} and {last}" if others else f"channel {last}"
