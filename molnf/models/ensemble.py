"""Fine-tuned networks as one predictor that gives dropout draws."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from molnf.chem.graph import Graphs
from molnf.chem.units import Floats
from molnf.models.gnn import Gnn
from molnf.uq.draws import Draws, dropout_masks

PASSES = 50
# On a CPU, atoms whose states stay in cache together.
_ATOMS_AT_ONCE = {"cpu": 2_400, "cuda": 100_000}


class Outputs(NamedTuple):
    """Means over the members, but for `deviations`, which are pooled from them."""

    centres: Tensor  # (molecules, endpoints)
    log_scales: Tensor  # (molecules, endpoints)
    deviations: Tensor  # (molecules, endpoints, passes): each dropout draw less their mean
    embedding: Tensor  # (molecules, features); members grew from one trunk, so their features line up

    def draws(self, endpoint: int, novelty: Floats) -> Draws:
        extras = torch.stack([self.log_scales[:, endpoint], torch.from_numpy(novelty).float()], dim=1)
        return Draws(self.centres[:, endpoint, None] + self.deviations[:, endpoint], self.embedding, extras)


class Ensemble(nn.Module):
    """Dropout comes just before the last layer, so all the draws are one product with masks that the model stores."""

    masks: Tensor

    def __init__(self, members: Sequence[Gnn]) -> None:
        super().__init__()
        self.members = list(members)
        self.networks = nn.ModuleList(members)
        config = members[0].config
        self.register_buffer("masks", dropout_masks(config.dense[-1:], config.dropout, PASSES, seed=0))
        self.requires_grad_(False).eval()

    def forward(self, graphs: Graphs) -> Outputs:
        parts = [[member.embed(batch) for member in self.members] for batch in self._batches(graphs)]
        return self.from_embeddings([torch.cat(embeddings) for embeddings in zip(*parts, strict=True)])

    def from_embeddings(self, embeddings: Sequence[Tensor]) -> Outputs:
        outputs, deviations = [], []
        all_masks = self.masks.tensor_split(len(self.members))
        for member, embedding, masks in zip(self.members, embeddings, all_masks, strict=True):
            hidden = member.dense(embedding)
            outputs.append(member.output(hidden))
            weights = member.output.weight.chunk(2)[0][:, None] * (masks - masks.mean(0))
            deviations.append(torch.einsum("nh,eph->nep", hidden, weights))
        centres, log_scales = torch.stack(outputs).mean(0).cpu().chunk(2, dim=1)
        return Outputs(centres, log_scales, torch.cat(deviations, 2).cpu(), torch.stack(list(embeddings)).mean(0).cpu())

    def _batches(self, graphs: Graphs) -> Iterator[Graphs]:
        count = min(len(graphs), -(-len(graphs.atoms) // _ATOMS_AT_ONCE[self.masks.device.type]))
        return (
            iter([graphs]) if count <= 1 else (graphs[rows] for rows in np.array_split(np.arange(len(graphs)), count))
        )
