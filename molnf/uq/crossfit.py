"""MCNF for small data: every row trains the networks and also fits the head."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import torch
from torch import nn

from molnf.uq.distribution import PredictiveDistribution, as_tensor
from molnf.uq.draws import Draws
from molnf.uq.head import Head
from molnf.uq.mcnf import MCNF
from molnf.uq.recipe import Recipe, as_recipe


class CrossFitMCNF:
    """One head over several networks, where network k was trained on the rows with `fold != k`.

    Args:
        fold: The fold of each training row, from 0 to len(nets) - 1.
        embed: Inputs -> h(x), of shape (n, d). It must not depend on the labels, so that it means the same in
            every fold. The default, for tables, is the inputs themselves.
        options: `output` and `extras`, as in `MCNF`.
    """

    def __init__(
        self,
        nets: Sequence[nn.Module],
        fold: Any,
        recipe: Recipe | str = "default",
        *,
        embed: Callable[[Any], Any] = lambda x: x,
        seed: int = 0,
        **options: Any,
    ) -> None:
        self.fold, self.recipe, self.embed, self.seed = as_tensor(fold).long(), as_recipe(recipe), embed, seed
        if self.fold.unique().tolist() != list(range(len(nets))):
            raise ValueError(f"The folds must be numbered from 0 to {len(nets) - 1}, one for each network.")
        self.members = [MCNF(net, recipe=recipe, seed=seed, **options) for net in nets]
        self.head: Head | None = None

    def fit(self, x: Any, y: Any) -> Self:
        """Fit on the training rows, each predicted by the network that did not see it."""
        if len(x) != len(self.fold):
            raise ValueError(f"There are folds for {len(self.fold)} rows, but the input has {len(x)}.")
        each = self._each(x)
        out_of_fold = Draws.concatenate(each)[self.fold * len(x) + torch.arange(len(x))]
        self.head = Head.fit(out_of_fold, y, self.recipe, rivals=each, seed=self.seed)
        return self

    def predict(self, x: Any) -> PredictiveDistribution:
        if self.head is None:
            raise ValueError("This CrossFitMCNF is not fitted yet. Call fit(x, y) first.")
        return self.head(self.draws(x))

    def draws(self, x: Any) -> Draws:
        """The networks' common mean, plus deviations that each has from its own mean.

        Their disagreement is left out, because the out-of-fold draws that fitted the head cannot show it.
        """
        each = self._each(x)
        values = torch.stack([draws.values for draws in each])
        means = values.mean(2, keepdim=True)
        passes = torch.arange(values.shape[2])
        deviations = (values - means)[passes % len(values), :, passes].T
        extras = [draws.extras for draws in each if draws.extras is not None]
        return Draws(
            means.mean(0) + deviations - deviations.mean(1, keepdim=True),
            each[0].embedding,
            torch.stack(extras).mean(0) if extras else None,
        )

    def _each(self, x: Any) -> list[Draws]:
        embedding = as_tensor(self.embed(x)).flatten(1).float()
        return [replace(member.draws(x), embedding=embedding) for member in self.members]
