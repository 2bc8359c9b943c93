"""How unfamiliar a molecule is, from how often its atoms' surroundings were seen in training.

Only counts under hashes are kept, so a model holds no structures.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from molnf.chem.graph import Graphs
from molnf.models.card import DOMAINS

# The shares of held-out compounds that are `inside`, and `inside` or at the `edge`.
_DOMAIN_SHARES = (0.6, 0.92)


class Novelty(nn.Module):
    """A score near 0 for chemistry seen many times, and near 1 or above for chemistry never seen."""

    counts: Tensor
    largest: Tensor
    limits: Tensor

    def __init__(self, buckets: int) -> None:
        super().__init__()
        self.register_buffer("counts", torch.zeros(buckets, dtype=torch.uint8))
        self.register_buffer("largest", torch.ones(1, dtype=torch.float64))
        self.register_buffer("limits", torch.zeros(len(_DOMAIN_SHARES), dtype=torch.float64))

    @classmethod
    def of(cls, graphs: Graphs) -> "Novelty":
        hashes = _surroundings(graphs)
        novelty = cls(8 * len(np.unique(hashes)) + 1)
        buckets = len(novelty.counts)
        once_a_molecule = np.unique(graphs.owners * buckets + (hashes % buckets).astype(np.int64))
        novelty.counts[:] = torch.from_numpy(np.bincount(once_a_molecule % buckets, minlength=buckets).clip(max=255))
        novelty.largest[0] = np.quantile(graphs.sizes, 0.99)
        return novelty

    def forward(self, graphs: Graphs) -> NDArray[np.float64]:
        return self._scores(graphs, self._counts(graphs))

    def _scores(self, graphs: Graphs, counts: NDArray[np.uint8]) -> NDArray[np.float64]:
        rarity = (1.0 + counts) ** -0.5
        strangest_atom = np.zeros(len(graphs))
        np.maximum.at(strangest_atom, graphs.owners, rarity[0])
        oversize = np.log(graphs.sizes / self.largest.item()).clip(min=0)
        return graphs.total(rarity[1:].mean(0)) / graphs.sizes + strangest_atom / 2 + oversize

    def set_limits(self, held_out_scores: NDArray[np.float64]) -> None:
        self.limits[:] = torch.from_numpy(np.quantile(held_out_scores, _DOMAIN_SHARES))

    def with_domains(self, graphs: Graphs) -> tuple[NDArray[np.float64], list[str]]:
        counts = self._counts(graphs)
        scores = self._scores(graphs, counts)
        # Rounded, since the order of a sum must not decide a class.
        classes = np.searchsorted(self.limits.numpy().round(9), scores.round(9))
        # A small molecule's surroundings are rare even if it was trained on, so having none unseen is enough.
        unseen = graphs.total((counts == 0).any(0))
        classes[(unseen == 0) & (graphs.sizes <= self.largest.item())] = 0
        return scores, [DOMAINS[index] for index in classes]

    def _counts(self, graphs: Graphs) -> NDArray[np.uint8]:
        return self.counts.numpy()[_surroundings(graphs) % len(self.counts)]


def _surroundings(graphs: Graphs) -> NDArray[np.uint64]:
    """A hash of each atom with its neighbours out to 0, 1 and 2 bonds, shape (3, atoms)."""
    hashes = [_scramble(graphs.atoms.astype(np.uint64))]
    for _ in range(2):
        running = np.concatenate([np.zeros(1, np.uint64), hashes[-1][graphs.neighbours].cumsum()])
        hashes.append(_scramble(hashes[-1] * np.uint64(3) + np.diff(running[graphs.first_neighbours])))
    return np.stack(hashes)


def _scramble(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        values = values * np.uint64(multiplier)
        values ^= values >> np.uint64(29)
    return values
