"""`soundbearing simulate`."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Option
from typer.core import TyperCommand

from soundbearing.cli import options
from soundbearing.cli.console import progress, say
from soundbearing.errors import InputError
from soundbearing.report.text import counted

_NUMBER = r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf)"
_SEVERAL_NUMBERS = {"--sources", "--t60", "--snr", "--distance", "--azimuth", "--elevation", "--room"}


class Command(TyperCommand):
    """Lets a flag take one number or several: `--t60 0.2 0.8` reaches Typer as `--t60 "0.2 0.8"`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        joined: list[str] = []
        for word in args:
            if len(joined) > 1 and joined[-2] in _SEVERAL_NUMBERS and re.fullmatch(_NUMBER, word):
                joined[-1] += f" {word}"
            else:
                joined.append(word)
        return super().parse_args(ctx, joined)


def _flag(name: str, metavar: str, text: str) -> Any:
    return Option(name, metavar=metavar, help=text, show_default=False)


def simulate(
    output: Annotated[Path, Option("--output", "-o", metavar="DATASET", help="A new or empty folder.")],
    array: Annotated[
        str | None, Option("--array", "-a", metavar="ARRAY", help="A preset, shorthand or array file.")
    ] = None,
    count: Annotated[int, Option("--count", "-n", metavar="N", help="How many scenes.")] = 100,
    speech: Annotated[Path | None, _flag("--speech", "DIR", "Speech audio. Else a synthetic voice.")] = None,
    sounds: Annotated[Path | None, _flag("--sounds", "DIR", "Audio of other sounds.")] = None,
    kinds: Annotated[
        str | None, _flag("--kinds", "LIST", "Of sources: speech,sounds,noise,claps,tone,sweeps.")
    ] = None,
    sources: Annotated[str | None, _flag("--sources", "RANGE", "Per scene, 0 to 8. [default: 1]")] = None,
    seconds: Annotated[float | None, _flag("--seconds", "S", "Length of a scene. [default: 4]")] = None,
    t60: Annotated[
        str | None, _flag("--t60", "RANGE", "Seconds; 0 for no echoes. [default: 0.2 0.8]")
    ] = None,
    snr: Annotated[str | None, _flag("--snr", "RANGE", "dB; inf for no noise. [default: 10 30]")] = None,
    noise: Annotated[
        str | None, _flag("--noise", "LIST", "white, pink, brown, diffuse. [default: white,pink,diffuse]")
    ] = None,
    room: Annotated[
        str | None, _flag("--room", "X Y Z", "Size in metres. Else random for each scene.")
    ] = None,
    responses: Annotated[
        Path | None, _flag("--responses", "DATASET", "Measured responses, in place of simulated rooms.")
    ] = None,
    distance: Annotated[str | None, _flag("--distance", "RANGE", "Metres. [default: 1 3]")] = None,
    azimuth: Annotated[str | None, _flag("--azimuth", "RANGE", "Else all that the array reports.")] = None,
    elevation: Annotated[str | None, _flag("--elevation", "RANGE", "Else its part of -30 to 45.")] = None,
    azimuth_step: Annotated[
        float | None, _flag("--azimuth-step", "DEGREES", "Put sources on multiples of this.")
    ] = None,
    separation: Annotated[
        float | None, _flag("--separation", "DEGREES", "Least angle between sources. [default: 20]")
    ] = None,
    moving: Annotated[float | None, _flag("--moving", "SHARE", "Of sources that move. [default: 0]")] = None,
    pauses: Annotated[
        float | None, _flag("--pauses", "SHARE", "Of sources that pause. [default: 0.3]")
    ] = None,
    level_spread: Annotated[
        float | None, _flag("--level-spread", "DB", "Sources are this much louder or softer. [default: 3]")
    ] = None,
    gain_error: Annotated[float | None, _flag("--gain-error", "DB", "Of each microphone, at most.")] = None,
    position_error: Annotated[
        float | None, _flag("--position-error", "METRES", "Of each microphone, at most, per axis.")
    ] = None,
    early_s: Annotated[
        float | None, _flag("--early", "S", "Faster: later echoes become a diffuse tail. Try 0.08.")
    ] = None,
    bank: Annotated[int | None, _flag("--bank", "N", "Faster: reuse this many rooms.")] = None,
    sample_rate: Annotated[int | None, _flag("--rate", "HZ", "Sample rate. [default: 16000]")] = None,
    seed: Annotated[int, Option("--seed", metavar="N", help="The same seed gives the same scenes.")] = 0,
    sound_speed: options.SoundSpeed = options.SOUND_SPEED,
    channels: options.Channels = None,
    unit: options.Unit = None,
    rotate: options.Rotate = 0.0,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
) -> None:
    """Write a labelled dataset of simulated rooms.

    A RANGE is one number, or two to draw between: --t60 0.5, --t60 0.2 0.8 or --t60 0.2:0.8.
    """
    from soundbearing.simulation.writing import simulate as write_dataset

    ranges = {"sources": sources, "t60": t60, "snr": snr}
    ranges |= {"distance": distance, "azimuth": azimuth, "elevation": elevation, "room": room}
    settings: dict[str, Any] = {
        "speech": speech,
        "sounds": sounds,
        "responses": responses,
        "kinds": kinds,
        "seconds": seconds,
        "noise": noise,
        "azimuth_step": azimuth_step,
        "separation": separation,
        "moving": moving,
        "pauses": pauses,
        "level_spread": level_spread,
        "gain_error": gain_error,
        "position_error": position_error,
        "early_s": early_s,
        "bank": bank,
        "sample_rate": sample_rate,
        "sound_speed": sound_speed,
        "seed": seed,
    }
    settings |= {name: _numbers(name, text) for name, text in ranges.items() if text is not None}
    given = {name: value for name, value in settings.items() if value is not None}
    mics = None if array is None else options.load_array(array, channels=channels, unit=unit, rotate=rotate)
    with progress("Simulating", count) as advance:
        write_dataset(mics, output, count, jobs=jobs, scheduler=scheduler, progress=advance, **given)
    say(f"Wrote {counted(count, 'scene')} to {output}.")


def _numbers(name: str, text: str) -> float | tuple[float, ...]:
    """The numbers in "0.5", "0.2 0.8", "0.2:0.8", "0.2-0.8", "0.2..0.8" or "7x7x3"."""
    parts = re.split(r"\s*(?::|x|\.\.|(?<=\d)-)\s*|\s+", text.strip().lower())
    if len(parts) == 1 and "," in text and ("." in text or name in ("sources", "room")):
        parts = text.split(",")  # here a comma cannot be a decimal mark
    if not all(re.fullmatch(_NUMBER, part) for part in parts):
        example = "7 7 3" if name == "room" else "1 3"
        raise InputError(
            f"Cannot read --{name} {text!r}. Give numbers with a decimal point and no unit, "
            f"such as --{name} {example}."
        )
    values = tuple(int(part) if re.fullmatch(r"[+-]?\d{1,9}", part) else float(part) for part in parts)
    return values[0] if len(values) == 1 else values
