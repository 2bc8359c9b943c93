"""Draws -> what the flow sees: a standardised context (Eq. 5) and the centres of the mixture."""

from typing import Literal

import torch
from torch import Tensor, nn

from molnf.uq.draws import Draws

# h(x) becomes its leading principal components, is standardised column by column, or is only centred.
Scaling = Literal["principal", "standard", "centred"]

_VARIANCE_FLOOR = 1e-6  # in squared units
GROSS_ERROR = 30.0  # times a typical error; a larger one, such as a slip of the keyboard, counts as this large
_RIDGE = 25.0
REACH = 6.0  # standard deviations; a row further out is treated as this far, since the network knows nothing there


class Context(nn.Module):
    """The context is (mean of the draws, log of their variance, extras, reduced h(x))."""

    unit: Tensor
    centre: Tensor
    spread: Tensor
    embedding_mean: Tensor
    projection: Tensor

    def __init__(self, embedding: int, reduced: int, extras: int) -> None:
        super().__init__()
        self.strong = 2 + extras
        self.size = self.strong + reduced
        self.register_buffer("unit", torch.ones(1, dtype=torch.float64))
        self.register_buffer("centre", torch.zeros(self.strong, dtype=torch.float64))
        self.register_buffer("spread", torch.ones(self.strong, dtype=torch.float64))
        self.register_buffer("embedding_mean", torch.zeros(embedding, dtype=torch.float32))
        self.register_buffer("projection", torch.zeros(embedding, reduced, dtype=torch.float32))

    def fit(self, draws: Draws, y: Tensor, scaling: Scaling) -> None:
        """Learn the unit, and how to scale the context."""
        errors = y - draws.values.double().mean(1)
        deviations = (errors - errors.median()).abs()
        cap = GROSS_ERROR * deviations.quantile(0.9)
        typical = 1.25 * (deviations.clamp_max(cap) if cap > 0 else deviations).mean()  # for a normal, its SD
        self.unit[0] = typical.clamp_min(1e-3 * draws.values.std(1).mean())
        strong = self._strong(draws)
        self.centre, self.spread = strong.mean(0), _spread(strong)
        embedding = draws.embedding.double()
        centred = embedding - embedding.mean(0)
        if scaling == "principal":
            projection = _principal_axes(centred, _spread(embedding), self.projection.shape[1])
        elif scaling == "standard":
            projection = torch.diag(1 / _spread(embedding))
        else:
            # Left as it is unless it is large. Scaling up the rarely active units lets a flow memorise its rows.
            projection = torch.eye(centred.shape[1]) / centred.square().mean().sqrt().clamp_min(1)
        self.embedding_mean, self.projection = embedding.mean(0).float(), projection.float().contiguous()

    def forward(self, draws: Draws) -> Tensor:
        expected = (len(self.embedding_mean), self.strong - 2)
        found = (draws.embedding.shape[1], 0 if draws.extras is None else draws.extras.shape[1])
        if found != expected:
            raise ValueError(f"The head was fitted on (embedding, extras) of sizes {expected}, but got {found}.")
        strong = (self._strong(draws) - self.centre) / self.spread
        reduced = (draws.embedding.float() - self.embedding_mean) @ self.projection
        return torch.cat([strong.float(), reduced], 1).clamp(-REACH, REACH)

    def shifted(self, context: Tensor, moves: Tensor) -> Tensor:
        """The context once the draws are moved by `moves[:, 0]` units. Further columns become strong features."""
        return torch.cat([moves[:, 1:], context[:, :1] + moves[:, :1] / float(self.spread[0]), context[:, 1:]], 1)

    def offsets(self, draws: Draws, components: int | None) -> Tensor:
        """The mixture's centres, from the mean of the draws: the means of equal strata of the sorted draws."""
        values = draws.values.double()
        offsets = (values - values.mean(1, keepdim=True)) / self.unit
        passes = values.shape[1]
        if components is None:
            return offsets
        edges = torch.linspace(0, passes, components + 1, dtype=torch.float64)
        shares = (edges - torch.arange(passes)[:, None]).clamp(0, 1).diff()  # a draw may straddle two strata
        return offsets.sort(1).values @ shares * (components / passes)

    def _strong(self, draws: Draws) -> Tensor:
        values = draws.values.double() / self.unit
        mean = values.mean(1, keepdim=True)
        variance = (values - mean).square().mean(1, keepdim=True)
        extras = [] if draws.extras is None else [draws.extras.double()]
        return torch.cat([mean, (variance + _VARIANCE_FLOOR).log(), *extras], 1)


def _principal_axes(centred: Tensor, spread: Tensor, count: int) -> Tensor:
    """A projection on the leading components of the standardised columns, with a mean variance of 1."""
    scaled = centred / spread
    variances, axes = torch.linalg.eigh(scaled.T @ scaled / len(scaled))
    kept = variances.argsort(descending=True)[:count]
    # With few rows the weak components stay small, or the networks would overfit them.
    damped = variances[kept] + _RIDGE * len(variances) / len(scaled)
    size = (variances[kept] / damped).mean().clamp_min(1e-6)
    return axes[:, kept] / spread[:, None] / (damped * size).sqrt()


def _spread(columns: Tensor) -> Tensor:
    """Standard deviations, infinite for a column that varies only by rounding, so that it is ignored."""
    spread = (columns - columns.mean(0)).square().mean(0).sqrt()
    return torch.where(spread > 1e-6 * columns.abs().mean(0), spread, torch.inf)
