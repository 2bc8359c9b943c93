"""The message-passing network."""

import warnings
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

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
        owners, sizes = (self._tensor(array) for array in (graphs.owners, graphs.sizes))

        def total(per_atom: Tensor) -> Tensor:
            return global_add_pool(_sent(per_atom, presence), owners, size=len(graphs))

        # The last block ends in a linear step, which is cheaper after the sum over atoms than before it.
        states, update = self._last_update(graphs, presence)
        atoms = total(states.new_ones(len(states), 1))
        return self.readout(self._blocks[-1].merge(total(states), total(update), atoms), sizes)

    def atom_states(self, graphs: Graphs, presence: Tensor | None = None) -> Tensor:
        """What the readout sums."""
        return self._blocks[-1].merge(*self._last_update(graphs, presence))

    def _last_update(self, graphs: Graphs, presence: Tensor | None) -> tuple[Tensor, Tensor]:
        features, kinds = map(self._tensor, graphs.atom_features())
        starts, neighbours = self._tensor(graphs.first_neighbours), self._tensor(graphs.neighbours)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # sparse tensors are "in beta"
            ones = features.new_ones(len(neighbours))
            bonds = torch.sparse_csr_tensor(starts, neighbours, ones, (len(kinds),) * 2, check_invariants=False)
        distinct = self.atoms(features)
        states, update = distinct.index_select(0, kinds), self._blocks[0](distinct, bonds, presence, kinds)
        for before, block in pairwise(self._blocks):
            states = before.merge(states, update)
            update = block(states, bonds, presence)
        return states, update

    @property
    def _blocks(self) -> list["_Block"]:
        return cast(list[_Block], list(self.blocks))

    def _tensor(self, array: Any) -> Tensor:
        return torch.from_numpy(array).to(self.output.weight.device)


class _Block(nn.Module):
    def __init__(self, width: int, residual: bool, dropout: float) -> None:
        super().__init__()
        self.convolution = _BondConvolution(width, width)
        self.residual = residual
        if residual:
            self.norm = nn.LayerNorm(width)
            self.mix = nn.Linear(width, width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, bonds: Tensor, presence: Tensor | None, kinds: Tensor | None = None) -> Tensor:
        """Each atom's update. With `kinds`, `states` has a row for each kind of atom, and is transformed only once."""
        own = self.norm(states) if self.residual else states
        return self.dropout(self.convolution(own, bonds, presence, kinds).relu_())

    def merge(self, states: Tensor, update: Tensor, atoms: Tensor | None = None) -> Tensor:
        """The new states or, given sums over so many `atoms`, their sum."""
        if not self.residual:
            return update
        bias = self.mix.bias if atoms is None else atoms * self.mix.bias
        return (states + bias).addmm_(update, self.mix.weight.T)


def _sent(states: Tensor, presence: Tensor | None) -> Tensor:
    return states if presence is None else states * presence.to(states.device)


class _BondConvolution(GraphConv):
    """Bond orders are among the atoms' features, so all messages are summed by one sparse product."""

    def forward(self, states: Tensor, bonds: Tensor, presence: Tensor | None, kinds: Tensor | None) -> Tensor:
        messages = F.linear(states, self.lin_rel.weight)
        own = F.linear(states, self.lin_root.weight, self.lin_rel.bias)
        if kinds is not None:
            messages, own = messages.index_select(0, kinds), own.index_select(0, kinds)
        return own.add_(self.propagate(bonds, x=(_sent(messages, presence), None), edge_weight=None))

    def message_and_aggregate(self, edge_index: Tensor, x: tuple[Tensor, None]) -> Tensor:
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
    return F.embedding_bag(
        matrix.col_indices(), states.detach(), matrix.crow_indices(), mode="sum", include_last_offset=True
    )


class _Readout(nn.Module):
    def __init__(self, with_sum: bool) -> None:
        super().__init__()
        self.with_sum = with_sum

    def forward(self, total: Tensor, sizes: Tensor) -> Tensor:
        mean = total / sizes[:, None]
        return torch.cat([mean, total / _TYPICAL_ATOMS], dim=1) if self.with_sum else mean
