"""The published base models, as settings of our own networks and training loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from molnf.chem.graph import Graphs
from molnf.models.gnn import Gnn, GnnConfig
from molnf.models.mlp import MlpConfig, MlpStack
from molnf.models.training import Schedule, train

QUANTILES = (0.05, 0.5, 0.95)


@dataclass(frozen=True)
class Examples:
    """Inputs, as a float tensor (n, features) or as `Graphs`, and their targets."""

    x: Any
    y: Tensor

    @property
    def are_graphs(self) -> bool:
        return isinstance(self.x, Graphs)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Any) -> "Examples":
        numbers = torch.arange(len(self))[rows].numpy()
        return Examples(self.x[numbers], self.y[numbers])


def pinball(outputs: Tensor, y: Tensor) -> Tensor:
    """The quantile losses of each row, added."""
    errors = y[..., None] - outputs
    return (errors * (torch.tensor(QUANTILES) - (errors < 0).float())).sum(-1)


def squared_error(outputs: Tensor, y: Tensor) -> Tensor:
    return (outputs[..., 0] - y).square()


@dataclass(frozen=True)
class Learner:
    """A network, its loss and its schedule."""

    network: MlpConfig | GnnConfig
    schedule: Schedule
    loss: Callable[[Tensor, Tensor], Tensor] = pinball

    def rescheduled(self, **changes: Any) -> Self:
        return replace(self, schedule=replace(self.schedule, **changes))

    def fit(self, sets: Sequence[Examples], seed: int = 0) -> list[nn.Module]:
        """One trained network for each set of examples. Dense networks are all trained at once, as a stack."""
        if isinstance(self.network, MlpConfig):
            return self._fit_stack(self.network, sets, seed)
        return [self._fit_gnn(self.network, examples, seed * 1009 + index) for index, examples in enumerate(sets)]

    def _fit_stack(self, config: MlpConfig, sets: Sequence[Examples], seed: int) -> list[nn.Module]:
        x, y = torch.cat([examples.x for examples in sets]), torch.cat([examples.y for examples in sets])
        sizes = torch.tensor([len(examples) for examples in sets])[:, None]
        rows = sizes.cumsum(0) - sizes + torch.arange(int(sizes.max())) % sizes  # a shorter set repeats a few rows
        stack = MlpStack(config, x.shape[1], len(sets), seed)
        # Added over members, so that each has the gradient it would have alone.
        train(stack, lambda batch: self.loss(stack(x[batch]), y[batch]).mean(1).sum(), rows, self.schedule, seed)
        return [stack.member(index) for index in range(len(sets))]

    def _fit_gnn(self, config: GnnConfig, examples: Examples, seed: int) -> nn.Module:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            gnn = Gnn(config)

        def batch_loss(rows: Tensor) -> Tensor:
            batch = examples[rows]
            return self.loss(gnn(batch.x), batch.y).mean()

        train(gnn, batch_loss, torch.arange(len(examples)), self.schedule, seed)
        return gnn


_PAPER_SCHEDULE = Schedule(epochs=100, batch_size=32, learning_rate=5e-4, weight_decay=1e-6)
DQR = Learner(MlpConfig(), _PAPER_SCHEDULE)
PAPER_GNN = Learner(
    GnnConfig(
        width=64,
        layers=3,
        residual=False,
        sum_readout=False,
        batch_norm=True,
        dense=(300, 300),
        dropout=0.15,
        dropout_throughout=True,
        outputs=len(QUANTILES),
    ),
    _PAPER_SCHEDULE,
)
TUTORIAL_MLP = Learner(
    MlpConfig(hidden=(20, 5), outputs=1, dropout=0.0, batch_norm=False, he_normal=True),
    Schedule(epochs=300, batch_size=16, learning_rate=0.01, betas=(0.85, 0.999)),
    squared_error,
)


def atom_counts(graphs: Graphs) -> Tensor:
    """How many atoms of each molecule have each feature: an h(x) that has seen no labels."""
    features, rows = graphs.atom_features()
    return torch.from_numpy(np.add.reduceat(features[rows], graphs.first_atoms[:-1])).log1p()
