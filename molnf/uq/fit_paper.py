"""The published fit: a fixed number of epochs on resampled errors (Algorithm 2), with the τ-weighted loss (Eq. 8)."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from molnf.uq.flow import FIRST_SPLINE, LOCATION, LOG_SCALE, SHRINK, Conditioner, normal_log_density
from molnf.uq.recipe import Recipe
from molnf.uq.sample import Sample

_MIN_SPREAD = 1e-3
_NO_SHRINKING = 30.0  # its sigmoid is 1


def prior_log_density(error: Tensor, spread: Tensor) -> Tensor:
    """log p_MCD: a Gaussian with the mean and variance of the draws."""
    spread = spread.clamp_min(_MIN_SPREAD)
    return normal_log_density(error / spread) - spread.log()


def fit_paper(
    conditioners: Sequence[Conditioner],
    samples: Sequence[Sample],
    log_weights: Tensor,
    recipe: Recipe,
    generator: torch.Generator,
) -> None:
    """Fit each conditioner to its own sample, all in one stack. `log_weights` (members, n) is log p_MCD / τ."""
    members, count = log_weights.shape
    _, features, hidden = conditioners[0].first.weight.shape
    outputs = conditioners[0].last.weight.shape[-1]
    stack = Conditioner(members, features, conditioners[0].strong, hidden, outputs)
    stack.randomise(generator)
    stack.linear.bias.data[..., SHRINK] = _NO_SHRINKING
    stack.linear.weight.requires_grad_(False)
    # The published flow is conditional splines over one trainable Gaussian: the context sets nothing but the knots.
    conditional = torch.arange(outputs) >= FIRST_SPLINE
    gaussian = torch.isin(torch.arange(outputs), torch.tensor([LOCATION, LOG_SCALE]))
    stack.linear.bias.register_hook(lambda gradient: gradient * gaussian)
    optimiser = torch.optim.Adam([p for p in stack.parameters() if p.requires_grad], recipe.learning_rate, fused=True)

    context, error, bound = (torch.cat([getattr(s, name) for s in samples]) for name in ("context", "error", "bound"))
    starts = count * torch.arange(members)[:, None]
    for _ in range(recipe.epochs):
        resampled = Sample(context, error, torch.cat([_one_offset(s, generator) for s in samples]), bound)
        order = starts + torch.rand(members, count, generator=generator).argsort(1)
        for rows in order.tensor_split(math.ceil(count / recipe.batch_size), 1):
            batch = resampled[rows]
            parameters = torch.addcmul(stack.linear.bias, stack.deep(batch.context), conditional)
            weights = log_weights.flatten()[rows].softmax(1)
            optimiser.zero_grad()
            (-(weights * batch.likelihood(parameters.unsqueeze(-2), recipe.splines)[1]).sum()).backward()
            optimiser.step()
    for member, conditioner in enumerate(conditioners):
        conditioner.load_state_dict({name: value[member, None] for name, value in stack.state_dict().items()})


def _one_offset(sample: Sample, generator: torch.Generator) -> Tensor:
    count, components = sample.offsets.shape
    return sample.offsets.gather(1, torch.randint(components, (count, 1), generator=generator))
