"""Choosing the paper's τ, which it leaves to be tuned by hand."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from molnf.uq.distribution import as_tensor
from molnf.uq.mcnf import MCNF, fit_together
from molnf.uq.metrics import interval_score

TAUS = (1e2, 2e2, 3e2, 1e3, 2e3, 5e3, 1e4, 5e4, 1e5, 1e6)


def fit_each_tau(model: MCNF, x: Any, y: Any, taus: Sequence[float] = TAUS) -> list[MCNF]:
    """A fitted copy of a model with the published recipe, for each τ."""
    if model.recipe.cross_fit:
        raise ValueError('τ belongs to the published loss. Build the model with recipe="paper".')
    copies = [copy(model) for _ in taus]
    for each, tau in zip(copies, taus, strict=True):
        each.recipe = replace(model.recipe, tau=tau)
    fit_together(copies, [x] * len(taus), [y] * len(taus))
    return copies


def best_on_validation(models: Sequence[MCNF], x: Any, y: Any, level: float = 0.9) -> MCNF:
    """The model with the lowest mean interval score on rows that neither it nor its network has seen."""
    y = as_tensor(y).flatten()

    def score(model: MCNF) -> float:
        lower, upper = model.predict(x).interval(level)
        return float(interval_score(y, lower, upper, level).mean())

    return min(models, key=score)
