"""How accurate a model is on measured values, and whether its intervals hold there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import binomtest, rankdata

from molnf.chem.graph import Ints
from molnf.chem.units import Floats
from molnf.models.card import DOMAINS, percent
from molnf.models.dataset import Dataset
from molnf.models.model import Model
from molnf.models.runtime import one_thread
from molnf.models.scores import crps, row_scores
from molnf.uq.distribution import PredictiveDistribution

DEFAULT_LEVELS = (0.5, 0.8, 0.9, 0.95)
NEW, SEEN = "new compounds", "trained on"
_RESAMPLES = 300
_FEWEST_FOR_A_VERDICT = 20
_TOLERANCE = 0.02  # in coverage; with enough rows, any model differs from nominal by more than chance


class Estimate(NamedTuple):
    """A figure with its 95% range, from resampling compounds."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Group:
    rows: Ints
    metrics: dict[str, Estimate]


@dataclass(frozen=True)
class Evaluation:
    label: str  # what is predicted, and in which unit
    endpoint: str
    levels: tuple[float, ...]
    data: Dataset
    distribution: PredictiveDistribution
    domains: list[str]
    groups: dict[str, Group]  # new compounds, those by domain class, then those that the model was trained on
    holds: bool | None  # None where new compounds are too few to tell
    verdict: str

    def to_dict(self) -> dict[str, Any]:
        groups = {
            name: {"rows": len(group.rows)} | {key: _plain(estimate) for key, estimate in group.metrics.items()}
            for name, group in self.groups.items()
        }
        return {
            "target": self.label,
            "endpoint": self.endpoint,
            "rows": len(self.data),
            "bounds": int(np.count_nonzero(self.data.bounds)),
            "left_out": {reason: len(lines) for reason, lines in self.data.left_out.items()},
            "groups": groups,
            "intervals_hold": self.holds,
            "verdict": self.verdict,
        }

    def table(self) -> list[list[str]]:
        """A row for each metric and a column for each group, as text."""
        groups = self.groups.values()
        rows = [["", *self.groups], ["rows", *(f"{len(group.rows):,}" for group in groups)]]
        for key in next(iter(groups)).metrics:
            rows.append([_title(key), *(_text(group.metrics[key]) for group in groups)])
        return rows

    def __repr__(self) -> str:
        rows = self.table()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]
        return "\n".join([f"{self.label}, with 95% bootstrap ranges", "", *lines, "", self.verdict])


def evaluate(model: Model, data: Dataset, endpoint: str | None = None, levels: Sequence[float] = ()) -> Evaluation:
    card, endpoint = model.card, model.card.endpoint(endpoint)
    data.require(1, "Evaluation")
    for level in levels:
        card.check_level(level, endpoint)
    with one_thread():
        distribution, domains = model.assess(data.graphs, endpoint)
        levels = tuple(sorted(set(levels))) or tuple(x for x in DEFAULT_LEVELS if x <= distribution.max_level)
        scores = row_scores(distribution, data.values, data.bounds, levels)
        scores["crps"] = crps(distribution, data.values, data.bounds)
    seen = model.has_seen(data.key_hashes)
    masks = {NEW: ~seen} | {domain: ~seen & (np.array(domains) == domain) for domain in DOMAINS} | {SEEN: seen}
    groups = {name: _group(np.flatnonzero(mask), scores, data, levels) for name, mask in masks.items() if mask.any()}
    holds, verdict = _verdict(scores, data, np.flatnonzero(~seen), levels)
    label = f"{endpoint} solubility, {card.unit}" if card.unit else card.target
    return Evaluation(label, endpoint, levels, data, distribution, domains, groups, holds, verdict)


def by_interest(levels: Sequence[float]) -> list[float]:
    """Those nearest to 90% first."""
    return sorted(levels, key=lambda level: abs(level - 0.9))


def _group(rows: Ints, scores: dict[str, Floats], data: Dataset, levels: Sequence[float]) -> Group:
    error, exact = scores["error"][rows], data.bounds[rows] == 0
    width = scores[f"width_{percent(by_interest(levels)[0])}"][rows]
    columns = {"mae": np.abs(error), "rmse": error**2, "bias": error}
    columns |= {name: column[rows] for name, column in scores.items() if name != "error"}
    table = np.column_stack(list(columns.values()))
    ranks = rankdata([width[exact], np.abs(error[exact])], axis=1)

    def figures(weights: np.ndarray) -> list[float]:
        means = dict(zip(columns, weights @ table / weights.sum(), strict=True))
        return [*(means | {"rmse": means["rmse"] ** 0.5}).values(), _correlation(ranks, weights[exact])]

    # Replicates are resampled together, since they are not independent.
    compound = np.unique(data.key_hashes[rows], return_inverse=True)[1]
    count, chance = compound.max() + 1, np.random.default_rng(0)
    resamples = (np.bincount(chance.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES))
    low, high = np.quantile([figures(times[compound]) for times in resamples], [0.025, 0.975], axis=0)
    estimates = map(Estimate, map(float, figures(np.ones(len(rows)))), low.tolist(), high.tolist())
    return Group(rows, dict(zip([*columns, "width_error_rank_correlation"], estimates, strict=True)))


def _correlation(pair: Floats, weights: Floats) -> float:
    if np.count_nonzero(weights) < 3:
        return np.nan
    covariance = np.cov(pair, aweights=weights)
    spread = np.sqrt(covariance[0, 0] * covariance[1, 1])
    return covariance[0, 1] / spread if spread > 0 else np.nan


def _verdict(scores: dict[str, Floats], data: Dataset, new: Ints, levels: Sequence[float]) -> tuple[bool | None, str]:
    compounds = len(set(data.key_hashes[new]))
    if compounds < _FEWEST_FOR_A_VERDICT:
        return None, (
            f"No verdict: it takes {_FEWEST_FOR_A_VERDICT} compounds that the model was not trained on, "
            f"and there are {compounds}."
        )
    covered = {level: float(scores[f"coverage_{percent(level)}"][new].mean()) for level in levels}
    for level in by_interest(levels):
        plausible = binomtest(round(covered[level] * compounds), compounds).proportion_ci(1 - 0.05 / len(levels))
        if not plausible.low - _TOLERANCE <= level <= plausible.high + _TOLERANCE:
            fault = "too narrow or off centre" if covered[level] < level else "wider than they need be"
            return False, (
                f"The intervals do not hold on this data: they are {fault}. "
                f"The {percent(level)}% interval covers {covered[level]:.0%} of {len(new):,} new values."
            )
    found = ", ".join(f"{percent(level)}% covers {share:.0%}" for level, share in covered.items())
    return True, f"The intervals hold on this data, as far as {compounds:,} new compounds can show: {found}."


def _title(key: str) -> str:
    name, _, level = key.rpartition("_")
    if level[0].isdigit():
        return f"{level}% {name.replace('_', ' ')}"
    return {"bias": "bias (predicted - measured)", "width_error_rank_correlation": "width against error, rank r"}.get(
        key, key.upper()
    )


def _text(estimate: Estimate) -> str:
    if np.isnan(estimate.value):
        return "-"
    style = ".2f" if max(map(abs, estimate)) >= 0.1 else ".2g"
    spread = f" ({estimate.low:{style}} to {estimate.high:{style}})" if estimate.low < estimate.high else ""
    return f"{estimate.value:{style}}{spread}"


def _plain(estimate: Estimate) -> dict[str, float | None]:
    return {name: None if np.isnan(figure) else figure for name, figure in estimate._asdict().items()}
