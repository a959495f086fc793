"""The any-array network. It weighs each bin's vote, pools the votes in bands, and reads them as maps."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from soundbearing.estimators.base import MEMORY_S
from soundbearing.estimators.neural.front_end import FEATURES
from soundbearing.estimators.neural.layout import (
    BAND_OF_BLOCK,
    BANDS,
    BIN_TRAITS,
    BINS,
    BLOCK,
    POINT_TRAITS,
    SPREADS,
)

WEIGHTS = (
    4  # per bin; training pulls the first toward direct speech, and the second toward other direct sound
)
BIN_WIDTH, FRAME_WIDTH, POINT_WIDTH = 16, 80, 40
BIN_HINTS = 4  # channels that the whole-spectrum listener hands to each bin
SPREAD_WIDTH, KEPT_WIDTH, CONTEXT_WIDTH = 6, 10, 16
POOLED = (WEIGHTS + 1) * BANDS
MEMORIES_S = (0.35, MEMORY_S)
MAPS = 4  # any now, any recent, speech now, speech recent


def fresh_state(points: int, clips: int = 1) -> dict[str, Tensor]:
    """The network's memory at the start of a stream."""
    return {
        "past": torch.zeros(clips, FEATURES + BIN_HINTS, 2, BINS),
        "listener": torch.zeros(2, clips, FRAME_WIDTH),
        "pooled": torch.zeros(len(MEMORIES_S), POOLED, 1, points),
        "kept": torch.zeros(len(MEMORIES_S), KEPT_WIDTH, 1, points),
        "age": torch.zeros(1),
    }


class Weigher(nn.Module):
    """Says how far to trust each bin, from features that do not depend on direction."""

    def __init__(self) -> None:
        super().__init__()
        self.spectrum = nn.Linear(2 * BINS + 2 * BINS // BLOCK, FRAME_WIDTH)
        self.listener = nn.LSTM(FRAME_WIDTH, FRAME_WIDTH, batch_first=True)
        self.bin_hints = nn.Linear(FRAME_WIDTH, BINS + (BIN_HINTS - 1) * BINS // BLOCK)
        self.traits = nn.Sequential(nn.Conv1d(BIN_TRAITS, 32, 1), nn.ReLU(), nn.Conv1d(32, 2 * BIN_WIDTH, 1))
        self.nearby = nn.Conv2d(FEATURES + BIN_HINTS, BIN_WIDTH, 3, padding=(0, 1), bias=False)
        self.mix = nn.Conv2d(BIN_WIDTH, BIN_WIDTH, 1, bias=False)
        self.logits = nn.Conv2d(BIN_WIDTH, WEIGHTS, 1)
        nn.init.constant_(self.logits.bias, -2.0)
        to_bins = torch.eye(BINS // BLOCK).repeat_interleave(BLOCK, 1)  # faster in ONNX than a repeat
        self.register_buffer("to_bins", to_bins, persistent=False)

    def listen(self, features: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """(clips, frames, FRAME_WIDTH) summaries of (clips, FEATURES, frames, bins), and the next state."""
        coarse = [features[:, index].unflatten(-1, (BINS // BLOCK, BLOCK)).mean(-1) for index in (6, 11)]
        spectrum = self.spectrum(torch.cat([features[:, 0], features[:, 2], *coarse], -1)).relu()
        heard, state = self.listener(spectrum, (state[:1], state[1:]))
        return heard + spectrum, torch.cat(state)

    def forward(self, features: Tensor, heard: Tensor, traits: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        """(clips, WEIGHTS, frames, bins) logits, and the next `past`."""
        hints = self.bin_hints(heard)
        coarse = hints[..., BINS:].unflatten(-1, (BIN_HINTS - 1, BINS // BLOCK)).transpose(1, 2)
        frames = torch.cat([features, hints[:, None, :, :BINS], coarse @ self.to_bins], 1)
        frames = torch.cat([past, frames], 2)
        biases = self.traits(traits)[:, :, None]
        hidden = self.nearby(frames.contiguous(memory_format=torch.channels_last))
        hidden = (hidden + biases[:, :BIN_WIDTH]).relu_()
        hidden = (self.mix(hidden) + biases[:, BIN_WIDTH:]).relu_()
        return self.logits(hidden), frames[:, :, -2:]


class Exchange(nn.Module):
    """Lets each direction see its neighbours, its look-alikes and the map as a whole."""

    def __init__(self, extra: int) -> None:
        super().__init__()
        self.sent = nn.Linear(POINT_WIDTH, SPREADS * SPREAD_WIDTH + 8, bias=False)
        self.whole = nn.Linear(16 + CONTEXT_WIDTH, POINT_WIDTH)
        self.update = nn.Linear(POINT_WIDTH + SPREADS * SPREAD_WIDTH + extra, POINT_WIDTH, bias=False)

    def forward(self, hidden: Tensor, spreads: Tensor, context: Tensor, *extra: Tensor) -> Tensor:
        """`hidden` is (POINT_WIDTH, ticks, points) and `context` (ticks, CONTEXT_WIDTH)."""
        _, ticks, points = hidden.shape
        sent, overall = _mixed(self.sent, hidden).split([SPREADS * SPREAD_WIDTH, 8])
        received = (sent.reshape(SPREADS, -1, points) @ spreads).reshape(-1, ticks, points)
        whole = self.whole(torch.cat([overall.mean(-1).T, overall.amax(-1).T, context], 1))
        update = _mixed(self.update, torch.cat([hidden, received, *extra]))
        return hidden + (update + whole.T[..., None]).relu_()


class Reader(nn.Module):
    """Reads pooled votes as maps. Its weights are shared by all directions, so any grid suits it."""

    def __init__(self) -> None:
        super().__init__()
        spans = len(MEMORIES_S) + 1
        self.context = nn.Sequential(
            nn.Linear(FRAME_WIDTH + BIN_TRAITS + spans * (POOLED + 2) + 1, 32),
            nn.ReLU(),
            nn.Linear(32, POINT_WIDTH + CONTEXT_WIDTH),
        )
        self.first = nn.Linear(spans * POOLED, POINT_WIDTH, bias=False)
        self.traits = nn.Linear(POINT_TRAITS, POINT_WIDTH, bias=False)
        self.before = Exchange(0)
        self.keep = nn.Linear(POINT_WIDTH, KEPT_WIDTH, bias=False)
        self.after = Exchange(len(MEMORIES_S) * KEPT_WIDTH)
        self.last = Exchange(0)
        self.logits = nn.Linear(POINT_WIDTH, 2 * MAPS)
        nn.init.constant_(self.logits.bias, -3.0)
        bands = functional.one_hot(torch.tensor(BAND_OF_BLOCK)).T.float()
        self.register_buffer("bands", bands, persistent=False)

    def forward(
        self,
        weights: Tensor,
        heard: Tensor,
        inputs: dict[str, Tensor],
        state: dict[str, Tensor],
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """(2 MAPS, ticks, points) logits, and the next state.

        The first MAPS mark sources with bumps. The rest say, at a bump's top, how likely it is to be right.
        `weights` is (WEIGHTS, frames, bins) and `heard` (frames, FRAME_WIDTH).
        """
        ticks, points = inputs["votes"].shape[0], inputs["point_traits"].shape[1]
        decays, carried = _decays(inputs["tick_s"], torch.arange(ticks, device=weights.device))
        pooled = self._pooled(weights, inputs["votes"], inputs["agreement"])[..., :points]
        remembered = decays @ pooled + carried * state["pooled"]
        evidence, levels = _contrasts(torch.cat([pooled[None], remembered]))
        freshness = carried[-1, 0] * (1 - state["age"])
        array = inputs["bin_traits"].mean(1).expand(ticks, -1)
        lately = heard.reshape(ticks, -1, FRAME_WIDTH).mean(1)
        bias, context = self.context(torch.cat([lately, array, levels, freshness], 1)).split(
            [POINT_WIDTH, CONTEXT_WIDTH], 1
        )
        hidden = _mixed(self.first, evidence) + bias.T[..., None]
        hidden = (hidden + (self.traits.weight @ inputs["point_traits"])[:, None]).relu_()
        hidden = self.before(hidden, inputs["spreads"], context)
        kept = decays @ _mixed(self.keep, hidden).relu() + carried * state["kept"]
        hidden = self.after(hidden, inputs["spreads"], context, kept.flatten(0, 1))
        hidden = self.last(hidden, inputs["spreads"], context)
        logits = _mixed(self.logits, hidden) + self.logits.bias[:, None, None]
        # The floors keep fading memories from turning subnormal, which is slow
        after = {"pooled": remembered[:, :, -1:] + 1e-12, "kept": kept[:, :, -1:] + 1e-12}
        return logits, after | {"age": 1 - freshness[-1]}

    def _pooled(self, weights: Tensor, votes: Tensor, agreement: Tensor) -> Tensor:
        """(POOLED, ticks, points): each band's weighted votes, then its plain agreement."""
        ticks, _, frames, points = votes.shape
        blocks = BINS // BLOCK
        weights = weights.reshape(WEIGHTS, ticks, frames, blocks, BLOCK).permute(1, 3, 0, 4, 2) * (4 / frames)
        by_block = weights.flatten(3) @ votes.reshape(ticks, blocks, -1, points)
        by_band = (self.bands @ by_block.flatten(2)).reshape(ticks, -1, points)
        return torch.cat([by_band.transpose(0, 1), agreement])


class AnyArrayNetwork(nn.Module):
    """One stream's step, as exported. Training calls its two parts itself, on batches."""

    def __init__(self) -> None:
        super().__init__()
        self.weigher = Weigher()
        self.reader = Reader()

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        """Takes INPUTS and then the state. Gives (2 MAPS, ticks, points) logits and the next state."""
        inputs = dict(zip(INPUTS, tensors, strict=False))
        state = dict(zip(fresh_state(1), tensors[len(INPUTS) :], strict=True))
        features = inputs["features"][None]
        heard, listener = self.weigher.listen(features, state["listener"])
        weights, past = self.weigher(features, heard, inputs["bin_traits"][None], state["past"])
        logits, after = self.reader(weights[0].sigmoid(), heard[0], inputs, state)
        return logits, past, listener, *after.values()


INPUTS = ("features", "votes", "agreement", "bin_traits", "point_traits", "spreads", "tick_s")


def _mixed(layer: nn.Linear, channels: Tensor) -> Tensor:
    """A layer's weights applied to the first axis of (channels, ticks, points)."""
    return (layer.weight @ channels.flatten(1)).reshape(-1, channels.shape[1], channels.shape[2])


def _decays(tick_s: Tensor, ticks: Tensor) -> tuple[Tensor, Tensor]:
    """For each memory, the (1, ticks, ticks) matrix of a running mean and the share of its earlier value."""
    rates = (tick_s / tick_s.new_tensor(MEMORIES_S)).reshape(-1, 1, 1, 1)
    ages = (ticks[:, None] - ticks).float()
    decays = (1 - torch.exp(-rates)) * torch.exp(-rates * ages.abs()) * (ages >= 0)
    return decays, torch.exp(-rates * (ticks[:, None] + 1))


def _contrasts(evidence: Tensor) -> tuple[Tensor, Tensor]:
    """(spans, POOLED, ticks, points) evidence as contrasts between directions, and its (ticks, n) levels."""
    parts, levels = [], []
    votes, agreement = evidence.split([WEIGHTS * BANDS, BANDS], 1)
    for part, softness in ((votes + 0.01).sqrt(), 0.03), (agreement, 0.03):
        mean = part.mean(-1, keepdim=True)
        contrast = part - mean
        power = (contrast * contrast).mean(3, keepdim=True).mean(1, keepdim=True) + softness
        parts.append(contrast * power.rsqrt())
        levels += [torch.log(mean + 0.3) / 2, power.log() / 2 + 1]
    return torch.cat(parts, 1).flatten(0, 1), torch.cat(levels, 1).flatten(0, 1)[..., 0].T
