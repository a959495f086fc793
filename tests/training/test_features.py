"""The papers' features, layer and frames, against their equations."""

from itertools import combinations

import numpy as np
import pytest
import soundfile
import torch
from numpy.testing import assert_allclose
from scenes import RATE, ball, line, noise, plane_wave, ring, toward

from soundbearing import MicArray
from soundbearing.audio.filterbanks import erb_centres, gammatone_gains
from soundbearing.estimators.front_ends import PHASE_FRAMING, SUBBAND_FRAMING, complex_parts, subband_srp_phat
from soundbearing.training.papers.arc import Arc
from soundbearing.training.papers.frames import FreeField, Noisy
from soundbearing.training.papers.networks import PhaseNetwork, VonMisesBernoulli
from soundbearing.training.papers.speech import Speech, split_speech

HERTZ = np.fft.rfftfreq(512, 1 / RATE)


def test_centres_are_even_on_the_erb_scale():
    centres = erb_centres(100, 8000, 32)
    numbers = 21.4 * np.log10(1 + 0.00437 * centres)
    assert_allclose(centres[[0, -1]], [100, 8000])
    assert_allclose(numbers, np.linspace(numbers[0], numbers[-1], 32))


@pytest.mark.parametrize("centre", [100.0, 1000.0, 7000.0])
def test_gains_are_the_transform_of_the_impulse_response(centre):
    times, decay = np.arange(96_000) / 96_000, 1.019 * (24.7 + 0.107939 * centre)
    response = times**3 * np.exp(-2 * np.pi * decay * times) * np.cos(2 * np.pi * centre * times)
    expected = np.abs(np.fft.rfft(response))[:8000]
    assert_allclose(
        gammatone_gains(np.array([centre]), np.arange(8000))[0], expected / expected.max(), atol=2e-3
    )


def test_subband_features_equal_the_equation_pair_by_pair():
    positions = ball(5) - ball(5).mean(0)
    samples = np.random.default_rng(0).normal(size=(26 * 512, 5))
    samples[:512, 2] = 0
    spectra = np.fft.rfft(samples.reshape(26, 512, 5) * np.hamming(513)[:512, None], axis=1)
    delays = np.linalg.norm(1.5 * toward(np.arange(0, 360, 5))[:, None] - positions, axis=-1) / 343
    gains = gammatone_gains(erb_centres(100, 8000, 32), HERTZ)
    expected = np.zeros((26, 32, 72))
    for m, n in combinations(range(5), 2):
        cross = spectra[..., m] * spectra[..., n].conj()
        steering = np.exp(2j * np.pi * np.outer(HERTZ, delays[:, m] - delays[:, n]))
        expected += gains @ ((cross / (np.abs(cross) + 1e-30))[..., None] * steering).real
    expected /= np.sqrt(10 / 2) * np.linalg.norm(gains, axis=1)[:, None]
    assert_allclose(subband_srp_phat(samples, MicArray(positions), sample_rate=RATE), expected, atol=2e-3)


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_subband_features_peak_at_the_source(rate):
    samples = plane_wave(noise(0.2, rate=rate), ring(6, 0.1), 130, rate=rate)
    assert subband_srp_phat(samples, "circle:6:0.1", sample_rate=rate).sum(axis=(0, 1)).argmax() == 130 / 5


def test_layer_follows_its_equation_and_is_periodic():
    layer, angles = VonMisesBernoulli(5, 3, torch.sigmoid), 6 * torch.rand(2, 4, 5)
    a, b = layer.weight
    expected = torch.sigmoid(angles.cos() @ a + angles.sin() @ b + layer.bias)
    torch.testing.assert_close(layer(angles), expected)
    torch.testing.assert_close(layer(angles + 2 * np.pi * torch.arange(5)), expected)


def test_network_feeds_the_layer_raw_phases():
    network, spectra = PhaseNetwork(ring(3), 7, 4), torch.randn(5, 3, 7, dtype=torch.complex64)
    hidden = network.hidden(torch.from_numpy(complex_parts(spectra.numpy())))
    torch.testing.assert_close(hidden, network.first(spectra.angle().flatten(1)))


@pytest.mark.parametrize(("framing", "error"), [(PHASE_FRAMING, 1e-3), (SUBBAND_FRAMING, 0.03)])
def test_frequency_domain_frames_match_a_delayed_signal(framing, error):
    signal, array = np.convolve(noise(0.25), np.hanning(6), "same").astype(np.float32), MicArray(ring(8, 0.1))
    field = FreeField(
        Speech(signal, np.array([2000])), array.centred, Arc(array.view, 72), framing, (1e4, 1e4), True
    )
    for made, label in zip(*field.draw(np.random.default_rng(0), 4), strict=True):
        heard = framing.spectra(plane_wave(signal, array.centred, 5 * label)[2000:2512], RATE)[0]
        assert np.linalg.norm(made - heard) < error * np.linalg.norm(heard)


def test_noise_has_the_ratio_asked_for():
    array = MicArray(ring())
    clean = FreeField(Speech.of([noise(2)]), array.centred, Arc(array.view, 72), PHASE_FRAMING, (1, 1))
    noisy = Noisy(clean, PHASE_FRAMING, (10,))
    signal, mixed = (source.draw(np.random.default_rng(0), 200).spectra for source in (clean, noisy))
    assert 20 * np.log10(np.linalg.norm(signal) / np.linalg.norm(mixed - signal)) == pytest.approx(
        10, abs=0.2
    )


def test_frames_under_the_threshold_are_dropped():
    # Scaled to -28 dB in all, the three seconds are at -23, -47 and -53 dB.
    speech = Speech.of([np.concatenate([noise(1) * 10 ** (-db / 20) for db in (0, 24, 30)])])
    assert len(speech.starts) == pytest.approx(202, abs=3)


def test_folds_keep_speakers_apart(tmp_path):
    for speaker in range(12):
        (tmp_path / f"{speaker:02}").mkdir()
        for take in "ab":
            tone = 0.1 * np.sin(2 * np.pi * 500 * (speaker + 1) * np.arange(4000) / RATE)
            soundfile.write(tmp_path / f"{speaker:02}" / f"{take}.wav", tone, RATE)

    def speakers(speech):
        peaks = np.abs(np.fft.rfft(speech.frames(np.random.default_rng(0), 500))).argmax(axis=1)
        return set(np.round(HERTZ[peaks] / 500).astype(int) - 1)

    training, held = split_speech(tmp_path, fold=1)
    assert (speakers(held), speakers(training)) == ({1, 11}, set(range(12)) - {1, 11})


def test_classes_cover_what_the_array_observes():
    flat, along_x = Arc(MicArray(ring()).view, 36), Arc(MicArray(line()).view, 19)
    upright = Arc(MicArray(ring()[:, [0, 2, 1]], facing=[0, -1, 0]).view, 19)
    assert flat.classify(toward([4, 6, 356, 90], [0, 0, 0, 60])).tolist() == [0, 1, 0, 9]
    assert along_x.classify(toward([0, 40, 320, 180])).tolist() == [0, 4, 4, 18]
    assert upright.classify(toward([180, 220, 140, 270])).tolist() == [0, 4, 4, 9]
