"""What the network's maps should be, and how far they are from it."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import logsigmoid

from soundbearing.estimators.neural.layout import PEAK_NEIGHBOURS, bump_width
from soundbearing.training.neural.clips import TICK_S, Clip
from soundbearing.training.neural.network import MAPS

RIGHT_WITHIN = 0.25  # of a grid point from the truth; about 14 degrees
REMEMBERED_S, FORGOTTEN_S = 2.0, 4.0  # a recent map fades between these times after a source's last sound
MAP_WEIGHTS = (1.0, 1.0, 0.5, 1.0)
POSITION_SOFTNESS = 0.03
LEAST_PEAK_LOGIT = -4.5  # lower peaks are not judged

Array = Any  # made by NumPy, and used as a tensor


class Truth(NamedTuple):
    bumps: Array  # (MAPS, ticks, points)
    present: Array  # (MAPS, sources, ticks), from 0 to 1
    near: Array  # (sources, ticks, points): 1 where a peak would be right
    nearest: Array  # (sources, ticks, n): the grid points around each source
    neighbours: Array  # (neighbours, points)
    weights: Array  # (MAPS, 1, 1); 0 for a map whose truth is unknown
    bump_mass: float


def truth_of(clip: Clip) -> Truth:
    grid = clip.layout.grid
    sources, ticks = clip.sounding.shape
    last_heard = np.maximum.accumulate(np.where(clip.sounding, np.arange(ticks), -1000), axis=1)
    age_s = (np.arange(ticks) - last_heard) * TICK_S
    now = age_s < 1.5 * TICK_S  # held for one tick, which bridges the gaps between syllables
    recent = np.interp(age_s, [REMEMBERED_S, FORGOTTEN_S], [1, 0])
    is_speech = (np.zeros(sources) if clip.is_speech is None else clip.is_speech)[:, None]
    present = np.array([now, recent, now * is_speech, recent * is_speech], np.float32)
    points = grid.view.points(clip.directions[np.arange(sources)[:, None], last_heard.clip(0)])
    squares = (
        np.sum(points**2, axis=-1, keepdims=True)
        + np.sum(grid.points**2, axis=1)
        - 2 * points @ grid.points.T
    )
    width, closest = bump_width(grid), squares.argmin(axis=-1)
    shapes = np.exp(-np.minimum(squares.astype(np.float32) / np.float32(2 * width**2), 30))
    weights = np.multiply(MAP_WEIGHTS, [1, 1, *[clip.is_speech is not None] * 2], dtype=np.float32)
    return Truth(
        (present[..., None] * shapes).max(axis=1, initial=0),
        present,
        (squares < RIGHT_WITHIN**2).astype(np.float32),
        np.concatenate([closest[..., None], grid.neighbours[closest, :PEAK_NEIGHBOURS]], axis=-1),
        np.ascontiguousarray(grid.neighbours[:, :PEAK_NEIGHBOURS].T),
        weights[:, None, None],
        (np.sqrt(2 * np.pi) * width / grid.spacing) ** grid.dimensions,
    )


def map_losses(logits: Tensor, truth: Truth) -> dict[str, Tensor]:
    """The losses per tick of (2 MAPS, ticks, points) logits, and the counts that give each map's F1."""
    bumps, trust = logits.split(MAPS)
    ticks = bumps.shape[1]
    shape = cross_entropy(bumps, truth.bumps, truth.weights, reduction="sum") / (truth.bump_mass * ticks)
    with torch.no_grad():
        maps, rows, cells = torch.nonzero(bumps > LEAST_PEAK_LOGIT, as_tuple=True)
        heights = bumps[maps, rows, cells]
        top = heights >= bumps[maps, rows, truth.neighbours[:, cells]].amax(0)
        maps, rows, cells, heights = maps[top], rows[top], cells[top], heights[top]
        # Only the highest peak near each source is right
        right = torch.zeros_like(heights)
        for near, present in zip(truth.near, truth.present.transpose(0, 1), strict=True):
            rivals = torch.where(near[rows, cells] > 0, heights, -torch.inf)
            slots = maps * ticks + rows
            best = heights.new_full((MAPS * ticks,), LEAST_PEAK_LOGIT).scatter_reduce(
                0, slots, rivals, "amax"
            )
            right = torch.maximum(right, (rivals == best[slots]) * present[maps, rows])
    confidence = trust[maps, rows, cells] + heights
    calibration = cross_entropy(confidence, right, truth.weights[maps, 0, 0], reduction="sum") / ticks
    said = (confidence > 0).float()
    counts = torch.zeros(MAPS, 2, device=logits.device).index_add_(
        0, maps, torch.stack([said * right, said], 1)
    )
    wanted = truth.present.sum((1, 2))
    return {
        "shape": shape,
        "position": _position_loss(bumps, truth) / ticks,
        "calibration": calibration,
        "right": 2 * counts[:, 0],
        "listed": counts[:, 1] + wanted,
    }


def _position_loss(bumps: Tensor, truth: Truth) -> Tensor:
    """How far the bumps that are found differ from the true ones in anything but height.

    Peaks are refined from the logarithm of a map. This loss on it is absolute, so small shifts still cost.
    """
    sources, ticks, count = truth.nearest.shape
    cells = truth.nearest.transpose(0, 1).flatten(1).expand(MAPS, -1, -1)
    said, wanted = (
        values.gather(2, cells).reshape(MAPS, ticks, sources, count) for values in (bumps, truth.bumps)
    )
    said, wanted = logsigmoid(said), wanted + 1e-6
    shares = wanted / wanted.sum(-1, keepdim=True)
    excess = said - wanted.log()
    excess = excess - (shares * excess).sum(-1, keepdim=True)
    errors = (shares * (excess**2 + POSITION_SOFTNESS**2).sqrt()).sum(-1)
    found = said.detach().amax(-1).exp() * truth.present.transpose(1, 2) * truth.weights
    return (errors * found).sum()
