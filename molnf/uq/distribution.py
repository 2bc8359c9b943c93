"""The predictive distribution of a batch of rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Distribution, constraints
from torch.distributions.utils import lazy_property

from molnf.uq.conformal import correct
from molnf.uq.flow import Flow, mixture_probit, normal_log_density

_CHUNK = 16_384  # entries × components evaluated at once, which bounds memory and stays in cache
_FAR = 1e30  # stands in for an infinite value


def as_tensor(values: Any) -> Tensor:
    """Numbers in any container as a float64 tensor on the CPU."""
    if isinstance(values, Tensor):
        return values.detach().to("cpu", torch.float64)
    return torch.from_numpy(np.array(values, dtype=np.float64))


class PredictiveDistribution(Distribution):
    """For each row, a mixture of one flow centred on several draws, with an optional conformal correction g:

        F(y) = Φ(g(Φ⁻¹(mean_i Φ(flow(y - centre_i)))))

    Arguments broadcast against the rows: a scalar, (n,), (m, 1) or (m, n). Rows with NaN draws give NaN.
    `dist[rows]` selects rows. Get one from `MCNF.predict` or by calling a `Head`.
    """

    arg_constraints: dict[str, constraints.Constraint] = {}  # noqa: RUF012
    support = constraints.real

    def __init__(
        self,
        centre: Tensor,
        offsets: Tensor,
        parameters: Tensor,
        *,
        unit: float,
        splines: int,
        correction: Tensor | None,
        max_level: float,
    ) -> None:
        """`offsets` (n, components) from the `centre`, and `parameters` (n, components or 1, _), are in `unit`s."""
        super().__init__(centre.shape, validate_args=False)
        self.max_level = max_level
        self._unit, self._splines, self._correction = unit, splines, correction
        self._dtype = centre.dtype
        self._centre = centre.reshape(-1).double()
        self._offsets = offsets.reshape(-1, offsets.shape[-1]).double()
        self._parameters = parameters.reshape(-1, *parameters.shape[-2:]).double()
        self._valid = (self._centre + self._offsets.sum(-1) + self._parameters.sum((1, 2))).isfinite()
        self._rows = torch.arange(len(self._centre)).reshape(centre.shape)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> "PredictiveDistribution":
        rows = self._rows[index]
        return PredictiveDistribution(
            self._centre[rows].to(self._dtype),
            self._offsets[rows],
            self._parameters[rows],
            unit=self._unit,
            splines=self._splines,
            correction=self._correction,
            max_level=self.max_level,
        )

    def __repr__(self) -> str:
        count = len(self._centre)
        medians = self._quantiles(self._rows.flatten()[:5], torch.tensor(0.5, dtype=torch.float64)).tolist()
        shown = ", ".join([f"{median:.4g}" for median in medians] + ["…"] * (count > 5))
        return f"PredictiveDistribution(rows={count}, median=[{shown}])"

    def log_prob(self, value: Any) -> Tensor:
        return self._each(self._log_prob, self._rows, as_tensor(value)).to(self._dtype)

    def cdf(self, value: Any) -> Tensor:
        return self._each(self._cdf, self._rows, as_tensor(value)).to(self._dtype)

    def icdf(self, value: Any) -> Tensor:
        probability = as_tensor(value)
        if ((probability < 0) | (probability > 1)).any():
            raise ValueError("Probabilities must lie between 0 and 1.")
        return self._quantiles(self._rows, probability).to(self._dtype)

    def interval(self, level: float = 0.9) -> tuple[Tensor, Tensor]:
        """The central interval that holds `level` of the probability, as (lower, upper)."""
        if not 0 < level < 1:
            raise ValueError(f"The level must lie between 0 and 1, such as 0.9, not {level}.")
        if level > self.max_level + 1e-12:
            raise ValueError(
                f"The {round(self.max_level / (1 - self.max_level))} rows that calibrated this model support no level "
                f"above {int(self.max_level * 1e5) / 1e5:g}. Ask for less than {level:g}, or calibrate on more rows."
            )
        lower, upper = self.icdf(self._leading(as_tensor([(1 - level) / 2, (1 + level) / 2])))
        return lower, upper

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        uniform = torch.rand((*sample_shape, *self.batch_shape), dtype=torch.float64).clamp_min(1e-16)
        if self._correction is not None:
            return self.icdf(uniform)
        return self._each(self._draw, self._rows, uniform).to(self._dtype)

    @property
    def median(self) -> Tensor:
        return self.icdf(0.5)

    @property
    def mean(self) -> Tensor:
        return self._moments[0]

    @property
    def variance(self) -> Tensor:
        return self._moments[1]

    @lazy_property
    def _moments(self) -> tuple[Tensor, Tensor]:
        """Integrate the CDF on a grid laid between quantiles, so that it follows each row's own shape."""
        posts = self._quantiles(self._rows, self._leading(torch.special.ndtr(torch.linspace(-5, 5, 17).double())))
        steps = self._leading(torch.arange(12) / 12)
        grid = (posts[:-1, None] + steps * posts.diff(dim=0)[:, None]).flatten(0, 1)
        mass = self._each(self._cdf, self._rows, grid).diff(dim=0)
        mass, middles = mass / mass.sum(0), (grid[1:] + grid[:-1]) / 2
        mean = (mass * middles).sum(0)
        return mean.to(self._dtype), (mass * (middles - mean).square()).sum(0).to(self._dtype)

    def _leading(self, values: Tensor) -> Tensor:
        return values.reshape(-1, *(1,) * len(self.batch_shape))

    def _each(self, function: Callable[[Tensor, Tensor], Tensor], rows: Tensor, values: Tensor) -> Tensor:
        """Apply `function(rows, values)` to flat chunks of the broadcast entries that are not NaN."""
        try:
            rows, values = torch.broadcast_tensors(rows, values)
        except RuntimeError:
            raise ValueError(
                f"Shape {tuple(values.shape)} does not fit {rows.numel()} rows. "
                "Give a scalar, one value for each row, or shape (m, 1) to apply m values to every row."
            ) from None
        shape, rows, values = rows.shape, rows.flatten(), values.flatten()
        result = torch.full_like(values, torch.nan)
        usable = (self._valid[rows] & ~values.isnan()).nonzero()[:, 0]
        size = max(1, _CHUNK // self._offsets.shape[-1])
        for start in range(0, len(usable), size):
            chunk = usable[start : start + size]
            result[chunk] = function(rows[chunk], values[chunk])
        return result.reshape(shape)

    def _flow(self, rows: Tensor) -> Flow:
        return Flow(self._parameters[rows], self._splines)

    def _mixture(self, rows: Tensor, error: Tensor) -> tuple[Tensor, Tensor]:
        """The probit and log-density of the mixture, before the correction."""
        z, log_density = self._flow(rows).mixture(error, self._offsets[rows])
        return mixture_probit(z), log_density

    def _corrected(self, rows: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        probit, log_density = self._mixture(rows, ((y - self._centre[rows]) / self._unit).clamp(-_FAR, _FAR))
        if self._correction is None:
            return probit, log_density
        corrected, log_slope = correct(probit, self._correction)
        return corrected, log_density + log_slope + normal_log_density(corrected) - normal_log_density(probit)

    def _log_prob(self, rows: Tensor, y: Tensor) -> Tensor:
        return self._corrected(rows, y)[1] - np.log(self._unit)

    def _cdf(self, rows: Tensor, y: Tensor) -> Tensor:
        return 0.5 * torch.erfc(-self._corrected(rows, y)[0] / 2**0.5)

    def _draw(self, rows: Tensor, uniform: Tensor) -> Tensor:
        """Algorithm 1 of the paper: a random draw plus an error from the flow."""
        errors = self._component_quantiles(rows, torch.special.ndtri(uniform))
        chosen = errors.gather(1, torch.randint_like(rows, errors.shape[1])[:, None])
        return self._centre[rows] + self._unit * chosen[:, 0]

    def _component_quantiles(self, rows: Tensor, probit: Tensor) -> Tensor:
        flow = self._flow(rows)
        return flow.from_normal(probit[:, None].expand_as(flow.shrink)) + flow.shrink * self._offsets[rows]

    def _quantiles(self, rows: Tensor, probability: Tensor) -> Tensor:
        probit = torch.special.ndtri(probability)
        target = probit.nan_to_num(0.0, 0.0, 0.0)
        if self._correction is not None and target.numel():
            target = correct(target, self._correction, inverse=True)[0]
        quantiles = self._each(self._solve, rows, target)
        return torch.where(probit.isfinite(), quantiles, quantiles + probit)

    def _solve(self, rows: Tensor, target: Tensor) -> Tensor:
        """Newton's method on the probit, which is nearly linear in y, inside a bracket that always holds the root."""
        quantiles = self._component_quantiles(rows, target)
        error, (low, high) = quantiles.mean(1), quantiles.aminmax(dim=1)
        result, active = torch.empty_like(error), torch.arange(len(rows))
        for iteration in range(100):
            probit, log_density = self._mixture(rows[active], error)
            miss = probit - target[active]
            low, high = torch.where(miss < 0, error, low), torch.where(miss < 0, high, error)
            newton = error - miss * (normal_log_density(probit) - log_density).exp()
            # Convergence is quadratic, so the step after a miss this small leaves one of about 1e-7.
            close = miss.abs() < 3e-4
            # Late on, every other step bisects: Newton alone can bounce between the ends of the bracket.
            trusted = (newton >= low) & (newton <= high) & (close | (iteration < 6 or iteration % 2 == 1))
            error = torch.where(trusted, newton, (low + high) / 2)
            result[active] = error
            unsolved = (~(close & trusted) & (high - low > 1e-9)).nonzero()[:, 0]
            if not len(unsolved):
                break
            active, error, low, high = active[unsolved], error[unsolved], low[unsolved], high[unsolved]
        return self._centre[rows] + self._unit * result
