"""Beamformers for one stretch of audio, from the directions of its sources.

A plane-wave beam does poorly in a room, where most of a source's sound arrives by reflection. So the
directions only start a mixture model (complex angular central Gaussians: Ito, Araki and Nakatani, 2016)
that shares each time-frequency point among the sources and the background. Each source's beam is then
a rank-one MVDR toward its share, with a Wiener gain: a linear filter, so it adds no musical noise.
"""

import numpy as np

from soundbearing.aliases import Complexes, Floats
from soundbearing.geometry.directions import arrival_delays, diffuse_coherence

ROUNDS = 4  # of expectation and maximization
REFINEMENTS = 3  # of each beam, by power iteration
MISMATCH = 0.01  # power of microphones' own noise and gain errors, beside diffuse power 1
PRIOR_FRAMES = 2.0  # the plane-wave model counts as this many frames of evidence
LOADING = 1e-5  # directions this far below the strongest in power are not amplified further
BACKGROUND_WEIGHT = 0.1  # in the gain. It is small because the background also claims part of a steady source
NULL_DEPTH = 0.1  # diffuse power that a starting beam expects beside plane waves of power 1


def beam_filters(
    spectra: Complexes, frequencies: Floats, positions: Floats, directions: Floats, sound_speed: float
) -> Complexes:
    """(bins, sources, mics) filters: `filters @ spectra` is each source as the first microphone hears it.

    Args:
        spectra: (bins, mics, frames).
        frequencies: (bins,), hertz.
        positions: (mics, 3), metres.
        directions: (sources, 3), unit vectors.
    """
    delays = arrival_delays(positions, directions, sound_speed=sound_speed)
    steering = np.exp(-2j * np.pi * frequencies[:, None, None] * delays)
    diffuse = diffuse_coherence(positions, frequencies, sound_speed=sound_speed)
    diffuse += MISMATCH * np.eye(len(positions))

    # Whitening leaves the model unchanged and makes it well enough conditioned for single precision.
    precise = spectra.astype(np.complex128)
    powers, axes = np.linalg.eigh(precise @ _adjoint(precise))
    scales = np.sqrt(np.maximum(powers, LOADING * powers[:, -1:] + 1e-30))[:, None]
    whiten, colour = _adjoint(axes / scales), axes * scales
    products = _packed_products((whiten @ precise).astype(np.complex64))
    waves = np.pad(steering @ whiten.swapaxes(1, 2), [(0, 0), (0, 1), (0, 0)])  # the background has none
    expected = waves[..., None] * waves[..., None, :].conj() + (whiten @ diffuse @ _adjoint(whiten))[:, None]
    covariances = _unpacked(_shares(products, expected) @ products.swapaxes(1, 2))

    # Each beam starts as a plane-wave beam with nulls on the other sources, and turns toward its own
    # share. For steady sounds, whose shares say nothing, it therefore stays where geometry put it.
    columns = steering.swapaxes(1, 2)
    starts = np.linalg.solve(columns @ steering.conj() + NULL_DEPTH * diffuse, columns)
    beams = (_adjoint(colour) @ starts).swapaxes(1, 2)[..., None]
    own = covariances[:, :-1]
    for _ in range(REFINEMENTS):
        beams = own @ beams
        beams /= np.linalg.norm(beams, axis=2, keepdims=True) + 1e-150
    rivals = own.sum(axis=1, keepdims=True) + BACKGROUND_WEIGHT * covariances[:, -1:]
    gains = (_adjoint(beams) @ own @ beams).real / ((_adjoint(beams) @ rivals @ beams).real + 1e-30)
    at_first_mic = colour[:, None, :1] @ beams
    return ((gains * at_first_mic * _adjoint(beams))[:, :, 0] @ whiten).astype(np.complex64)


def _shares(products: Floats, expected: Complexes) -> Floats:
    """(bins, classes, frames): the chance that each class dominates each point."""
    mics = expected.shape[-1]
    prior = expected * (mics / np.einsum("...ii", expected).real)[..., None, None]
    shapes = prior
    activity = np.ones((expected.shape[1], 1), np.float32)  # shared by all bins, which keeps them aligned
    for round_ in range(ROUNDS + 1):
        shapes = shapes + 1e-5 * np.eye(mics)
        spread = np.maximum(_packed_form(np.linalg.inv(shapes)) @ products, 1e-20)
        scores = np.linalg.slogdet(shapes)[1][..., None].astype(np.float32) + mics * np.log(spread)
        shares = np.exp(np.maximum(scores.min(axis=1, keepdims=True) - scores, -50)) * activity
        shares /= shares.sum(axis=1, keepdims=True)
        if round_ < ROUNDS:
            activity = shares.mean(axis=0) + 1e-4
            seen = mics * _unpacked((shares / spread) @ products.swapaxes(1, 2))
            shapes = seen + PRIOR_FRAMES * prior
            shapes *= (mics / np.einsum("...ii", shapes).real)[..., None, None]
    return shares


def _packed_products(spectra: Complexes) -> Floats:
    """(bins, mics**2, frames): each frame's outer product as real numbers, so sums are matrix products."""
    bins, mics, frames = spectra.shape
    rows, columns = np.triu_indices(mics, 1)
    packed = np.empty((bins, mics**2, frames), np.float32)
    packed[:, :mics] = spectra.real**2 + spectra.imag**2
    for pair, (row, column) in enumerate(zip(rows, columns, strict=True), mics):
        product = spectra[:, row] * spectra[:, column].conj()
        packed[:, pair], packed[:, pair + len(rows)] = product.real, product.imag
    return packed


def _packed_form(matrices: Complexes) -> Floats:
    """(..., mics**2) weights that turn the packed product of y into y^H M y, for Hermitian M."""
    upper = 2 * matrices[(..., *np.triu_indices(matrices.shape[-1], 1))]
    parts = [np.einsum("...ii->...i", matrices).real, upper.real, upper.imag]
    return np.concatenate(parts, axis=-1, dtype=np.float32)


def _unpacked(packed: Floats) -> Complexes:
    """The (..., mics, mics) Hermitian matrices of (..., mics**2) packed ones."""
    mics = round(packed.shape[-1] ** 0.5)
    rows, columns = np.triu_indices(mics, 1)
    real, imaginary = np.split(packed[..., mics:], 2, axis=-1)
    upper = real + 1j * imaginary
    matrices = np.empty((*packed.shape[:-1], mics, mics), np.complex128)
    matrices[..., rows, columns], matrices[..., columns, rows] = upper, upper.conj()
    matrices[..., range(mics), range(mics)] = packed[..., :mics]
    return matrices


def _adjoint(matrices: Complexes) -> Complexes:
    return matrices.conj().swapaxes(-1, -2)
