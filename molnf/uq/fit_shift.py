"""Learning what the network's errors still have in common: a shift of the location, fitted before the flow.

Learnt within the flow, a shift would make the training rows' errors, and so the widths, too small.
"""

import copy

import torch
from torch import Tensor
from torch.nn import functional as F

from molnf.uq.fit_folds import EarlyStop, Folds, beats_chance
from molnf.uq.flow import Conditioner
from molnf.uq.recipe import Recipe
from molnf.uq.sample import Sample

_LOGISTIC_RATE = 1.35  # the logistic distribution nearest to the one that Huber's loss implies


def fit_shift(shifter: Conditioner, sample: Sample, folds: Folds, recipe: Recipe) -> Tensor | None:
    """Fit `shifter`. If it helps, return each row's shift (n, 1) from the member that held it out."""
    model = copy.deepcopy(shifter).requires_grad_()
    model.randomise(folds.generator)
    model.linear.bias.data[:] = sample.error.median()
    decay = 100 / len(sample.error)
    optimiser = torch.optim.AdamW(model.parameters(), 1e-2, betas=(0.9, 0.99), weight_decay=decay, fused=True)

    def step() -> None:
        batch = sample[folds.batch(recipe.batch_size)]
        optimiser.zero_grad()
        _loss(batch, model(batch.context)[..., 0]).mean(1).sum().backward()
        optimiser.step()

    def score(candidate: Conditioner) -> Tensor:
        return -_loss(sample, folds.held_out(candidate, sample.context)[:, 0])

    stop = EarlyStop(2 * recipe.max_steps, interval=max(25, len(sample.error) // 200), patience=6)
    best = stop.run(model, step, score)
    shifter.load_state_dict(best.state_dict())
    held_out = folds.held_out(best, sample.context)
    return held_out if shift_helps(sample, held_out[:, 0]) else None


def shift_helps(sample: Sample, held_out_shift: Tensor) -> bool:
    return beats_chance(_loss(sample, sample.error.median()) - _loss(sample, held_out_shift))


def _loss(sample: Sample, shift: Tensor) -> Tensor:
    """Huber's loss, and for a censored row the log-probability of its side under the matching distribution."""
    miss = sample.error - shift
    exact = F.huber_loss(miss, torch.zeros_like(miss), reduction="none")
    if not sample.bound.any():
        return exact
    return torch.where(sample.bound == 0, exact, F.softplus(_LOGISTIC_RATE * sample.bound * miss))
