"""Do these recordings fit this array?"""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from soundbearing.aliases import PathLike
from soundbearing.audio.folders import audio_files, microphone_files
from soundbearing.audio.reading import Audio, open_audio
from soundbearing.diagnostics.delays import Arrivals, PairLags, microphone_pairs
from soundbearing.diagnostics.findings import CheckReport, Fault, Kind
from soundbearing.diagnostics.survey import Survey, survey
from soundbearing.diagnostics.verdict import RECORD_ADVICE, Verdict, judge_geometry
from soundbearing.errors import InputError
from soundbearing.geometry.array import MicArray
from soundbearing.geometry.directions import SOUND_SPEED
from soundbearing.settings import checked_sound_speed

WINDOWS_IN_ALL, MIN_WINDOWS_EACH = 60, 8  # seconds whose channels are compared
UNUSABLE: tuple[Kind, ...] = ("dead", "noise", "duplicated", "inverted")
CHANNEL_KINDS: dict[Kind, str] = {
    "dead": "dead",
    "clipping": "clipping",
    "duplicated": "duplicated",
    "noise": "only noise",
    "inverted": "inverted",
    "late": "late",
}
FRAME_UNKNOWN = (
    "Whether the whole array is turned or mirrored: audio alone cannot show it. "
    "`calibrate` does, from a few sounds at known directions."
)


def check(
    audio: Audio | Sequence[Audio],
    array: PathLike | MicArray,
    sample_rate: float | None = None,
    *,
    mono_files: bool = False,
    channels: Sequence[int] | None = None,
    unit: str | None = None,
    sound_speed: float = SOUND_SPEED,
    advance: Callable[[float], object] | None = None,
) -> CheckReport:
    """Test each channel's health, and whether the delays between channels fit the array.

    Args:
        audio: a file, a folder or (samples, channels) numbers, or a list of such recordings of one array.
        mono_files: the listed files are one recording, with one file per microphone.
        advance: called with 1 after each recording, for a progress bar.
    """
    array = MicArray.load(array, channels=channels, unit=unit)
    sound_speed = checked_sound_speed(sound_speed)
    inputs = recordings_in(audio, mono_files)
    surveys, errors = [], []
    for source in inputs:
        try:
            windows = max(MIN_WINDOWS_EACH, WINDOWS_IN_ALL // len(inputs))
            surveys.append(survey(open_audio(source, sample_rate), array, sound_speed, windows))
        except InputError as error:
            errors.append((source, error))
        if advance:
            advance(1)
    if not surveys:
        raise errors[0][1]
    faults, verdict = diagnose(surveys, array, sound_speed)
    faults += [Fault("unreadable", (), str(error), (str(source),)) for source, error in errors]
    confirmed, unknown = _channel_summary(surveys, faults)
    duration_s = sum(part.duration_s for part in surveys)
    levels_db = 10 * np.log10(np.sum([part.energy for part in surveys], axis=0) / duration_s + 1e-20)
    return CheckReport(
        faults=tuple(faults + verdict.faults),
        confirmed=tuple(confirmed + verdict.confirmed),
        unknown=(*unknown, *verdict.unknown, FRAME_UNKNOWN),
        channels=tuple(surveys[0].channels),
        levels_db=tuple(levels_db.round(1).tolist()),
        recordings=len(inputs),
        duration_s=duration_s,
        array=array,
        evidence=verdict.evidence,
    )


def recordings_in(audio: Any, mono_files: bool) -> list[Any]:
    """One `open_audio` argument per recording, with folders replaced by their audio files."""
    found: list[Any] = []
    is_list = isinstance(audio, list | tuple) and not any(
        isinstance(part, list | float | int) for part in audio[:1]
    )
    files_in = microphone_files if mono_files else audio_files
    for part in audio if is_list else [audio]:
        found += files_in(part) if isinstance(part, str | os.PathLike) and Path(part).is_dir() else [part]
    if not found:
        raise InputError("There are no audio files to check. Give files, or a folder that holds some.")
    return [found] if mono_files else found


def diagnose(surveys: list[Survey], array: MicArray, sound_speed: float) -> tuple[list[Fault], Verdict]:
    """The channels' faults over all recordings, and the verdict on the geometry of the channels that work."""
    pairs = microphone_pairs(len(array))

    def geometry_without(*kinds: Kind) -> Verdict:
        faulty = [part.mics_with(*kinds) for part in surveys]
        mostly = {
            mic for mic in set().union(*faulty) if 2 * sum(mic in each for each in faulty) >= len(faulty)
        }
        mics = np.array([mic for mic in range(len(array)) if mic not in mostly])
        if len(mics) < 2:
            return Verdict(unknown=["Whether the delays fit the geometry: fewer than two channels work."])
        lags = PairLags.joined(
            [part.lags for part, bad in zip(surveys, faulty, strict=True) if bad <= mostly], len(pairs)
        )
        paths = -sound_speed * Arrivals.of(lags, pairs, mics, array.aperture / sound_speed).delays_s
        return judge_geometry(array, mics, surveys[0].channels, paths, sound_speed)

    faults = merged_faults(surveys)
    kinds = {fault.kind for fault in faults}
    if kinds == {"duplicated"} and all(part.noiseless for part in surveys if part.faults) and len(array) > 3:
        verdict = geometry_without()  # in a simulation, microphones equally far from the source are alike
        if verdict.confirmed and all(len(fault.channels) < len(array) for fault in faults):
            return [], verdict
    if "late" in kinds and (verdict := geometry_without(*UNUSABLE)).surely_scale:
        return [fault for fault in faults if fault.kind != "late"], verdict
    return faults, geometry_without(*UNUSABLE, "late")


def merged_faults(surveys: list[Survey]) -> list[Fault]:
    """One fault for each kind and channel, which lists the recordings that show it."""
    alike: dict[tuple[Kind, tuple[int, ...]], list[Fault]] = {}
    for fault in (fault for part in surveys for fault in part.faults):
        alike.setdefault((fault.kind, fault.channels), []).append(fault)
    return [replace(same[0], files=tuple(fault.files[0] for fault in same)) for same in alike.values()]


def _channel_summary(surveys: list[Survey], faults: list[Fault]) -> tuple[list[str], list[str]]:
    """Sentences on the kinds of channel fault that are ruled out, and on those that could not show."""
    judged = {kind for part in surveys for kind in part.judged}
    absent = [kind for kind in CHANNEL_KINDS if all(fault.kind != kind for fault in faults)]
    ruled_out = [CHANNEL_KINDS[kind] for kind in absent if kind in judged]
    open_kinds = [CHANNEL_KINDS[kind] for kind in absent if kind not in judged]
    cause = "the channels share too little sound" if judged else "the audio is silent or too short"
    return (
        [f"No channel is {_any_of(ruled_out)}."] if ruled_out else [],
        [f"Whether a channel is {_any_of(open_kinds)}: {cause}. {RECORD_ADVICE}"] if open_kinds else [],
    )


def _any_of(words: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
