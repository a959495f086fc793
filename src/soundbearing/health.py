"""Notices dead and noise-only microphones as the audio arrives."""

import math

import numpy as np

from soundbearing.aliases import Complexes, Floats
from soundbearing.audio.framer import Ticks
from soundbearing.audio.stft import Framing
from soundbearing.geometry.directions import diffuse_coherence, distances

WINDOW_S = 0.5  # between verdicts, unless that is under WINDOW_FRAMES frame lengths
WINDOW_FRAMES = 15
MAX_BINS = 48
AUDIBLE = 1e-8  # power under which an integer recording may round a working channel to a constant
FAINT = 1e-4  # of the typical microphone's power
NEVER_HEARD = 1e-5  # of the loudest microphone's power, for one that has not worked yet
CHANCE_SIGMAS = 4.5  # coherence within this many standard deviations of chance is none
CONTRAST = 4  # other pairs must be this many times further from chance
COMPARABLE = (
    0.7  # a pair shows what to expect of a microphone if it is this share of its nearest gap, or more
)

DEAD, NOISE = "is dead", "holds only noise"


class Monitor:
    """Judges the microphones after each fixed window, so that verdicts do not depend on block size.

    A microphone is dead if it is constant or far fainter than the rest, and shares no sound with them. It
    holds only noise if it shares no sound with any other while pairs as widely spaced do. In silence or hiss
    nothing can be told, and the last verdict stands. A microphone that recovers is used again.

    Attributes:
        faults: DEAD or NOISE, by microphone.
        judged_s: when the last judged window began.
        has_worked: whether two microphones have yet worked together.
    """

    def __init__(self, positions: Floats, sound_speed: float, tick_s: float, framing: Framing) -> None:
        self.faults: dict[int, str] = {}
        self.judged_s = 0.0
        self.has_worked = False
        self._positions, self._sound_speed, self._tick_s = positions, sound_speed, tick_s
        self._gaps = distances(positions, positions)
        self._nearest = np.partition(self._gaps, 1, axis=1)[:, 1]
        self._heard = np.zeros(len(positions), bool)
        self.restart(framing)

    def restart(self, framing: Framing) -> None:
        """Begins a new window, of spectra with this framing."""
        self._frame_s = framing.frame_s
        self._window_ticks = round(max(WINDOW_S, WINDOW_FRAMES * framing.frame_s) / self._tick_s)
        # The lower part of the band, where most sounds are; neighbouring bins are not independent.
        end = math.ceil(len(framing.frequencies) * 2 / 3)
        self._bins = slice(0, end, max(2, math.ceil(end / MAX_BINS)))
        frequencies = framing.frequencies[self._bins]
        coherence = diffuse_coherence(self._positions, frequencies, sound_speed=self._sound_speed)
        self._diffuse = np.mean(coherence**2, axis=0)
        self._spectra: list[Complexes] = []
        self._powers: list[Floats] = []

    def watch(self, ticks: Ticks) -> int:
        """Takes ticks up to the first change of `faults`, or all of them. Returns how many it took."""
        spectra = ticks.spectra[..., self._bins]
        for row, powers in enumerate(ticks.powers):
            if not self._powers:
                self._started_s = (ticks.first + row) * self._tick_s
            self._spectra.append(spectra[row])
            self._powers.append(powers)
            if len(self._powers) == self._window_ticks and self._judge():
                return row + 1
        return len(spectra)

    def finish(self) -> None:
        """Judges audio that ended before any window showed it to work."""
        if len(self._powers) > 1 and not self.has_worked:
            self._judge()

    def _judge(self) -> bool:
        spectra, powers = np.concatenate(self._spectra), np.add.reduce(self._powers) / len(self._powers)
        independent_frames = 2 * len(self._powers) * self._tick_s / self._frame_s
        self._spectra, self._powers = [], []
        self.judged_s = self._started_s
        if not (loudest := powers.max()):
            return False
        shared, margin = _shared_sound(spectra, independent_frames)
        best = shared.max(axis=1)
        self._heard |= powers > NEVER_HEARD * loudest
        faults = {mic: fault for mic, fault in self.faults.items() if best[mic] < 2 * margin}
        for mic in np.flatnonzero(best < margin).tolist():
            faint = powers[mic] <= FAINT * np.sort(powers)[len(powers) // 2] or not self._heard[mic]
            if faint and loudest > AUDIBLE:
                faults[mic] = DEAD
            elif self._expected(shared, mic) > CONTRAST * margin:
                faults[mic] = NOISE if powers[mic] else DEAD
            elif faults.get(mic) == DEAD and powers[mic] > 0.1 * loudest > AUDIBLE:
                del faults[mic]
        self.has_worked |= sum(mic not in faults for mic in np.flatnonzero(powers).tolist()) >= 2
        changed = faults.keys() != self.faults.keys()
        self.faults = faults
        return changed

    def _expected(self, shared: Floats, mic: int) -> float:
        """How much this microphone should share. A much closer pair vouches only for its direct sound."""
        comparable = self._gaps >= COMPARABLE * self._nearest[mic]
        return float(np.where(comparable, shared, (shared - self._diffuse) / 2).max())


def _shared_sound(spectra: Complexes, independent_frames: float) -> tuple[Floats, float]:
    """(mics, mics) squared coherence above chance, of (frames, mics, bins) phases; and its margin."""
    spectra = np.ascontiguousarray(spectra.transpose(2, 1, 0))
    phases = spectra * (1 / (np.abs(spectra) + np.float32(1e-30)))
    products = phases @ phases.conj().transpose(0, 2, 1)
    counts = products.diagonal(axis1=1, axis2=2).real  # frames that are not silent: (bins, mics)
    frames, bins = float(counts.max()), np.count_nonzero(counts.any(axis=1))
    if frames < 1:
        return np.zeros(products.shape[1:]), math.inf
    chance = 1 / (frames * min(1, 0.94 * independent_frames / spectra.shape[2]))
    shared = np.sum(products.real**2 + products.imag**2, axis=0) / (bins * frames**2) - chance
    np.fill_diagonal(shared, 0)
    return shared, CHANCE_SIGMAS * chance / math.sqrt(bins)
