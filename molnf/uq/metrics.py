"""Scores for intervals and predictive distributions. Most give one value for each row; lower is better."""

from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch.distributions import Distribution

WIDTH_QUANTILES = (0.05, 0.25, 0.75, 0.95)


def covered(y: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> np.ndarray:
    """Whether each value lies in its interval, ends included."""
    y, lower, upper = _arrays(y, lower, upper)
    return (lower <= y) & (y <= upper)


def interval_score(y: ArrayLike, lower: ArrayLike, upper: ArrayLike, level: float) -> np.ndarray:
    """Winkler's score: the width, plus 2 / (1 - level) times the distance by which the interval misses."""
    y, lower, upper = _arrays(y, lower, upper)
    return upper - lower + 2 / (1 - level) * (np.maximum(lower - y, 0) + np.maximum(y - upper, 0))


def quantile_error(y: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> np.ndarray:
    """The paper's MAE_q: the distances to both ends, added. It is never below the width."""
    y, lower, upper = _arrays(y, lower, upper)
    return np.abs(y - lower) + np.abs(y - upper)


def negative_log_likelihood(dist: Distribution, y: ArrayLike) -> np.ndarray:
    return -_arrays(dist.log_prob(torch.tensor(_arrays(y)[0])))[0]


def crps(dist: Distribution, y: ArrayLike, nodes: int = 41) -> np.ndarray:
    """The continuous ranked probability score: twice the pinball loss, integrated over all quantiles."""
    probits = torch.linspace(-3.5, 3.5, nodes, dtype=torch.float64)[:, None]
    levels, weights = torch.special.ndtr(probits), (-probits.square() / 2).softmax(0)
    errors = torch.tensor(_arrays(y)[0]) - dist.icdf(levels)
    return (2 * weights * torch.maximum(levels * errors, (levels - 1) * errors)).sum(0).numpy()


def sample_crps(samples: ArrayLike, y: ArrayLike) -> np.ndarray:
    """The unbiased estimate of the CRPS from samples of shape (m, n)."""
    samples, y = _arrays(samples, y)
    count = len(samples)
    ranks = 2 * np.arange(count) - count + 1
    return np.abs(samples - y).mean(0) - ranks @ np.sort(samples, axis=0) / (count * (count - 1))


def calibration_error(pit: ArrayLike) -> float:
    """The mean gap between nominal and actual coverage of the central 5%, 10%, …, 95% intervals, from PIT values."""
    levels = np.arange(1, 20) / 20
    coverage = (np.abs(2 * _arrays(pit)[0] - 1) <= levels[:, None]).mean(1)
    return float(np.abs(coverage - levels).mean())


def interval_summary(
    y: ArrayLike, lower: ArrayLike, median: ArrayLike, upper: ArrayLike, level: float
) -> dict[str, float]:
    """The scores of a set of intervals. `width` is the median width, and `width_q05` its 5% quantile."""
    y, lower, median, upper = _arrays(y, lower, median, upper)
    widths, errors = upper - lower, np.abs(y - median)
    scores = {
        "coverage": covered(y, lower, upper).mean(),
        "width": np.median(widths),
        **{f"width_q{round(100 * q):02d}": np.quantile(widths, q) for q in WIDTH_QUANTILES},
        "mean_ae": errors.mean(),
        "median_ae": np.median(errors),
        "mae_q": quantile_error(y, lower, upper).mean(),
        "interval_score": interval_score(y, lower, upper, level).mean(),
    }
    return {name: float(score) for name, score in scores.items()}


def distribution_summary(dist: Distribution, y: ArrayLike, samples: int = 32, seed: int = 0) -> dict[str, float]:
    """Mean CRPS, mean NLL and calibration error. The CRPS is estimated from `samples` draws for each row."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        draws = dist.sample(torch.Size([samples]))
    return {
        "crps": float(sample_crps(draws, y).mean()),
        "nll": float(negative_log_likelihood(dist, y).mean()),
        "calibration_error": calibration_error(dist.cdf(torch.tensor(_arrays(y)[0]))),
    }


def _arrays(*columns: Any) -> list[np.ndarray]:
    return [np.asarray(c.detach().numpy() if isinstance(c, torch.Tensor) else c, dtype=np.float64) for c in columns]
