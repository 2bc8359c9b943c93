"""Scores for each row where a measured value may be a bound, such as >200."""

from collections.abc import Sequence

import numpy as np

from molnf.chem.graph import Ints
from molnf.chem.units import Floats
from molnf.models.card import percent
from molnf.uq import metrics
from molnf.uq.distribution import PredictiveDistribution


def errors(medians: Floats, values: Floats, bounds: Ints) -> Floats:
    """Prediction minus value, or zero where the prediction respects a bound."""
    return _cut_off(medians, values, bounds) - values


def coverage(pit: Floats, bounds: Ints, level: float) -> Floats:
    """Whether each value is in its central interval, from the CDF at the value.

    For a bound, it is the chance of that given the bound. Counting any overlap as a hit would flatter the model.
    """
    low, high = np.where(bounds < 0, 0, pit), np.where(bounds > 0, 1, pit)
    overlap = np.minimum(high, (1 + level) / 2) - np.maximum(low, (1 - level) / 2)
    return np.where(bounds == 0, overlap >= 0, overlap.clip(min=0) / (high - low).clip(min=1e-12))


def row_scores(
    distribution: PredictiveDistribution, values: Floats, bounds: Ints, levels: Sequence[float]
) -> dict[str, Floats]:
    """Against a bound, a forecast is cut off there, as the assay cuts off the truth."""
    pit = distribution.cdf(values).double().numpy()
    beyond = np.where(bounds < 0, pit, 1 - pit).clip(min=1e-12)
    scores = {
        "error": errors(distribution.median.double().numpy(), values, bounds),
        "nll": np.where(bounds == 0, metrics.negative_log_likelihood(distribution, values), -np.log(beyond)),
    }
    for level in levels:
        lower, upper = (end.double().numpy() for end in distribution.interval(level))
        cut_lower, cut_upper = (_cut_off(end, values, bounds) for end in (lower, upper))
        scores[f"coverage_{percent(level)}"] = coverage(pit, bounds, level)
        scores[f"width_{percent(level)}"] = upper - lower
        scores[f"interval_score_{percent(level)}"] = metrics.interval_score(values, cut_lower, cut_upper, level)
    return scores


def crps(distribution: PredictiveDistribution, values: Floats, bounds: Ints) -> Floats:
    quantiles = distribution.icdf((np.arange(100)[:, None] + 0.5) / 100).double().numpy()
    return metrics.sample_crps(_cut_off(quantiles, values, bounds), values)


def card_scores(distribution: PredictiveDistribution, values: Floats, bounds: Ints) -> dict[str, float]:
    """The few figures that a model card keeps."""
    return summarise(row_scores(distribution, values, bounds, [0.9]))


def summarise(scores: dict[str, Floats]) -> dict[str, float]:
    error = scores["error"]
    means = {"mae": np.abs(error).mean(), "rmse": np.sqrt(np.mean(error**2))}
    means |= {name: column.mean() for name, column in scores.items() if name != "error"}
    return {"rows": len(error)} | {name: float(f"{mean:.4g}") for name, mean in means.items()}


def _cut_off(forecast: Floats, values: Floats, bounds: Ints) -> Floats:
    return np.where((forecast - values) * bounds > 0, values, forecast)
