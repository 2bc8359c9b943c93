"""The methods that MCNF is compared with, behind its own interface:

    prediction = make_method("cqr", net).fit(x_held_out, y_held_out).predict(x_new)
    prediction.interval(0.9), prediction.median

A quantile network has three outputs: the lower quantile, the median and the upper quantile.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Protocol, Self

import torch
from torch import Tensor, nn
from torch.distributions import Normal

from molnf.uq.batches import batches
from molnf.uq.distribution import as_tensor
from molnf.uq.draws import dropout_passes, plain_pass
from molnf.uq.mcnf import MCNF
from molnf.uq.recipe import RECIPES

MEDIAN = 1
SpreadRule = Literal["gaussian", "minmax", "percentile"]


class Prediction(Protocol):
    @property
    def median(self) -> Tensor: ...

    def interval(self, level: float = 0.9) -> tuple[Tensor, Tensor]: ...


class Method(Protocol):
    def fit(self, x: Any, y: Any) -> Self: ...

    def predict(self, x: Any) -> Prediction: ...


@dataclass(frozen=True)
class Band:
    """Predicted quantiles (n, 3) for the `level` trained. Conformal `scores` widen or narrow them to any level."""

    quantiles: Tensor
    level: float
    scores: Tensor | None = None

    def __getitem__(self, rows: Any) -> "Band":
        return replace(self, quantiles=self.quantiles[rows])

    @property
    def median(self) -> Tensor:
        return self.quantiles[:, MEDIAN]

    def misses(self, y: Any) -> Tensor:
        """The conformity score of Romano et al.: how far each value lies outside its band, negative inside."""
        y = as_tensor(y).flatten()
        if len(y) != len(self.quantiles) or not y.isfinite().all():
            raise ValueError(f"Calibration needs one finite target for each of the {len(self.quantiles)} rows.")
        return torch.maximum(self.quantiles[:, 0] - y, y - self.quantiles[:, 2])

    def interval(self, level: float = 0.9) -> tuple[Tensor, Tensor]:
        margin = 0.0
        if self.scores is not None:
            rank = math.ceil((len(self.scores) + 1) * level - 1e-9)
            if not 0 < rank <= len(self.scores):
                raise ValueError(f"{len(self.scores)} calibration rows cannot support a level of {level}.")
            margin = float(self.scores.kthvalue(rank).values)
        elif not math.isclose(level, self.level):
            raise ValueError(f"The network's quantiles are for a level of {self.level}, not {level}.")
        lower, upper = self.quantiles[:, 0] - margin, self.quantiles[:, 2] + margin
        return lower.minimum(upper), lower.maximum(upper)


class Spread(Normal):
    """The Gaussian with the mean and variance of some point predictions (n, m), and a `rule` for its intervals."""

    def __init__(self, points: Tensor, rule: SpreadRule) -> None:
        if rule not in ("gaussian", "minmax", "percentile"):
            raise ValueError(f"There is no rule {rule!r}. Choose gaussian, minmax or percentile.")
        super().__init__(points.mean(1), points.std(1, correction=0).clamp_min(1e-9), validate_args=False)
        self.points, self.rule = points, rule

    @property
    def median(self) -> Tensor:
        return self.points.quantile(0.5, dim=1) if self.rule == "percentile" else self.mean

    def interval(self, level: float = 0.9) -> tuple[Tensor, Tensor]:
        ends = torch.tensor([1 - level, 1 + level], dtype=self.points.dtype) / 2
        if self.rule == "minmax":
            return self.points.amin(1), self.points.amax(1)
        lower, upper = self.icdf(ends[:, None]) if self.rule == "gaussian" else self.points.quantile(ends, dim=1)
        return lower, upper


@dataclass
class Quantiles:
    """DQR: a quantile network's own outputs. With `passes` it is MCQR, their mean under dropout.

    With `conformal`, those two become CQR and MCCP, and `fit` needs rows that the network was not trained on.
    """

    net: nn.Module
    passes: int = 0
    conformal: bool = False
    level: float = 0.9
    seed: int = 0
    shared_masks: bool = True
    scores: Tensor | None = None

    def fit(self, x: Any, y: Any) -> Self:
        if self.conformal:
            self.scores = self._band(x).misses(y)
        return self

    def predict(self, x: Any) -> Band:
        if self.conformal and self.scores is None:
            raise ValueError("A conformal method needs calibration rows. Call fit(x, y) first.")
        return self._band(x)

    def _band(self, x: Any) -> Band:
        quantiles = _outputs(self.net, x, self.passes, self.seed, self.shared_masks).mean(1)
        if quantiles.shape[1] != 3:
            raise ValueError(f"A quantile network has 3 outputs (lower, median, upper), not {quantiles.shape[1]}.")
        return Band(quantiles, self.level, self.scores)


@dataclass
class McDropout:
    """MCD: percentiles of one output under dropout. It knows nothing of the noise in the data."""

    net: nn.Module
    passes: int = 1000
    output: int = MEDIAN
    seed: int = 0
    shared_masks: bool = True

    def fit(self, x: Any, y: Any) -> Self:
        return self

    def predict(self, x: Any) -> Spread:
        return Spread(_outputs(self.net, x, self.passes, self.seed, self.shared_masks)[..., self.output], "percentile")


@dataclass
class Ensemble:
    """The spread of several trained networks. "percentile" is meant for members trained on bootstrap samples."""

    nets: Sequence[nn.Module]
    rule: SpreadRule = "gaussian"
    output: int = 0

    def fit(self, x: Any, y: Any) -> Self:
        return self

    def predict(self, x: Any) -> Spread:
        return Spread(torch.cat([_outputs(net, x)[..., self.output] for net in self.nets], 1), self.rule)


def quantile_gaps(quantiles: Tensor) -> Tensor:
    """The log-distances from the median to the two other quantiles: what a quantile network can tell a head."""
    gaps = quantiles.diff().abs()
    return (gaps + 0.05 * gaps.sum(1, keepdim=True)).clamp_min(1e-12).log()


METHODS: dict[str, Callable[..., Any]] = {
    "dqr": Quantiles,
    "mcd": McDropout,
    "mcqr": partial(Quantiles, passes=1000),
    "cqr": partial(Quantiles, conformal=True),
    "mccp": partial(Quantiles, passes=1000, conformal=True),
    "nf": partial(MCNF, recipe=replace(RECIPES["paper"], components=1), output=MEDIAN),
    "mcnf-paper": partial(MCNF, recipe="paper", output=MEDIAN),
    "mcnf": partial(MCNF, output=MEDIAN, extras=quantile_gaps),
    "ensemble": Ensemble,
}


def make_method(name: str, net: nn.Module | Sequence[nn.Module], **options: Any) -> Method:
    """The method of this name around a trained quantile network, or for "ensemble" around several networks."""
    if name not in METHODS:
        raise ValueError(f"There is no method {name!r}. Choose from: {', '.join(METHODS)}.")
    return METHODS[name](net, **options)


def _outputs(net: nn.Module, x: Any, passes: int = 0, seed: int = 0, shared_masks: bool = True) -> Tensor:
    """(n, passes, outputs) under dropout, or (n, 1, outputs) without."""
    chunks = [
        dropout_passes(net, inputs, passes, None, seed, shared_masks)[0] if passes else plain_pass(net, inputs)[:, None]
        for inputs, _ in batches(net, x)
    ]
    return torch.cat(chunks)
