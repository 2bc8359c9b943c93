"""The message-passing network."""

import warnings
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from molnf.chem.graph import ATOM_FEATURES, Graphs
from molnf.models.runtime import compiler_deferred

with compiler_deferred():
    from torch_geometric.nn import GraphConv, global_add_pool

_TYPICAL_ATOMS = 20


@dataclass(frozen=True)
class GnnConfig:
    """The defaults keep dropout out of message passing, so that it runs once however many draws are taken."""

    width: int = 128
    layers: int = 4
    residual: bool = True  # normalised residual blocks; otherwise plain convolutions
    sum_readout: bool = True  # beside the mean
    batch_norm: bool = False  # after the readout
    dense: tuple[int, ...] = (128,)
    dropout: float = 0.1
    dropout_throughout: bool = False  # otherwise before the last layer only
    outputs: int = 2


class Gnn(nn.Module):
    """`Graphs` to (molecules, outputs). The output of `readout` is the embedding h(x)."""

    def __init__(self, config: GnnConfig) -> None:
        super().__init__()
        self.config = config
        inner_dropout = config.dropout if config.dropout_throughout else 0.0
        self.atoms = nn.Linear(ATOM_FEATURES, config.width)
        nn.init.normal_(self.atoms.weight, std=0.2)
        self.blocks = nn.ModuleList(_Block(config.width, config.residual, inner_dropout) for _ in range(config.layers))
        self.readout = _Readout(config.sum_readout)
        widths = [config.width * (1 + config.sum_readout), *config.dense]
        self.dense = nn.Sequential(nn.BatchNorm1d(widths[0]) if config.batch_norm else nn.Identity())
        for inputs, outputs in pairwise(widths):
            self.dense.extend([nn.Dropout(inner_dropout), nn.Linear(inputs, outputs), nn.ReLU()])
        self.dropout = nn.Dropout(config.dropout)
        self.output = nn.Linear(widths[-1], config.outputs)

    def forward(self, graphs: Graphs) -> Tensor:
        return self.output(self.dropout(self.dense(self.embed(graphs))))

    def embed(self, graphs: Graphs, presence: Tensor | None = None) -> Tensor:
        """`presence`, of shape (atoms, 1), scales what each atom sends to its neighbours and to the readout."""
        return self.readout(_sent(self.atom_states(graphs, presence), presence), graphs)

    def atom_states(self, graphs: Graphs, presence: Tensor | None = None) -> Tensor:
        features, rows, starts, neighbours = (
            torch.from_numpy(array).to(self.output.weight.device)
            for array in (*graphs.atom_features(), graphs.first_neighbours, graphs.neighbours)
        )
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # sparse tensors are "in beta"
            ones = features.new_ones(len(neighbours))
            bonds = torch.sparse_csr_tensor(starts, neighbours, ones, (len(rows),) * 2, check_invariants=False)
        states = self.atoms(features).index_select(0, rows)
        for block in self.blocks:
            states = block(states, bonds, presence)
        return states


class _Block(nn.Module):
    def __init__(self, width: int, residual: bool, dropout: float) -> None:
        super().__init__()
        self.convolution = _BondConvolution(width, width)
        self.residual = residual
        if residual:
            self.norm = nn.LayerNorm(width)
            self.mix = nn.Linear(width, width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, bonds: Tensor, presence: Tensor | None) -> Tensor:
        own = self.norm(states) if self.residual else states
        update = self.dropout(self.convolution((_sent(own, presence), own), bonds).relu_())
        return self.mix(update).add_(states) if self.residual else update


def _sent(states: Tensor, presence: Tensor | None) -> Tensor:
    return states if presence is None else states * presence.to(states.device)


class _BondConvolution(GraphConv):
    """Bond orders are among the atoms' features, so all messages are summed by one sparse product."""

    def message_and_aggregate(self, edge_index: Tensor, x: tuple[Tensor, Tensor]) -> Tensor:
        return _SymmetricProduct.apply(edge_index, x[0])


class _SymmetricProduct(torch.autograd.Function):
    """Bonds run both ways, so the gradient needs no transposed matrix, which torch is slow to build."""

    @staticmethod
    def forward(ctx: Any, matrix: Tensor, states: Tensor) -> Tensor:
        ctx.matrix = matrix
        return _sum_neighbours(matrix, states)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, _sum_neighbours(ctx.matrix, gradient)


def _sum_neighbours(matrix: Tensor, states: Tensor) -> Tensor:
    return nn.functional.embedding_bag(
        matrix.col_indices(), states.detach(), matrix.crow_indices(), mode="sum", include_last_offset=True
    )


class _Readout(nn.Module):
    def __init__(self, with_sum: bool) -> None:
        super().__init__()
        self.with_sum = with_sum

    def forward(self, states: Tensor, graphs: Graphs) -> Tensor:
        owners, sizes = (torch.from_numpy(array).to(states.device) for array in (graphs.owners, graphs.sizes))
        total = global_add_pool(states, owners, size=len(graphs))
        mean = total / sizes[:, None]
        return torch.cat([mean, total / _TYPICAL_ATOMS], dim=1) if self.with_sum else mean
