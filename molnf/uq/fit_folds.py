"""Training one network for each fold, all at once, and scoring each row by the network that did not see it."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from molnf.uq.flow import Conditioner

_MIN_GAIN = 1e-3
_AVERAGING = 0.1  # the running average of the weights reaches back over this share of the steps so far


def assign_folds(groups: Tensor, folds: int, generator: torch.Generator) -> Tensor:
    """A fold for each row, with each group whole in one fold and the folds as even as that allows."""
    _, group_of_row, sizes = groups.unique(return_inverse=True, return_counts=True)
    shuffled = torch.randperm(len(sizes), generator=generator)
    loads, fold_of_group, counts = [0] * folds, [0] * len(sizes), sizes.tolist()
    for group in shuffled[sizes[shuffled].argsort(descending=True, stable=True)].tolist():
        fold_of_group[group] = lightest = loads.index(min(loads))
        loads[lightest] += counts[group]
    return torch.tensor(fold_of_group)[group_of_row]


class Folds:
    """Member k of a stack trains on the rows outside fold k."""

    def __init__(self, fold: Tensor, generator: torch.Generator) -> None:
        self.generator = generator
        held = fold == torch.arange(int(fold.max()) + 1)[:, None]
        self.training_sizes = (~held).sum(1, keepdim=True)
        self._order = held.to(torch.int8).argsort(dim=1, stable=True)  # training rows first, held-out rows last
        self._last_rows = self._order[:, int(self.training_sizes.min()) :]
        self._is_held = held.gather(1, self._last_rows)
        self._row_order = self._last_rows[self._is_held].argsort()

    def batch(self, size: int) -> Tensor:
        """Random training rows for each member: (members, size)."""
        uniform = torch.rand(len(self._order), size, generator=self.generator)
        return self._order.gather(1, (uniform * self.training_sizes).long())

    @torch.no_grad()
    def held_out(self, model: Conditioner, context: Tensor) -> Tensor:
        """Each row's output from the member that holds it out."""
        return model(context[self._last_rows])[self._is_held][self._row_order]


@dataclass(frozen=True)
class EarlyStop:
    """Scores are checked every `interval` steps; the wait for a better one grows with the steps already taken."""

    max_steps: int
    interval: int
    patience: int

    def run(self, model: Conditioner, step: Callable[[], None], score: Callable[[Conditioner], Tensor]) -> Conditioner:
        """Call `step` to train `model`, and return the running average of its weights that scored highest."""
        average, best = copy.deepcopy(model), copy.deepcopy(model)
        best_score, best_step = score(model).mean(), 0
        for count in range(1, self.max_steps + 1):
            step()
            with torch.no_grad():
                for mean, current in zip(average.parameters(), model.parameters(), strict=True):
                    mean.lerp_(current, 1 / (1 + _AVERAGING * count))
            if count % self.interval == 0 or count == self.max_steps:
                if (current_score := score(average).mean()) > best_score + _MIN_GAIN:
                    best, best_score, best_step = copy.deepcopy(average), current_score, count
                elif count >= 1.2 * best_step + self.patience * self.interval:
                    break
        return best


def beats_chance(gain: Tensor) -> bool:
    """Whether the rows' mean gain is over its standard error."""
    return bool(gain.mean() > gain.std() / len(gain) ** 0.5)
