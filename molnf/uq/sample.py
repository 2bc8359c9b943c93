"""The rows that a flow is fitted on, and their likelihood."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from molnf.uq.flow import Flow, mixture_probit


@dataclass(frozen=True)
class Sample:
    """Errors and offsets are measured from the mean of the draws, in the context's unit.

    `bound` is -1 or +1 where the true error is only known to be below or above `error`, and 0 where it is exact.
    """

    context: Tensor
    error: Tensor
    offsets: Tensor
    bound: Tensor

    def __getitem__(self, rows: Any) -> "Sample":
        return Sample(self.context[rows], self.error[rows], self.offsets[rows], self.bound[rows])

    def likelihood(self, parameters: Tensor, splines: int) -> tuple[Tensor, Tensor]:
        """Each component's z, and each row's log-density or, if it is censored, the log-probability of its side."""
        z, log_density = Flow(parameters, splines).mixture(self.error, self.offsets)
        if not self.bound.any():
            return z, log_density
        sides = torch.special.log_ndtr((-self.bound[..., None] * z).clamp(-100, 100))
        return z, torch.where(self.bound == 0, log_density, sides.logsumexp(-1) - math.log(z.shape[-1]))

    def probit(self, parameters: Tensor, splines: int) -> Tensor:
        """Φ⁻¹ of each row's PIT value under its one flow (n, count)."""
        return mixture_probit(self.likelihood(parameters[:, None], splines)[0].double())
