"""The flow that takes an error to a standard normal, and the network that sets its parameters.

    error -> affine -> sinh-arcsinh (skew and tail weight) -> rational-quadratic splines -> z

A row's parameters are one vector: five scalars, then the splines. A vector of zeros is the identity.
"""

import math

import torch
from nflows.transforms.splines import rational_quadratic_spline
from torch import Tensor, nn
from torch.nn import functional as F

from molnf.uq.stacked import StackedLinear

LOCATION, LOG_SCALE, SHRINK, SKEW, TAIL, FIRST_SPLINE = range(6)
SPLINE_RANGE = 3.0
_UNIT_SLOPE = math.log(math.e - 1)  # softplus of this is 1


def parameter_count(splines: int, bins: int) -> int:
    return FIRST_SPLINE + splines * (3 * bins - 1)


def normal_log_density(z: Tensor) -> Tensor:
    return -0.5 * (z.square() + math.log(2 * math.pi))


def spline(x: Tensor, knots: Tensor, limit: float, inverse: bool = False) -> tuple[Tensor, Tensor]:
    """A monotone spline on ±limit, the identity outside, and its log-slope.

    `knots` (..., 3 bins - 1) holds the logits of the widths and heights, then the inner slopes before a softplus.
    """
    bins = (knots.shape[-1] + 1) // 3
    widths, heights, slopes = knots.split([bins, bins, bins - 1], -1)
    parts = (part.expand(*x.shape, -1) for part in (widths, heights, F.pad(slopes, (1, 1)) + _UNIT_SLOPE))
    # The slope is 1 at both ends, so adding back what was clamped continues the spline with no masked copies.
    inside = x.clamp(-limit, limit)
    y, log_slope = rational_quadratic_spline(inside, *parts, inverse, -limit, limit, -limit, limit, 0.0, 0.0, 0.0)
    return y + (x - inside), log_slope


def spline_through(x: Tensor, y: Tensor) -> Tensor:
    """The knots of a spline through increasing points that start at -limit and end at +limit on both axes."""
    secants = y.diff() / x.diff()
    slopes = 2 / (1 / secants[1:] + 1 / secants[:-1])
    return torch.cat([x.diff().log(), y.diff().log(), slopes.expm1().log() - _UNIT_SLOPE])


def off_centre(knots: Tensor) -> Tensor:
    """Zero for a spline that maps 0 to 0: its left bins then have the same share of the width as of the height."""
    bins = (knots.shape[-1] + 1) // 3
    shares = knots[..., : 2 * bins].unflatten(-1, (2, bins)).softmax(-1)[..., : bins // 2].sum(-1)
    return shares[..., 0] - shares[..., 1]


class Flow:
    """The flows of some rows. Errors are (..., components), and `parameters` (..., components or 1, count)."""

    def __init__(self, parameters: Tensor, splines: int) -> None:
        scalars, knots = parameters.tensor_split([FIRST_SPLINE], -1)
        self.location, log_scale, shrink, skew, tail = scalars.unbind(-1)
        self.log_scale = _soft_clip(log_scale, 8.0)
        self.shrink = shrink.sigmoid()
        self.skew = _soft_clip(skew, 2.5)
        self.power = _soft_clip(tail, 1.0).exp()
        # Unbounded knots give bins so thin that the inverse fails.
        self.knots = _soft_clip(knots, 3.5).chunk(splines, -1)

    def mixture(self, error: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
        """Each component's z and the mixture's log-density (Eq. 6), for an error from the mean of the draws."""
        z, log_slope = self.to_normal(error.unsqueeze(-1) - self.shrink * offsets)
        return z, (normal_log_density(z) + log_slope).logsumexp(-1) - math.log(z.shape[-1])

    def to_normal(self, error: Tensor) -> tuple[Tensor, Tensor]:
        """z and log dz/d(error)."""
        u = (error - self.location) * (-self.log_scale).exp()
        angle = self.power * u.asinh() - self.skew
        # Centred and rescaled, so that skew and tail weight leave the median and the density there alone.
        z = (angle.sinh() + self.skew.sinh()) / (self.power * self.skew.cosh())
        log_slope = (angle.cosh() / self.skew.cosh()).log() - 0.5 * u.square().log1p() - self.log_scale
        for knots in self.knots:
            z, step = spline(z, knots, SPLINE_RANGE)
            log_slope = log_slope + step
        return z, log_slope

    def from_normal(self, z: Tensor) -> Tensor:
        for knots in reversed(self.knots):
            z, _ = spline(z, knots, SPLINE_RANGE, inverse=True)
        angle = (z * self.power * self.skew.cosh() - self.skew.sinh()).asinh()
        return ((angle + self.skew) / self.power).sinh() * self.log_scale.exp() + self.location


def mixture_probit(z: Tensor) -> Tensor:
    """Φ⁻¹ of the mean of Φ(z) over the last axis, computed in the nearer tail to keep its precision."""
    side = torch.where(z.sum(-1, keepdim=True) > 0, 1.0, -1.0).to(z)
    tail = 0.5 * torch.erfc(side * z / math.sqrt(2)).mean(-1)
    return -side[..., 0] * torch.special.ndtri(tail.clamp_min(torch.finfo(z.dtype).tiny))


class Conditioner(nn.Module):
    """Context -> flow parameters, for each of several members.

    The first `strong` features of the context have a linear path of their own, which needs few rows to learn.
    """

    def __init__(self, members: int, features: int, strong: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.strong = strong
        self.linear = StackedLinear(members, strong, outputs)
        self.first = StackedLinear(members, features, hidden)
        self.second = StackedLinear(members, hidden, hidden)
        self.last = StackedLinear(members, hidden, outputs)

    def randomise(self, generator: torch.Generator) -> None:
        """The output layers stay at zero, so that fitting starts from the identity."""
        self.first.randomise(generator)
        self.second.randomise(generator)

    def deep(self, context: Tensor) -> Tensor:
        return self.last(self.second(self.first(context).relu_()).relu_())

    def forward(self, context: Tensor) -> Tensor:
        return self.linear(context[..., : self.strong]) + self.deep(context)


def _soft_clip(x: Tensor, limit: float) -> Tensor:
    return limit * (x / limit).tanh()
