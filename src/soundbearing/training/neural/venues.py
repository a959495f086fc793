"""Venues: an imperfect array in a random room, with a few places to play sounds from and a background."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import fft
from scipy.spatial.transform import Rotation

from soundbearing.aliases import Complexes, Floats
from soundbearing.geometry.array import MicArray
from soundbearing.geometry.directions import SOUND_SPEED, normalized, unit_vectors
from soundbearing.simulation.noise import diffuse_noise, unit_power
from soundbearing.simulation.rooms import Room, free_field_responses, room_responses, shortest_t60
from soundbearing.training.neural.arrays import log_uniform
from soundbearing.training.neural.sources import RATE, Sounds, random_curve

PLACES = 5
AIMED_SHARE = 0.4  # of venues that have a place about straight ahead
ECHO_FREE_SHARE = 0.2
TAPS = 9216
EARLY_TAPS = 800  # after these, a response is its tail
NOISE_LENGTH = 36_864
WALL_MARGIN = 0.15  # metres
LEAST_SEPARATION = 0.3  # between places, as the array hears them; about radians


@dataclass(frozen=True)
class Venue:
    """Attributes:
    mics: (mics, 3), where they really are in the room. turn: (3, 3), from the array's frame to the room's.
    places: (places, 3), in the room.
    responses: (places, mics, taps) float16, in which the direct sound has gain 1 and comes first.
    noise: (mics, NOISE_LENGTH) float16 of unit power, from no direction; it can be looped.
    """

    room: Room
    mics: Floats
    turn: Floats
    places: Floats
    responses: Floats
    noise: Floats

    @property
    def is_ideal(self) -> bool:
        """Free of echoes, as outdoors or in a first test."""
        return self.room.t60 == 0

    def directions(self, places: Floats) -> Floats:
        """(..., 3) unit vectors toward places in the room, in the array's frame."""
        return normalized(places - self.mics.mean(0)) @ self.turn

    def aligned(self, responses: Floats, place: Floats, taps: int) -> Floats:
        return _aligned(responses, self.mics, place, taps)


def random_venue(rng: Generator, array: MicArray, sounds: Sounds) -> Venue:
    room = _random_room(rng, array.aperture)
    turn = Rotation.from_euler("xyz", [*rng.normal(0, 2, 2), rng.uniform(0, 360)], degrees=True).as_matrix()
    if rng.random() < 0.12:  # on a wall, a ceiling or a robot
        turn = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    flawed = room.t60 > 0 or rng.random() < 0.4
    offsets = (_misplaced(rng, array) if flawed else array.centred) @ turn.T
    low = WALL_MARGIN - offsets.min(0)
    high = np.maximum(low, room.size - WALL_MARGIN - offsets.max(0))
    centre = low + (high - low) * rng.beta(2, 2, 3)
    centre[2] = np.clip(rng.uniform(0.6, 1.8) if rng.random() < 0.85 else centre[2], low[2], high[2])
    mics = centre + offsets
    places = _random_places(rng, room, array, centre, turn)

    exact = rng.random() < 0.4
    early_s = None if exact else rng.uniform(0.015, 0.08)
    order = int(rng.integers(14, 28)) if exact else None
    treble = rng.uniform(0.4, 1)
    mismatch = _mismatch(rng, len(mics), rng.uniform(0, 0.12) * (flawed and rng.random() < 0.7), 0.0)
    diffraction = rng.uniform(0, 0.45) * (flawed and rng.random() < 0.4)
    spectra, tails = [], []
    for place in places:
        seconds = min(max(room.t60, 0.05), TAPS / RATE)
        whole = room_responses(
            room, mics, place, seconds=seconds, early_s=early_s, rng=rng, treble_ratio=treble, max_order=order
        )
        whole, direct = (_aligned(r, mics, place, TAPS) for r in (whole, free_field_responses(mics, place)))
        # A source that faces the array, or away, changes the echoes' share, and most so in the treble
        echo_gain = random_curve(rng, TAPS // 2 + 1, 1.5, rng.normal(-2, 4))
        echo_gain *= 10 ** (rng.normal(-1, 2.5) / 20)
        spectrum = fft.rfft(direct) + fft.rfft(whole - direct) * echo_gain
        spectra.append(spectrum * mismatch * _mismatch(rng, len(mics), 0.0, diffraction))
        tails.append(whole[:, EARLY_TAPS + int(array.aperture / SOUND_SPEED * RATE) :])
    responses = fft.irfft(np.array(spectra), TAPS)
    noise = _background(rng, mics, tails if room.t60 > 0.2 else [], sounds)
    return Venue(room, mics, turn, places, responses.astype(np.float16), noise.astype(np.float16))


def _aligned(responses: Floats, mics: Floats, place: Floats, taps: int) -> Floats:
    """(mics, taps) from (taps, mics) responses, less the time of flight and the fall with distance."""
    gaps = np.linalg.norm(mics - place, axis=1)
    kept = responses[int(gaps.min() / SOUND_SPEED * RATE) :][:taps].T * np.float32(gaps.mean())
    return np.pad(kept, [(0, 0), (0, taps - kept.shape[1])])


def _random_room(rng: Generator, aperture: float) -> Room:
    sides = [log_uniform(rng, 3, 12), log_uniform(rng, 3, 12), log_uniform(rng, 2.4, 4.5)]
    size = np.array(sides) + aperture * np.array([2.5, 2.5, 1])
    if rng.random() < ECHO_FREE_SHARE:
        return Room(size, t60=0)
    t60 = log_uniform(rng, 0.3, 1.3) if rng.random() < 0.8 else log_uniform(rng, 0.12, 1.8)
    even = Room(size, t60=max(t60, 1.05 * shortest_t60(size)))
    if rng.random() < 0.35:
        return even
    return Room(size, absorption=(even.absorption.ravel() * np.exp(rng.normal(0, 0.55, 6))).clip(0.02, 0.95))


def _misplaced(rng: Generator, array: MicArray) -> Floats:
    """Where the microphones really are. The scale also stands for another sound speed, or a rigid body."""
    scale = np.exp(rng.normal(0, 0.015))
    if rng.random() < 0.12:
        scale = rng.uniform(0.92, 1.3 if array.view.shape == "solid" else 1.12)
    error = rng.uniform(0, 1) ** 2 * min(0.001 + 0.01 * array.aperture, 0.02 * array.aperture)
    offsets = scale * array.centred + rng.normal(0, error, (len(array), 3))
    return offsets - offsets.mean(0)


def _random_places(rng: Generator, room: Room, array: MicArray, centre: Floats, turn: Floats) -> Floats:
    """Up to PLACES places, mostly at one elevation, that it can tell apart."""
    count = 400
    usual_deg = rng.uniform(10, 28) if rng.random() < 0.6 else 2  # an array on a table looks up at talkers
    steep = rng.random(count) < rng.choice(
        [0.1, 0.5, 1.0], p=[0.35, 0.35, 0.3] if room.t60 else [0.1, 0.2, 0.7]
    )
    elevations = np.where(
        steep, np.degrees(np.arcsin(rng.uniform(-0.85, 1, count))), rng.normal(usual_deg, 7, count)
    )
    azimuths = rng.uniform(0, 360) + rng.uniform(0, rng.choice([360, 360, 150]), count)
    directions = unit_vectors(azimuths, elevations)
    if rng.random() < AIMED_SHARE:
        directions[:8] = normalized(turn @ array.view.facing + rng.normal(0, rng.uniform(0, 0.2), (8, 3)))
    nearest = max(0.4, 1.5 * array.aperture)
    lengths = nearest + (rng.uniform(0.7, 3) * np.exp(rng.normal(0, 0.35, count))) - 0.3
    to_walls = np.where(directions > 0, room.size - WALL_MARGIN - centre, centre - WALL_MARGIN)
    lengths = np.minimum(lengths, (to_walls / np.maximum(np.abs(directions), 1e-9)).min(1) * 0.9)
    points = array.view.points(directions @ turn)
    chosen: list[int] = []
    for index in np.flatnonzero(lengths >= min(nearest, lengths.max())):
        if np.linalg.norm(points[chosen] - points[index], axis=1).min(initial=9) > LEAST_SEPARATION:
            chosen.append(int(index))
            if len(chosen) == PLACES:
                break
    return centre + directions[chosen] * lengths[chosen, None]


def _mismatch(rng: Generator, mics: int, level: float, rising: float) -> Complexes:
    """(mics, bins) smooth errors of phase in radians, and of gain: `level` throughout, `rising` by 8 kHz."""
    knots = np.linspace(0, 1, 6)
    shares = np.maximum(0, 1 - np.abs(np.linspace(0, 1, TAPS // 2 + 1) - knots[:, None]) * 5).astype(
        np.float32
    )
    gains, phases = (rng.normal(size=(2, mics, 6)) * (level + rising * knots**0.7)).astype(
        np.float32
    ) @ shares
    # A real filter has no phase at either end of its band
    phases *= np.minimum(
        1, 100 * np.minimum(np.linspace(0, 1, shares.shape[1]), np.linspace(1, 0, shares.shape[1]))
    )
    return np.exp(gains) * (np.cos(phases) + 1j * np.sin(phases))


def _background(rng: Generator, mics: Floats, tails: list[Floats], sounds: Sounds) -> Floats:
    """Ideally diffuse noise, or sounds that arrive by the room's late echoes alone, which favour its axes."""
    bins = NOISE_LENGTH // 2 + 1
    if not tails or rng.random() < 0.35:
        spectra = fft.rfft(diffuse_noise(mics, NOISE_LENGTH, rng).T)
    else:
        varying, spectra = rng.random() < 0.35, np.zeros((len(mics), bins), np.complex64)
        for index in rng.integers(len(tails), size=rng.integers(2, 6)):
            dry = (
                sounds.draw(rng, NOISE_LENGTH)[0]
                if varying
                else rng.standard_normal(NOISE_LENGTH, np.float32)
            )
            spectra += fft.rfft(unit_power(tails[index]), NOISE_LENGTH) * fft.rfft(dry)
    colour = random_curve(rng, bins, 3, rng.uniform(-30, 3) * (rng.random() < 0.85))
    return unit_power(fft.irfft(spectra * colour, NOISE_LENGTH))
