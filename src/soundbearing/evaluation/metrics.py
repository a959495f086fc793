"""Metrics over many recordings, with 95% confidence intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from soundbearing.aliases import Floats
from soundbearing.evaluation.scoring import Score

RESAMPLES = 1000
BATCH_CELLS = 1_000_000  # recordings times resamples held at once
Z_95 = 1.96

# Each metric is a ratio of counts summed over recordings: the terms above and below the line.
_RATIOS = {
    "mean_error_deg": ("error", "sources"),
    "within_tolerance": ("within", "sources"),
    "mean_elevation_error_deg": ("elevation_error", "elevations"),
    "frame_accuracy": ("right_frames", "frames"),
    "precision": ("hits", "reported"),
    "recall": ("hits", "sources"),
    "f1": ("hits hits", "reported sources"),
    "count_accuracy": ("right_counts", "recordings"),
    "step_precision": ("step_hits", "step_reported"),
    "step_recall": ("step_hits", "step_sources"),
    "step_f1": ("step_hits step_hits", "step_reported step_sources"),
    "id_switches_per_source": ("switches", "sources"),
    "speed": ("audio_s", "cpu_s"),
}
METRICS = ["mean_error_deg", "median_error_deg", *list(_RATIOS)[1:]]
SHARES = [name for name in METRICS if not name.endswith(("_deg", "_source", "speed"))]


@dataclass(frozen=True)
class Estimate:
    """A metric and its 95% confidence interval. None where the data give no figure."""

    value: float | None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Summary:
    """One method on a set of recordings. `summary["f1"]` is the `Estimate` of one of `METRICS`."""

    recordings: int
    sources: int
    id_switches: int
    metrics: dict[str, Estimate]

    def __getitem__(self, metric: str) -> Estimate:
        return self.metrics[metric]


def summarize(scores: Sequence[Score]) -> Summary:
    """Pools the scores. Intervals resample whole recordings, since errors within one go together."""
    size = len(scores)

    def column(terms: str) -> Floats:
        names = terms.split()
        return np.array([sum(score.counts.get(name, 0.0) for name in names) for score in scores])

    above, below = (
        np.array([column(terms) for terms in side]) for side in zip(*_RATIOS.values(), strict=True)
    )
    found = sorted((match.error_deg, row) for row, score in enumerate(scores) for match in score.matches)
    errors, owners = np.array([error for error, _ in found]), np.array([row for _, row in found], dtype=int)

    def metrics(repeats: Floats) -> Floats:
        """(metrics, draws), with each recording taken (recordings, draws) times."""
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = (above @ repeats) / (below @ repeats)
        return np.insert(ratios, 1, _medians(errors, repeats[owners]), axis=0)

    rng = np.random.default_rng(0)
    batch = min(max(BATCH_CELLS // size, 1), RESAMPLES)
    draws = np.hstack(
        [metrics(rng.multinomial(size, np.full(size, 1 / size), batch).T) for _ in range(0, RESAMPLES, batch)]
    )
    estimates = {
        name: _estimate(float(value), resampled, size, is_share=name in SHARES)
        for name, (value,), resampled in zip(METRICS, metrics(np.ones((size, 1))), draws, strict=True)
    }
    return Summary(size, int(column("sources").sum()), int(column("switches").sum()), estimates)


def _medians(ordered: Floats, repeats: Floats) -> Floats:
    """(draws,) medians of sorted values, each taken (values, draws) times; NaN where none is taken."""
    running, totals = np.cumsum(repeats, axis=0), repeats.sum(0)
    padded = np.append(ordered, np.nan)
    return (padded[(running < (totals + 1) // 2).sum(0)] + padded[(running <= totals // 2).sum(0)]) / 2


def _estimate(value: float, resampled: Floats, recordings: int, *, is_share: bool) -> Estimate:
    if not math.isfinite(value):
        return Estimate(None)
    if recordings < 2:
        return Estimate(value)
    low, high = np.percentile(resampled[np.isfinite(resampled)], [2.5, 97.5]).tolist()
    if is_share and low == high:  # every recording agrees, which resampling mistakes for certainty
        low, high = _wilson(value, recordings)
    return Estimate(value, min(low, value), max(high, value))


def _wilson(share: float, trials: int) -> tuple[float, float]:
    centre = trials * share + Z_95**2 / 2
    spread = Z_95 * math.sqrt(trials * share * (1 - share) + Z_95**2 / 4)
    return max((centre - spread) / (trials + Z_95**2), 0), min((centre + spread) / (trials + Z_95**2), 1)
