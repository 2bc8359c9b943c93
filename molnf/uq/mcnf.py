"""MCNF around any trained torch regressor that has dropout."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn

from molnf.uq.batches import batches, shuffles
from molnf.uq.distribution import PredictiveDistribution, as_tensor
from molnf.uq.draws import Draws, dropout_draws
from molnf.uq.head import Head
from molnf.uq.recipe import Recipe, as_recipe


class MCNF:
    """Gives a trained network a calibrated predictive distribution. The network is never changed.

        dist = MCNF(net).fit(x_held_out, y_held_out).predict(x_new)
        lower, upper = dist.interval(0.9)

    Inputs are tensors, arrays, or a loader of whatever the network takes, PyG batches included.

    Args:
        net: A regressor that calls dropout.
        layer: The module whose output is h(x). By default h(x) is the input of the last linear layer.
        recipe: "default", "paper" or a `Recipe`.
        output: The column to model, if the network has several.
        extras: Turns all its outputs (n, outputs) into a few strong context features (n, k), such as a log-scale.
        seed: Fixes the dropout masks and the fit.
        shared_masks: If false, each row gets masks of its own, as in training, and so depends on its batch.
    """

    def __init__(
        self,
        net: nn.Module,
        layer: str | None = None,
        recipe: Recipe | str = "default",
        *,
        output: int | None = None,
        extras: Callable[[Tensor], Tensor] | None = None,
        seed: int = 0,
        shared_masks: bool = True,
    ) -> None:
        self.net, self.layer, self.recipe, self.output, self.seed = net, layer, as_recipe(recipe), output, seed
        self.extras, self.shared_masks = extras, shared_masks
        self.head: Head | None = None

    def fit(self, x: Any, y: Any = None, *, bound: Any = None, groups: Any = None) -> Self:
        """Fit on rows that the network was not trained on ("paper" uses its training rows).

        Leave `y` out if a loader carries the targets, as the last item of its tuples or as `batch.y`.
        `bound` and `groups` are as in `Head.fit`.
        """
        if shuffles(x) and any(column is not None for column in (y, bound, groups)):
            raise ValueError("The loader shuffles, so its rows would not match y. Build it with shuffle=False.")
        draws, carried = self._run(x)
        if y is None and carried is None:
            raise ValueError("There are no targets. Pass y, or a loader whose batches carry them.")
        targets = carried if y is None else y
        self.head = Head.fit(draws, targets, self.recipe, bound=bound, groups=groups, seed=self.seed)
        return self

    def predict(self, x: Any) -> PredictiveDistribution:
        """The distribution of each row, in the order that `x` gives them."""
        if self.head is None:
            raise ValueError("This MCNF is not fitted yet. Call fit(x, y) first.")
        return self.head(self.draws(x))

    def draws(self, x: Any) -> Draws:
        """The network's dropout draws and h(x) for each row."""
        return self._run(x)[0]

    def _run(self, x: Any) -> tuple[Draws, Tensor | None]:
        chunks, targets = [], []
        draw = partial(dropout_draws, passes=self.recipe.passes, layer=self.layer, output=self.output, seed=self.seed)
        with torch.random.fork_rng(devices=[]):  # iterating a loader draws a seed
            torch.default_generator.manual_seed(self.seed)
            for inputs, y in batches(self.net, x):
                chunks.append(draw(self.net, *inputs, extras=self.extras, shared_masks=self.shared_masks))
                if y is not None:
                    targets.append(as_tensor(y).flatten())
        if not chunks:
            raise ValueError("The input has no rows.")
        return Draws.concatenate(chunks), torch.cat(targets) if targets else None


def fit_together(models: Sequence[MCNF], inputs: Sequence[Any], targets: Sequence[Any]) -> None:
    """Fit models with published recipes in one loop, each to its own rows. See `Head.fit_stack`."""
    draws = [model.draws(x) for model, x in zip(models, inputs, strict=True)]
    heads = Head.fit_stack(draws, targets, [model.recipe for model in models], seed=models[0].seed)
    for model, head in zip(models, heads, strict=True):
        model.head = head
