"""The conformal correction: a smooth monotone map that makes held-out PIT values uniform.

It acts on probits, Φ⁻¹(PIT), where the identity is a straight line and the tails stay open.
"""

import numpy as np
import torch
from torch import Tensor

from molnf.uq.flow import spline, spline_through

LEVELS = np.array([0.001, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 0.999])
KNOT_COUNT = 3 * (len(LEVELS) + 1) - 1
_LIMIT = 8.0
_PRIOR_ROWS = 50  # perfectly calibrated pseudo-rows, which hold the map near the identity when real rows are few
_MAX_POOLING_GAIN = 0.3
_EDGES = np.linspace(-6, 6, 2401)


def correct(probit: Tensor, knots: Tensor, inverse: bool = False) -> tuple[Tensor, Tensor]:
    """The corrected probit and the log-slope of the map."""
    return spline(probit, knots, _LIMIT, inverse)


def fit_correction(probits: Tensor, bound: Tensor) -> Tensor:
    """The knots of the map. `bound` is -1 where the true probit is below the one given, +1 where above, else 0."""
    cdf = np.append(0, _cell_masses(probits.numpy(), bound.numpy()).cumsum())
    rows = len(probits) + _PRIOR_ROWS
    # A new row falls below the k-th of n with probability k / (n + 1), so quantiles lie a little further out.
    quantiles = np.interp(0.5 + (LEVELS - 0.5) * (rows + 1) / rows, cdf, _EDGES)
    targets = torch.special.ndtri(torch.from_numpy(LEVELS)).numpy()
    supported = np.minimum(LEVELS, 1 - LEVELS) * rows >= 2.5
    sources = targets + np.interp(targets, targets[supported], (quantiles - targets)[supported])
    # Tied values would put two knots in one place.
    gaps = np.linspace(-0.04, 0.04, len(LEVELS))
    sources = np.maximum.accumulate(sources.clip(-7, 7) - gaps) + gaps
    x, y = (torch.tensor([-_LIMIT, *points, _LIMIT], dtype=torch.float64) for points in (sources, targets))
    return spline_through(x, y)


def pooling_factor(held_out: Tensor, each: Tensor) -> float:
    """How much less the probits of averaged members spread than `held_out`, which come from single members.

    A member's squared error is the average's plus its squared distance from the average. That distance shows even
    on training rows, in the probits of `each` member (members, n). Ignoring it makes intervals too wide.
    """
    disagreement = each.clamp(-3, 3).var(0, correction=0).mean()
    share = disagreement / held_out.clamp(-3, 3).square().mean().clamp_min(1)
    return float(1 - share.clamp_max(_MAX_POOLING_GAIN)) ** 0.5


def _cell_masses(probits: np.ndarray, bound: np.ndarray) -> np.ndarray:
    """Turnbull's estimate: a censored row spreads its weight over the cells that it could lie in."""
    inside = probits.clip(_EDGES[0], _EDGES[-1])
    below, exact, above = (np.histogram(inside[bound == side], _EDGES)[0] for side in (-1, 0, 1))
    mass = np.diff(torch.special.ndtr(torch.from_numpy(_EDGES)).numpy())
    known = exact + _PRIOR_ROWS * mass
    for _ in range(200 if bound.any() else 1):
        claims = _reverse_cumsum(below / mass.cumsum()) + (above / _reverse_cumsum(mass)).cumsum()
        mass = known + mass * claims
        mass /= mass.sum()
    return mass


def _reverse_cumsum(values: np.ndarray) -> np.ndarray:
    return values[::-1].cumsum()[::-1]
