"""One pass over a recording, which gathers each channel's faults and the lags between channels."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from soundbearing.aliases import Floats
from soundbearing.audio.reading import Recording
from soundbearing.diagnostics.delays import PairLags, microphone_pairs, pair_lags
from soundbearing.diagnostics.findings import Fault, Kind, named
from soundbearing.diagnostics.health import Examination, Symptom, examine_kinship, examine_levels
from soundbearing.geometry.array import MicArray
from soundbearing.geometry.directions import distances

WINDOW_S = 1.0
MIN_WINDOW_S = 0.1
MIN_SHARE = 0.2  # of the windows that could show a fault, which must show it


@dataclass(frozen=True)
class Survey:
    """What one recording shows."""

    channels: list[int]  # of the microphones
    faults: list[Fault]
    judged: set[Kind]
    lags: PairLags
    energy: Floats  # (mics,), mean square times seconds
    duration_s: float
    noiseless: bool

    def mics_with(self, *kinds: Kind) -> set[int]:
        return {
            self.channels.index(channel)
            for fault in self.faults
            if fault.kind in kinds
            for channel in fault.channels
        }


def survey(recording: Recording, array: MicArray, sound_speed: float, windows: int) -> Survey:
    """Test every window's levels, and compare the channels in about `windows` of them.

    Those are the loudest of equal stretches, so a few claps in a long recording are not missed.
    """
    channels = array.channels_in(recording.channels, recording.name)
    rate, crossing_s, pairs = (
        recording.sample_rate,
        array.aperture / sound_speed,
        microphone_pairs(len(array)),
    )
    gaps_s = distances(array.positions, array.positions) / sound_speed
    size = round(max(WINDOW_S, 25 * crossing_s) * rate)
    stride = max(1, round(recording.frames / size / windows))
    tally, lags, energy, duration_s = _Tally(), [], np.zeros(len(array)), 0.0
    loudest = None
    for index, (signals, is_last) in enumerate(_windows(recording, channels, size)):
        power = np.einsum("ms,ms->m", signals, signals).astype(float) / signals.shape[1]
        seconds = signals.shape[1] / rate
        if seconds >= MIN_WINDOW_S:
            tally.add(examine_levels(signals, power), duration_s)
            if loudest is None or np.median(power) > np.median(loudest[1]):
                loudest = signals, power, duration_s
        energy += power * seconds
        duration_s += seconds
        if loudest and (is_last or (index + 1) % stride == 0):
            signals, power, start_s = loudest
            signals = signals / np.sqrt(power + 1e-60).clip(1e-30).astype(np.float32)[:, None]
            tally.add(examine_kinship(signals, power, rate, pairs, gaps_s), start_s, stride)
            found = pair_lags(signals, rate, pairs, crossing_s, start_s)
            lags.append(found._replace(power=found.power * np.median(power)))
            loudest = None
    faults = [replace(fault, files=(recording.name,)) for fault in tally.faults(channels)]
    joined = PairLags.joined(lags, len(pairs))
    return Survey(channels, faults, set(tally.judged), joined, energy, duration_s, tally.noiseless)


def _windows(recording: Recording, channels: list[int], size: int) -> Iterator[tuple[Floats, bool]]:
    """(mics, samples) signals without DC offset, and whether each is the last. A short end joins the last."""

    def centred(block: Floats) -> Floats:
        signals = block.T[channels]
        signals = np.ascontiguousarray(signals - signals[:, :1])  # makes a stuck channel exactly zero
        return signals - signals.mean(axis=1, keepdims=True)

    held = None
    for block in recording.blocks(size):
        if held is not None and 2 * len(block) < size:
            block = np.concatenate([held, block])
        elif held is not None:
            yield centred(held), False
        held = block
    if held is not None:
        yield centred(held), True


class _Tally:
    """Counts symptoms over windows: one odd window is chance, and a steady share of them is a fault."""

    def __init__(self) -> None:
        self.judged: Counter[Kind] = Counter()
        self.noiseless = False
        self._windows: Counter[tuple[Kind, tuple[int, ...]]] = Counter()  # that each symptom stands for
        self._seen: dict[tuple[Kind, tuple[int, ...]], list[tuple[float, float]]] = defaultdict(list)

    def add(self, examination: Examination, start_s: float, stands_for: int = 1) -> None:
        self.judged.update(dict.fromkeys(examination.judged, stands_for))
        self.noiseless |= examination.noiseless
        for kind, mics, value in examination.symptoms:
            self._windows[kind, mics] += stands_for
            self._seen[kind, mics].append((start_s, value))

    def faults(self, channels: list[int]) -> Iterator[Fault]:
        for (kind, mics), seen in sorted(self._seen.items()):
            share = self._windows[kind, mics] / max(self.judged[kind], 1)
            certain = kind in ("dead", "clipping")  # these are counted in every window, and are never chance
            if share >= 0.5 + 0.01 * (not certain) or (len(seen) >= 2 and (certain or share >= MIN_SHARE)):
                starts, values = np.array(seen).T
                since = f" (first at {math.floor(starts.min())} s)" if share < 0.9 else ""
                yield _described(Symptom(kind, mics, float(np.median(values))), channels, since)


def _described(symptom: Symptom, channels: list[int], since: str) -> Fault:
    kind, mics, value = symptom
    numbers = tuple(channels[mic] for mic in mics)
    if kind == "late":
        return late_fault(numbers[0], value, since)
    what, advice = {
        "dead": (
            "is dead: it is silent while others hear sound",
            "Check its wiring, the firmware and --channels.",
        ),
        "noise": (
            "is not a working microphone: it shares no sound with the others",
            "It carries only noise, or something else, such as playback. Check its wiring and --channels.",
        ),
        "clipping": (f"is clipping: {value:.1%} of its samples are at the limit", "Lower the gain."),
        "duplicated": (
            "are duplicated: they carry the same signal",
            "Record raw microphones, not a mix or a copy.",
        ),
        "inverted": (
            "is inverted: its polarity is opposite to the others'",
            "Swap its signal wires, or negate it.",
        ),
    }[kind]
    return Fault(kind, numbers, f"{named(numbers).capitalize()} {what}{since}. {advice}")


def late_fault(channel: int, delay_s: float, since: str = "") -> Fault:
    return Fault(
        "late",
        (channel,),
        f"Channel {channel} is {abs(delay_s) * 1000:.2f} ms {'late' if delay_s > 0 else 'early'}{since}, "
        "which the array's stated size cannot explain. "
        "Record all microphones on one clock, and leave out processed channels.",
        delay_s=delay_s,
    )
