"""The fit of delays to a geometry, in words."""

from dataclasses import dataclass, field

import numpy as np

from soundbearing.aliases import Floats, Ints
from soundbearing.diagnostics.findings import Evidence, Fault, named
from soundbearing.diagnostics.fit import Layout, Repair, fits, repairs, simultaneous, swaps
from soundbearing.diagnostics.survey import late_fault
from soundbearing.geometry.array import MicArray

MAX_SEGMENTS = 300
MAX_BODY_SCALE = 1.6  # a rigid sphere lengthens low-frequency delays by half
RECORD_ADVICE = "Record a few seconds of claps or speech, from several sides in turn, a metre or two away."
USUAL_SCALES = {2.0: "a radius taken for a diameter", 2.54: "inches taken for cm", 10.0: "cm taken for mm"}


@dataclass
class Verdict:
    faults: list[Fault] = field(default_factory=list)
    confirmed: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    evidence: Evidence | None = None
    surely_scale: bool = False  # a wrong size explains it all, where a late channel could not


def judge_geometry(
    array: MicArray, mics: Ints, channels: list[int], paths: Floats, sound_speed: float
) -> Verdict:
    """Judge (segments, len(mics)) paths, heard at those of the array's microphones that work."""
    layout = Layout(array.positions[mics])
    if layout.dimensions == 3:  # no sound does that, and it would pass for a wrong size
        paths = paths[~simultaneous(paths, layout.aperture)]
    paths = paths[np.linspace(0, len(paths) - 1, min(len(paths), MAX_SEGMENTS)).astype(int)]
    within = layout.from_within(paths)
    if len(paths) - within.sum() < max(2, len(paths) / 2):
        cause = (
            "the sounds are too near for so large an array"
            if within.any()
            else "too little sound comes clearly from one direction"
        )
        return Verdict(unknown=[f"Whether the delays fit the geometry: {cause}. {RECORD_ADVICE}"])
    paths = paths[~within]
    working = [channels[mic] for mic in mics]
    verdict = Verdict(evidence=Evidence(paths, layout.nearest_plane_wave(paths), working))
    directions = max(1, len(layout.groups(paths)))
    heard = f"{len(paths)} sounds from {directions} direction{'s' * (directions > 1)}"
    if fits(layout, paths):
        verdict.confirmed.append(f"The delays fit the geometry ({heard}).")
        verdict.unknown += _left_open(layout, paths, working)
        return verdict
    found = repairs(layout, paths)
    if not found:
        share = np.mean(layout.misfit(paths) > 1)
        message = (
            f"The delays do not fit the geometry in {share:.0%} of {heard}, and no channel order or scale "
            "makes them fit. Check the coordinates and --channels, or fit the positions with `calibrate`."
        )
        verdict.faults.append(Fault("geometry", (), message))
        return verdict
    best, *others = found
    only_scale = best.scale if best.order is None else None
    if only_scale and array.device and array.device.on_a_body and 1 < only_scale < MAX_BODY_SCALE:
        verdict.confirmed.append(
            f"The delays fit, lengthened {only_scale:.2f} times by the device's body ({heard})."
        )
        return verdict
    verdict.surely_scale = bool(only_scale) and (directions >= 3 or layout.spare >= 2)
    verdict.faults += _faults(best, mics, channels, layout.aperture, sound_speed)
    rivals = [other for other in others if other.cost < best.cost + 0.12 and not _same(layout, best, other)]
    if rivals:
        listed = "; or ".join(dict.fromkeys(_in_brief(rival, mics, channels) for rival in rivals[:3]))
        verdict.unknown.append(f"Whether the cause is instead {listed}: that fits too. {RECORD_ADVICE}")
    return verdict


def _left_open(layout: Layout, paths: Floats, channels: list[int]) -> list[str]:
    """The faults that would fit these sounds just as well."""
    unknown = []
    orders = swaps(len(channels))
    hidden = (
        [
            order
            for order in orders
            if np.mean(layout.misfit(paths[:40, order]) > 1) < 0.2 and fits(layout, paths[:, order])
        ]
        if len(orders) <= 120
        else []
    )
    if any(map(layout.is_symmetry, orders[:120])) and len(channels) <= 3:
        unknown.append(
            "Whether two channels are swapped: on this array that can be the same as a mirror image."
        )
    if unseen := [order for order in hidden if not layout.is_symmetry(order)]:
        pair = [channel for mic, channel in enumerate(channels) if unseen[0][mic] != mic]
        more = " (or some other pairs)" * (len(unseen) > 1)
        unknown.append(
            f"Whether {named(pair)}{more} are swapped: these sounds fit either way. {RECORD_ADVICE}"
        )
    if (reach := layout.group_reaches(paths).max(initial=0)) > 1.08:
        unknown.append(
            f"Whether the array is larger than stated: some delays are {reach - 1:.0%} too long, which "
            f"echoes can also cause. {RECORD_ADVICE}"
        )
    elif layout.dimensions < 3 and reach < 0.2:
        unknown.append(
            "Whether --unit is right: every sound reaches all microphones almost at once. Either it comes "
            f"from straight ahead or above, or the array is far smaller than stated. {RECORD_ADVICE}"
        )
    elif layout.dimensions < 3:
        unknown.append(
            "Whether the array is smaller than stated: short delays look like a source above or beside it. "
            "`calibrate` settles it."
        )
    return unknown


def _same(layout: Layout, first: Repair, second: Repair) -> bool:
    """Whether two new orders differ only by turning or mirroring the array."""
    if first.order is None or second.order is None:
        return False
    return layout.is_symmetry(np.argsort(first.order)[second.order])


def _new_order(order: Ints, mics: Ints, channels: list[int]) -> tuple[int, ...]:
    changed = np.array(channels)
    changed[mics] = changed[mics[order]]
    return tuple(changed.tolist())


def _in_brief(repair: Repair, mics: Ints, channels: list[int]) -> str:
    if repair.order is not None:
        return f"the order {','.join(map(str, _new_order(repair.order, mics, channels)))}"
    if repair.late:
        return f"a delay on channel {channels[mics[repair.late[0]]]}"
    return f"a size {repair.scale:.2f} times the stated one"


def _faults(
    repair: Repair, mics: Ints, channels: list[int], aperture: float, sound_speed: float
) -> list[Fault]:
    faults = []
    if repair.order is not None:
        order = _new_order(repair.order, mics, channels)
        moved = tuple(sorted(old for old, new in zip(channels, order, strict=True) if old != new))
        message = (
            f"The delays do not fit this channel order: {named(moved)} seem "
            f"{'swapped' if len(moved) == 2 else 'mixed up'}. They fit with "
            f"--channels {','.join(map(str, order))}, up to a turn or mirror image of the array."
        )
        faults.append(Fault("order", moved, message, order=order))
    if scale := repair.scale:
        usual = [
            cause for factor, cause in USUAL_SCALES.items() if abs(abs(np.log(scale)) - np.log(factor)) < 0.1
        ]
        hint = f" (for {usual[0]}, or the reverse)" if usual else ""
        message = (
            f"The delays are too {'long' if scale > 1 else 'short'} for the array. They fit at scale "
            f"{scale:.2f}: {aperture * scale * 100:.1f} cm across, not {aperture * 100:.1f}. "
            f"Check the coordinates{hint}, --unit, --sound-speed and the sample rate."
        )
        faults.append(Fault("scale", (), message, scale=round(scale, 3)))
    if repair.late:
        faults.append(late_fault(channels[mics[repair.late[0]]], repair.late[1] / sound_speed))
    return faults
