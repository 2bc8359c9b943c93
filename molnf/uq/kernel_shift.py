"""A shift of the location for small tables: a Gaussian process that learns which features matter.

A few hundred rows are too few for a network to find that out and to be stopped at the right step.
"""

import torch
from torch import Tensor, nn

from molnf.uq.context import REACH
from molnf.uq.fit_shift import shift_helps
from molnf.uq.sample import Sample

MOST_ROWS = 1_000
_ROWS_FOR_SETTINGS = 600  # the length scales are learnt from this many
_STEPS = 30
_RELEVANCE_PRIOR = 1.0  # standard deviation of the log length scales about their common value
_MEAN_SLOPE, _OTHER_SLOPES = 0.3, 0.05  # prior variances, on the mean of the draws and on each feature
_LEAST_SPREAD = 0.1  # of the log variance; where it hardly varies, it says nothing
_ROWS_AT_ONCE = 256
_LARGEST_ERROR = 10.0  # typical errors; the process is Gaussian, so a larger one would bend it


class KernelShift(nn.Module):
    """Context (n, features) -> (1, n, 2), like a `Conditioner` with one member: the shift, and its doubt.

    The doubt is the standardised log of the predictive variance, which grows away from the fitting rows.
    """

    anchors: Tensor
    weights: Tensor
    precision: Tensor

    def __init__(self, anchors: int, features: int) -> None:
        super().__init__()
        self.register_buffer("anchors", torch.zeros(anchors, features, dtype=torch.float64))
        self.register_buffer("weights", torch.zeros(anchors, dtype=torch.float64))
        self.register_buffer("precision", torch.eye(anchors, dtype=torch.float64))
        self.relevance = nn.Parameter(torch.zeros(features, dtype=torch.float64))
        # Logarithms of the common inverse length scale, of the signal and of the noise.
        self.settings = nn.Parameter(torch.tensor([0.0, -0.5, -0.5], dtype=torch.float64))

    def forward(self, context: Tensor) -> Tensor:
        parts = []
        for rows in context.double().split(_ROWS_AT_ONCE):
            kernel = self._kernel(rows, self.anchors)
            variance = self._covariance(rows).diag() - ((kernel @ self.precision) * kernel).sum(1)
            parts.append(self._outputs(kernel @ self.weights, variance))
        return torch.cat(parts)[None]

    def fit(self, sample: Sample, groups: Tensor, generator: torch.Generator) -> Tensor | None:
        """Maximise the marginal likelihood. If it helps, return each row's outputs as the other groups predict them."""
        context, errors = sample.context.double(), sample.error.double()
        errors = errors.clamp(errors.median() - _LARGEST_ERROR, errors.median() + _LARGEST_ERROR)
        few = torch.randperm(len(errors), generator=generator)[:_ROWS_FOR_SETTINGS]
        optimiser = torch.optim.Adam(self.requires_grad_().parameters(), 0.15, betas=(0.8, 0.95))
        for _ in range(_STEPS):
            root = torch.linalg.cholesky(self._covariance(context[few]))
            misfit = errors[few] @ torch.cholesky_solve(errors[few, None], root)[:, 0]
            optimiser.zero_grad()
            (root.diag().log().sum() + (misfit + (self.relevance / _RELEVANCE_PRIOR).square().sum()) / 2).backward()
            optimiser.step()
        self.requires_grad_(False)

        self.anchors, self.precision = context, self._covariance(context).inverse().contiguous()
        self.weights = self.precision @ errors
        held_out = (self.precision * (groups[:, None] == groups)).inverse()
        misses = held_out @ self.weights
        if not shift_helps(sample, (errors - misses).float()):
            return None
        # The settings were fitted on these rows too. This is Akaike's correction, with half of them free.
        optimism = 1 + sum(map(len, self.parameters())) / (2 * len(groups.unique()))
        return self._outputs(errors - optimism * misses, held_out.diag())

    def _outputs(self, shift: Tensor, variance: Tensor) -> Tensor:
        spread, middle = torch.std_mean(-self.precision.diag().log())
        doubt = (variance.log() - middle) / spread.clamp_min(_LEAST_SPREAD)
        return torch.stack([shift, doubt.clamp(-REACH, REACH)], 1).float()

    def _covariance(self, context: Tensor) -> Tensor:
        noise = (2 * self.settings[2]).exp() + 1e-3
        return self._kernel(context, context) + noise * torch.eye(len(context))

    def _kernel(self, one: Tensor, other: Tensor) -> Tensor:
        """Matérn 3/2, plus a plane."""
        scales = (self.relevance + self.settings[0]).exp() * (3 / len(self.relevance)) ** 0.5
        distance = torch.cdist(one * scales, other * scales)
        smooth = (1 + distance) * (2 * self.settings[1] - distance).exp()
        return smooth + _MEAN_SLOPE * one[:, :1] * other[:, 0] + _OTHER_SLOPES * one @ other.T + 1
