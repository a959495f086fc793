"""Separating a recording a few seconds at a time, following each source as it moves."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from soundbearing.aliases import Floats, Ints
from soundbearing.audio.reading import Recording
from soundbearing.estimators.base import spread_subset
from soundbearing.extraction.beams import beam_filters
from soundbearing.geometry.array import MicArray
from soundbearing.geometry.directions import normalized, unit_vectors
from soundbearing.results import Detection, Source, Step

HOP_S, MAX_HOP = 0.064, 4096  # frames are two hops: long enough to hold a room's early reflections
SEGMENT_S, MAX_SEGMENT = 5.0, 1 << 18  # one set of beams serves at most this long
MAX_MICS = 8  # the cost grows with the square; a larger array lends its best-spread ones
MAX_BEAMS = 6  # in one segment
LEVEL_SPREAD = 100.0  # a microphone this many times off the median power is taken for broken


class Separator:
    """Learns where each track is in each segment from `write(step)`, then yields the sources' audio."""

    def __init__(self, recording: Recording, array: MicArray, sound_speed: float) -> None:
        self._recording, self._array, self._sound_speed = recording, array, sound_speed
        self._hop = min(MAX_HOP, 16 * math.ceil(HOP_S * recording.sample_rate / 16))
        count = math.ceil(recording.frames / min(MAX_SEGMENT, SEGMENT_S * recording.sample_rate))
        self._segment = self._hop * math.ceil(recording.frames / count / self._hop)
        self._window = np.sin(np.pi * np.arange(2 * self._hop) / (2 * self._hop)).astype(np.float32)
        # Summed directions, by segment and track
        self._pulls: dict[int, dict[int, Floats]] = defaultdict(dict)

    def write(self, step: Step) -> None:
        for found in step.detections:
            pulls = self._pulls[int(found.time_s * self._recording.sample_rate / self._segment)]
            pulls[found.track] = pulls.get(found.track, 0) + found.confidence * _direction(found)

    def blocks(self, sources: Sequence[Source], faulty: Sequence[int]) -> Iterator[Floats]:
        """(samples, sources) float32 blocks, in step with the recording and as long as it in all.

        `faulty` lists the microphones that failed at any time.
        """
        recording, hop = self._recording, self._hop
        channels = self._array.channels_in(recording.channels, recording.name)
        directions = np.array([_direction(source) for source in sources])
        history = np.zeros((hop, len(channels)), np.float32)
        overlap = np.zeros((hop, len(sources)), np.float32)
        read = written = 0
        for index, block in enumerate(recording.blocks(self._segment)):
            read += len(block)
            last = read >= recording.frames or len(block) < self._segment
            padding = -len(block) % hop + hop * last
            samples = np.pad(np.concatenate([history, block[:, channels]]), [(0, padding), (0, 0)])
            history = samples[-hop:]

            chosen = self._aim(index, sources, directions)
            frames = self._beamed_frames(samples, self._usable_mics(samples, faulty), directions[chosen])
            output = np.zeros((len(samples), len(sources)), np.float32)
            output[:hop] = overlap
            output[:-hop, chosen] += frames[:, :hop].reshape(-1, len(chosen))
            output[hop:, chosen] += frames[:, hop:].reshape(-1, len(chosen))
            overlap = output[-hop:]
            ready = output[0 if index else hop : -hop][: read - written]
            written += len(ready)
            yield ready

    def _aim(self, segment: int, sources: Sequence[Source], directions: Floats) -> Ints:
        """The sources that get a beam, most active first. Moves `directions` to where they now are."""
        pulls = self._pulls.get(segment, {})
        owners = [set(source.tracks).intersection(pulls) for source in sources]
        totals = np.array([sum((pulls[track] for track in owned), np.zeros(3)) for owned in owners])
        activity = np.linalg.norm(totals, axis=1)
        directions[activity > 0] = normalized(totals[activity > 0])
        return np.argsort(-activity, kind="stable")[:MAX_BEAMS]

    def _beamed_frames(self, samples: Floats, mics: Ints, directions: Floats) -> Floats:
        """(frames, 2 hops, directions) windowed frames of output, from (samples, mics) audio."""
        frames = sliding_window_view(samples.T[mics], 2 * self._hop, axis=1)[:, :: self._hop]
        spectra = np.fft.rfft(frames * self._window, norm="forward").transpose(2, 0, 1).copy()
        frequencies = np.fft.rfftfreq(2 * self._hop, 1 / self._recording.sample_rate)
        filters = beam_filters(spectra, frequencies, self._array.centred[mics], directions, self._sound_speed)
        beamed = (filters @ spectra).transpose(2, 0, 1)
        return np.fft.irfft(beamed, axis=1, norm="forward") * self._window[:, None]

    def _usable_mics(self, samples: Floats, faulty: Sequence[int]) -> Ints:
        power = samples.var(axis=0, dtype=np.float64)
        trusted = np.delete(power, list(faulty)) if len(faulty) < len(power) else power  # most may be dead
        usual = np.sort(trusted)[len(trusted) // 2]
        usable = np.flatnonzero((power >= usual / LEVEL_SPREAD) & (power <= usual * LEVEL_SPREAD))
        return np.sort(usable[spread_subset(self._array.centred[usable], MAX_MICS)])


def _direction(found: Detection | Source) -> Floats:
    return unit_vectors(found.azimuth_deg or 0.0, found.elevation_deg or 0.0)
