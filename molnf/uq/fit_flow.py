"""The default recipe's flow: one conditioner for each fold, given more freedom only while held-out rows gain by it."""

import copy
from dataclasses import dataclass

import torch
from torch import Tensor

from molnf.uq.fit_folds import EarlyStop, Folds, beats_chance
from molnf.uq.flow import FIRST_SPLINE, LOCATION, LOG_SCALE, SHRINK, SKEW, TAIL, Conditioner, off_centre
from molnf.uq.recipe import Recipe
from molnf.uq.sample import Sample


@dataclass(frozen=True)
class _Stage:
    """The flow parameters that each path of the conditioner may move. The linear path's bias moves them all."""

    linear: tuple[int, ...]
    deep: slice | None = None
    shifts: bool = False
    share_of_steps: float = 1.0


_STAGES = (
    _Stage(linear=(LOG_SCALE,)),
    _Stage(linear=(LOG_SCALE, LOCATION, SKEW), shifts=True),
    _Stage(linear=(LOG_SCALE,), deep=slice(LOG_SCALE, LOG_SCALE + 1), share_of_steps=0.25),
    _Stage(linear=(LOG_SCALE,), deep=slice(None), shifts=True),
)
# Standard deviations of the normal priors on the linear path, which carry the fit when rows are few.
_BIAS_PRIOR = {LOCATION: 100.0, LOG_SCALE: 2.0, SHRINK: 1.0, SKEW: 0.6, TAIL: 0.3}
_KNOT_PRIOR = 0.3
_SLOPE_PRIOR = {LOCATION: 0.5, LOG_SCALE: 0.15, SKEW: 0.2}
_CENTRING = 30.0
_LINEAR_STEPS = 60


def fit_flow(conditioner: Conditioner, sample: Sample, folds: Folds, recipe: Recipe) -> None:
    """Maximise the likelihood of the mixture (Eq. 6), stage by stage."""

    def score(model: Conditioner) -> Tensor:
        return sample.likelihood(folds.held_out(model, sample.context)[:, None], recipe.splines)[1]

    conditioner.randomise(folds.generator)
    conditioner.linear.bias.data[..., LOCATION] = sample.error.median()
    for stage in _STAGES:
        if stage.shifts and not recipe.shift:
            continue
        trainer = _Trainer(copy.deepcopy(conditioner), stage, sample, folds, recipe)
        if stage.deep:
            steps = max(1, round(stage.share_of_steps * recipe.max_steps))
            stop = EarlyStop(steps, interval=max(10, len(sample.error) // 200), patience=3)
            candidate = stop.run(trainer.model, trainer.step, score)
        else:
            candidate = trainer.anneal()
        if stage is _STAGES[0] or beats_chance(score(candidate) - score(conditioner)):
            conditioner.load_state_dict(candidate.state_dict())


class _Trainer:
    def __init__(self, model: Conditioner, stage: _Stage, sample: Sample, folds: Folds, recipe: Recipe) -> None:
        self.model, self.stage, self.sample, self.folds, self.recipe = model, stage, sample, folds, recipe
        betas = (0.9 if stage.deep else 0.8, 0.99)
        self.optimiser = torch.optim.Adam(model.requires_grad_().parameters(), recipe.learning_rate, betas, fused=True)
        outputs = range(model.linear.bias.shape[-1])
        self.bias_prior = torch.tensor([_BIAS_PRIOR.get(index, _KNOT_PRIOR) for index in outputs])
        self.slope_prior = torch.tensor([_SLOPE_PRIOR.get(index, 1.0) for index in outputs])
        linear_free = torch.tensor([index in stage.linear for index in outputs])
        deep_free = torch.tensor([index in outputs[stage.deep or slice(0)] for index in outputs])
        model.linear.weight.register_hook(lambda gradient: gradient * linear_free)
        for parameter in model.last.parameters():
            parameter.register_hook(lambda gradient: gradient * deep_free)

    def anneal(self) -> Conditioner:
        """The linear path is convex enough, and held by its priors, so it simply runs to convergence."""
        for step in range(_LINEAR_STEPS):
            self.optimiser.param_groups[0]["lr"] = 0.08 * (1 - step / _LINEAR_STEPS)
            self.step()
        return self.model

    def step(self) -> None:
        model, batch = self.model, self.sample[self.folds.batch(self.recipe.batch_size)]
        parameters = model(batch.context) if self.stage.deep else model.linear(batch.context[..., : model.strong])
        likelihood = batch.likelihood(parameters.unsqueeze(-2), self.recipe.splines)[1].mean(1)
        standardised = torch.cat([model.linear.bias / self.bias_prior, model.linear.weight / self.slope_prior], 1)
        penalty = 0.5 * standardised.square().sum((1, 2)) / self.folds.training_sizes[:, 0]
        if not self.recipe.shift:  # with the median off the location, a change of width would move it
            knots = model.linear.bias[:, 0, FIRST_SPLINE:].unflatten(1, (self.recipe.splines, -1))
            penalty = penalty + _CENTRING * off_centre(knots).square().sum(1)
        self.optimiser.zero_grad()
        (penalty - likelihood).sum().backward()
        # One wild outlier in a batch would otherwise stall Adam for hundreds of steps.
        torch.nn.utils.clip_grad_norm_(model.parameters(), 10.0, foreach=True)
        self.optimiser.step()
