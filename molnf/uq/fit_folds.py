"""The default recipe's fit: one conditioner for each fold, given more freedom only while held-out rows gain by it."""

import copy
from dataclasses import dataclass

import torch
from torch import Tensor

from molnf.uq.flow import LOCATION, LOG_SCALE, SHRINK, SKEW, TAIL, Conditioner, mixture_probit
from molnf.uq.recipe import Recipe
from molnf.uq.sample import Sample


@dataclass(frozen=True)
class _Stage:
    """The flow parameters that each path of the conditioner may move. The linear path's bias moves them all."""

    linear: tuple[int, ...]
    deep: slice | None = None
    shifts: bool = False


_STAGES = (
    _Stage(linear=(LOG_SCALE,)),
    _Stage(linear=(LOG_SCALE, LOCATION, SKEW), shifts=True),
    _Stage(linear=(LOG_SCALE,), deep=slice(LOG_SCALE, LOG_SCALE + 1)),
    _Stage(linear=(LOG_SCALE,), deep=slice(None), shifts=True),
)
# Standard deviations of the normal priors on the linear path, which carry the fit when rows are few.
_BIAS_PRIOR = {LOCATION: 100.0, LOG_SCALE: 2.0, SHRINK: 1.0, SKEW: 0.6, TAIL: 0.3}
_KNOT_PRIOR = 0.3
_SLOPE_PRIOR = {LOCATION: 0.5, LOG_SCALE: 0.15, SKEW: 0.2}
_LINEAR_STEPS = 60
_AVERAGING = 0.1


def assign_folds(groups: Tensor, folds: int, generator: torch.Generator) -> Tensor:
    """A fold for each row, with each group whole in one fold and the folds as even as that allows."""
    _, group_of_row, sizes = groups.unique(return_inverse=True, return_counts=True)
    shuffled = torch.randperm(len(sizes), generator=generator)
    loads, fold_of_group, counts = [0] * folds, [0] * len(sizes), sizes.tolist()
    for group in shuffled[sizes[shuffled].argsort(descending=True, stable=True)].tolist():
        fold_of_group[group] = lightest = loads.index(min(loads))
        loads[lightest] += counts[group]
    return torch.tensor(fold_of_group)[group_of_row]


def fit_folds(
    conditioner: Conditioner, sample: Sample, fold: Tensor, recipe: Recipe, generator: torch.Generator
) -> Tensor:
    """Fit member k on the rows outside fold k, and return each row's probit from the member that never saw it."""
    fit = _FoldFit(sample, fold, recipe, generator)
    conditioner.randomise(generator)
    conditioner.linear.bias.data[..., LOCATION] = sample.error.median()
    for stage in _STAGES:
        if stage.shifts and not recipe.shift:
            continue
        candidate = fit.train(conditioner, stage)
        gain = fit.held_out(candidate)[1] - fit.held_out(conditioner)[1]
        # A wrong shift harms the point prediction, so it must gain by more than chance would.
        margin = 1.5 * gain.std() / len(gain) ** 0.5 if stage.shifts else 0.0
        if stage is _STAGES[0] or gain.mean() > margin:
            conditioner.load_state_dict(candidate.state_dict())
    return mixture_probit(fit.held_out(conditioner)[0].double())


class _FoldFit:
    def __init__(self, sample: Sample, fold: Tensor, recipe: Recipe, generator: torch.Generator) -> None:
        self.sample, self.recipe, self.generator = sample, recipe, generator
        held = fold == torch.arange(int(fold.max()) + 1)[:, None]
        # For each member, its training rows first and its held-out rows last.
        self.order = held.to(torch.int8).argsort(dim=1, stable=True)
        self.training_sizes = (~held).sum(1, keepdim=True)
        self.held_rows = self.order[:, int(self.training_sizes.min()) :]
        self.is_held = held.gather(1, self.held_rows)
        self.row_order = self.held_rows[self.is_held].argsort()

    def train(self, start: Conditioner, stage: _Stage) -> Conditioner:
        """A trained copy. A deep stage returns the running average of weights that did best on held-out rows."""
        model = copy.deepcopy(start).requires_grad_()
        if stage.deep is None:
            optimiser = torch.optim.Adam(model.linear.parameters(), betas=(0.8, 0.99), fused=True)
            for step in range(_LINEAR_STEPS):
                optimiser.param_groups[0]["lr"] = 0.08 * (1 - step / _LINEAR_STEPS)
                self._step(model, stage, optimiser)
            return model
        optimiser = torch.optim.Adam(model.parameters(), self.recipe.learning_rate, betas=(0.9, 0.99), fused=True)
        average, best = copy.deepcopy(start), start
        best_score, best_step = self.held_out(start)[1].mean(), 0
        interval = max(10, len(self.sample.error) // 200)
        for step in range(1, self.recipe.max_steps + 1):
            self._step(model, stage, optimiser)
            with torch.no_grad():
                for mean, current in zip(average.parameters(), model.parameters(), strict=True):
                    mean.lerp_(current, 1 / (1 + _AVERAGING * step))
            if step % interval == 0 or step == self.recipe.max_steps:
                score = self.held_out(average)[1].mean()
                if score > best_score + 1e-3:
                    best, best_score, best_step = copy.deepcopy(average), score, step
                elif step >= 1.2 * best_step + 3 * interval:
                    break
        return best

    @torch.no_grad()
    def held_out(self, model: Conditioner) -> tuple[Tensor, Tensor]:
        """Each row's z and log-likelihood, from the member that holds it out."""
        parameters = model(self.sample.context[self.held_rows])[self.is_held][self.row_order]
        return self.sample.likelihood(parameters, self.recipe.splines)

    def _step(self, model: Conditioner, stage: _Stage, optimiser: torch.optim.Optimizer) -> None:
        uniform = torch.rand(len(self.order), self.recipe.batch_size, generator=self.generator)
        rows = self.order.gather(1, (uniform * self.training_sizes).long())
        batch = self.sample[rows]
        parameters = model(batch.context) if stage.deep else model.linear(batch.context[..., : model.strong])
        optimiser.zero_grad()
        (-batch.likelihood(parameters, self.recipe.splines)[1].mean(1).sum()).backward()
        self._constrain(model, stage)
        optimiser.step()

    @torch.no_grad()
    def _constrain(self, model: Conditioner, stage: _Stage) -> None:
        """Add the priors' gradients, and drop those of what the stage may not move."""
        weight, bias = model.linear.weight, model.linear.bias
        assert weight.grad is not None and bias.grad is not None
        count = bias.shape[-1]
        rows = self.training_sizes[..., None]
        bias_prior = torch.tensor([_BIAS_PRIOR.get(index, _KNOT_PRIOR) for index in range(count)])
        bias.grad += bias / (rows * bias_prior**2)
        weight.grad += weight / (rows * torch.tensor([_SLOPE_PRIOR.get(index, 1.0) for index in range(count)]) ** 2)
        weight.grad *= torch.tensor([index in stage.linear for index in range(count)])
        if stage.deep is not None:
            free = torch.zeros(count)
            free[stage.deep] = 1
            for parameter in model.last.parameters():
                assert parameter.grad is not None
                parameter.grad *= free
        # One wild outlier in a batch would otherwise stall Adam for hundreds of steps.
        torch.nn.utils.clip_grad_norm_(model.parameters(), 10.0, foreach=True)
