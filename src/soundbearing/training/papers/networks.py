"""The networks of both papers and of their baselines. Each turns a frame's features into class scores."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from soundbearing.aliases import Complexes, Floats
from soundbearing.geometry.directions import distances

HIDDEN = 256
TINY = 1e-20
CLEAR_FLOORS = 4.0  # a bin is clear of the noise at this many times its power
PAIRS_PER_MIC = 1.5
HALF_WEIGHT_FLOORS = 8.0  # a bin with this many times the floor's power has half the full weight


class VonMisesBernoulli(nn.Module):
    """The layer y = f(A cos x + B sin x + c), for inputs x that are angles (Itoyama et al., 2021).

    Args:
        activation: f.

    Attributes:
        weight: (2, in_features, out_features): A, then B, each transposed.
        bias: (out_features,), c.
    """

    def __init__(
        self, in_features: int, out_features: int, activation: Callable[[Tensor], Tensor] = torch.relu
    ) -> None:
        super().__init__()
        self.weight, self.bias = _dense_parameters((2, in_features), out_features)
        self.activation = activation

    def forward(self, angles: Tensor) -> Tensor:
        """(..., in_features) radians to (..., out_features)."""
        return self.from_phasors(torch.cat([angles.cos(), angles.sin()], dim=-1))

    def from_phasors(self, phasors: Tensor) -> Tensor:
        """The same from (..., 2 * in_features): all cosines, then all sines. A pair's length weights it."""
        return self.activation(phasors @ self.weight.flatten(0, 1) + self.bias)


class PlainLayer(nn.Module):
    """The ordinary layer that the paper calls Bernoulli-Bernoulli, laid out like `VonMisesBernoulli`."""

    def __init__(self, parts: int, in_features: int, out_features: int) -> None:
        super().__init__()
        self.weight, self.bias = _dense_parameters((parts, in_features), out_features)

    def forward(self, values: Tensor) -> Tensor:
        return torch.relu(values @ self.weight.flatten(0, 1) + self.bias)


class SpectrumNetwork(nn.Module):
    """A first layer, batch normalization and a linear layer, on (frames, 2, mics, bins) complex parts."""

    def __init__(self, first: VonMisesBernoulli | PlainLayer, bins: int, classes: int) -> None:
        super().__init__()
        self.first, self.bins = first, bins
        self.rest = nn.Sequential(nn.BatchNorm1d(HIDDEN), nn.Linear(HIDDEN, classes))

    def forward(self, parts: Tensor) -> Tensor:
        return self.rest(self.hidden(parts))

    def hidden(self, parts: Tensor) -> Tensor:
        raise NotImplementedError

    @torch.no_grad()
    def start_narrow(self, spectra: Complexes) -> None:
        """Start each hidden unit on one bin, in threes whose phases are 120 degrees apart.

        A talker's own phase is random and independent from bin to bin, so a unit that starts on all bins
        hears mostly noise, and takes millions of frames to shed it. All weights stay free to learn.

        Args:
            spectra: (frames, mics, bins), a sample of the data. Units crowd where it stands above its noise,
                and at high frequencies, which tell directions apart best.
        """
        weight = self.first.weight.view(len(self.first.weight), -1, self.bins, HIDDEN)
        units = torch.arange(HIDDEN)
        power = np.mean(np.abs(spectra) ** 2, axis=1)
        clear = np.mean(power > CLEAR_FLOORS * np.quantile(np.median(power, axis=0), 0.1), axis=0)
        worth = np.cumsum((clear**2 + 1e-6) * np.arange(self.bins))
        bins = torch.from_numpy(
            np.searchsorted(worth, (units.numpy() // 3 * 3 + 1) / (HIDDEN + 1) * worth[-1])
        )
        start = torch.randn(weight.shape[1], HIDDEN, dtype=torch.complex64)[:, units // 3]
        start *= torch.exp(2j * math.pi / 3 * units) * 0.3 / math.sqrt(weight.shape[1])
        weight.zero_()
        weight[:, :, bins, units] = torch.stack([start.real, start.imag])[: len(weight)]
        self.first.bias.zero_()


class PhaseNetwork(SpectrumNetwork):
    """`vmb`: the von Mises-Bernoulli layer on every microphone's raw phase."""

    def __init__(self, positions: Floats, bins: int, classes: int) -> None:
        super().__init__(VonMisesBernoulli(len(positions) * bins, HIDDEN), bins, classes)

    def hidden(self, parts: Tensor) -> Tensor:
        # A bin over its magnitude is the cosine and sine of its phase, without the trigonometry.
        return self.first.from_phasors((parts * _power(parts).rsqrt()).flatten(1))


class RadianNetwork(SpectrumNetwork):
    """`bb-rad`: phases as plain numbers."""

    def __init__(self, positions: Floats, bins: int, classes: int) -> None:
        super().__init__(PlainLayer(1, len(positions) * bins, HIDDEN), bins, classes)

    def hidden(self, parts: Tensor) -> Tensor:
        # Exact zeros are avoided because torch and ONNX give them different angles.
        return self.first(torch.atan2(parts[:, 1] + TINY, parts[:, 0] + TINY).flatten(1))


class ComplexNetwork(SpectrumNetwork):
    """`bb-ri`: real and imaginary parts, at the scale of a plain transform with a window that peaks at 1."""

    def __init__(self, positions: Floats, bins: int, classes: int) -> None:
        super().__init__(PlainLayer(2, len(positions) * bins, HIDDEN), bins, classes)

    def hidden(self, parts: Tensor) -> Tensor:
        return self.first(parts.flatten(1) * (self.bins - 1))


class RelativePhaseNetwork(SpectrumNetwork):
    """`vmb-plus`: the layer on phase differences of the widest pairs, each weighted by its reliability.

    The difference cancels the talker's own phase. The weight plays the part of a von Mises concentration: it
    grows with the bin's power over the frame's floor, which is the geometric mean of its spectrum.
    """

    def __init__(self, positions: Floats, bins: int, classes: int) -> None:
        pairs = np.array(np.triu_indices(len(positions), 1))
        widest = np.argsort(-distances(positions, positions)[*pairs].round(6), kind="stable")
        pairs = pairs[:, widest[: math.ceil(PAIRS_PER_MIC * len(positions))]]
        super().__init__(VonMisesBernoulli(pairs.shape[1] * bins, HIDDEN), bins, classes)
        self.register_buffer("pairs", torch.from_numpy(pairs.copy()))

    def hidden(self, parts: Tensor) -> Tensor:
        power = _power(parts)
        floor = power.mean(2, keepdim=True).log().mean(3, keepdim=True).exp()
        phasors = parts * (power + HALF_WEIGHT_FLOORS * floor).rsqrt()
        one, other = phasors.index_select(2, self.pairs[0]), phasors.index_select(2, self.pairs[1])
        cosines = torch.addcmul(one[:, 0] * other[:, 0], one[:, 1], other[:, 1])
        sines = torch.addcmul(one[:, 1] * other[:, 0], one[:, 0], other[:, 1], value=-1)
        return self.first.from_phasors(torch.cat([cosines, sines], dim=1).flatten(1))


class SubbandCnn(nn.Module):
    """`subband-cnn` (Zhao et al., 2021), on (frames, bands, points) sub-band SRP-PHAT."""

    def __init__(self, bands: int, points: int, classes: int, dense: int = 512) -> None:
        super().__init__()
        blocks: list[nn.Module] = []
        for before, after in [(1, 24), (24, 48), (48, 96)]:
            convolution = nn.Conv2d(before, after, 3, padding=1, bias=False)
            # Pooling before the ReLU gives what the paper's order does, from a quarter of the values.
            blocks += [convolution, nn.BatchNorm2d(after), nn.MaxPool2d(2), nn.ReLU()]
        self.blocks = nn.Sequential(*blocks).to(memory_format=torch.channels_last)
        self.head = nn.Sequential(
            nn.Flatten(),
            nn.Linear(96 * (bands // 8) * (points // 8), dense),
            nn.ReLU(),
            nn.Dropout(0.5),
            nn.Linear(dense, classes),
        )

    def forward(self, powers: Tensor) -> Tensor:
        return self.head(self.blocks(powers[..., None].permute(0, 3, 1, 2)))


def srp_dnn(bands: int, points: int, classes: int, dense: int = 256) -> nn.Module:
    """`srp-dnn`: two dense layers on (frames, 1, points) broadband SRP-PHAT."""
    layers: list[nn.Module] = [nn.Flatten()]
    for width in (bands * points, dense):
        layers += [nn.Linear(width, dense, bias=False), nn.BatchNorm1d(dense), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(dense, classes))


def _dense_parameters(inputs: tuple[int, int], outputs: int) -> tuple[nn.Parameter, nn.Parameter]:
    """A weight and bias, drawn as `nn.Linear` draws them."""
    bound = 1 / math.sqrt(math.prod(inputs))
    weight, bias = torch.empty(*inputs, outputs), torch.empty(outputs)
    return nn.Parameter(weight.uniform_(-bound, bound)), nn.Parameter(bias.uniform_(-bound, bound))


def _power(parts: Tensor) -> Tensor:
    """(frames, 1, mics, bins), never zero."""
    return torch.addcmul(parts[:, :1].square() + TINY, parts[:, 1:], parts[:, 1:])
