"""A whole model: structures in, a distribution and a domain class for each out."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from molnf.chem.graph import Graphs, Ints
from molnf.chem.prepare import Prepared, prepare
from molnf.chem.units import Floats
from molnf.models.assay import Assay
from molnf.models.card import Card
from molnf.models.ensemble import Ensemble, Outputs
from molnf.models.gnn import Gnn, GnnConfig
from molnf.models.novelty import Novelty
from molnf.models.runtime import check_device, one_thread
from molnf.models.storage import ModelFile
from molnf.uq.distribution import PredictiveDistribution
from molnf.uq.draws import Draws
from molnf.uq.head import Head

_PURE_WATER = 1.74  # logS of 55 mol/L


@dataclass(frozen=True)
class Prediction:
    """One entry for each structure given. Those that cannot be scored have NaN, and no domain."""

    prepared: Prepared
    distribution: PredictiveDistribution
    domains: list[str]
    molar_masses: Floats


class Model(nn.Module):
    """`heads` and `novelty` hold one entry for each endpoint of the card. `assay` adapts the centre to a laboratory."""

    trained_on: Tensor

    def __init__(
        self,
        card: Card,
        ensemble: Ensemble,
        heads: Sequence[Head],
        novelty: Sequence[Novelty],
        trained_on: Ints,
        assay: Assay | None = None,
    ) -> None:
        super().__init__()
        self.card, self.ensemble, self.assay = card, ensemble, assay
        self.heads, self.novelty = nn.ModuleList(heads), nn.ModuleList(novelty)
        self.register_buffer("trained_on", torch.from_numpy(np.unique(trained_on)))

    def predict(self, structures: Sequence[str], endpoint: str | None = None, *, keep: bool = False) -> Prediction:
        """With `keep`, the standardised molecules are in `prepared.parents`."""
        prepared = prepare(structures, self.card.structures, self.card.allowed_elements, keep=keep)
        distribution, domains = self.assess(prepared.graphs, endpoint, rows=prepared.rows, count=len(structures))
        all_domains, masses = np.full(len(structures), "", object), np.full(len(structures), np.nan)
        all_domains[prepared.rows], masses[prepared.rows] = domains, prepared.graphs.molar_masses()
        return Prediction(prepared, distribution, all_domains.tolist(), masses)

    def assess(
        self, graphs: Graphs, endpoint: str | None = None, *, rows: Ints | None = None, count: int = 0
    ) -> tuple[PredictiveDistribution, list[str]]:
        """The distribution and domain of each graph. With `rows`, the distribution is spread over `count` rows."""
        index = self.index_of(endpoint)
        with torch.inference_mode(), one_thread():
            novelty, domains = self.novelty_of(endpoint).with_domains(graphs)
            outputs = self.ensemble(graphs)
            if self.card.unit:  # a sum over atoms can run away on a giant molecule
                outputs.centres.clamp_(max=_PURE_WATER)
            if self.assay is None:
                draws = outputs.draws(index, novelty)
            else:
                draws = self.assay.draws(outputs, graphs.molar_masses(), novelty)
            if rows is not None and len(rows) < count:
                draws = Draws(*(_spread(part, rows, count) for part in vars(draws).values()))
            return self.heads[index](draws), domains

    def centres(self, outputs: Outputs, molar_masses: Floats, endpoint: str | None) -> Tensor:
        """The mean of the draws, through which gradients can flow."""
        if self.assay is None:
            return outputs.centres[:, self.index_of(endpoint)]
        return self.assay(outputs, molar_masses)

    def index_of(self, endpoint: str | None) -> int:
        return list(self.card.endpoints).index(self.card.endpoint(endpoint))

    def novelty_of(self, endpoint: str | None) -> Novelty:
        return cast(Novelty, self.novelty[self.index_of(endpoint)])

    def has_seen(self, key_hashes: Ints) -> np.ndarray:
        return np.isin(key_hashes, self.trained_on.numpy())

    def to_file(self) -> ModelFile:
        architecture = {
            "networks": [asdict(member.config) for member in self.ensemble.members],
            "heads": [_saved_config(cast(Head, head)) for head in self.heads],
            "assay": None if self.assay is None else self.assay.config,
        }
        tensors = {name: tensor.cpu().contiguous().numpy() for name, tensor in self.state_dict().items()}
        return ModelFile.pack(self.card, architecture, tensors)

    @classmethod
    def from_file(cls, file: ModelFile, device: str = "cpu") -> "Model":
        check_device(device)
        architecture, tensors = file.description["architecture"], file.tensors()
        with torch.random.fork_rng(devices=[]):
            configs = [GnnConfig(**fields | {"dense": tuple(fields["dense"])}) for fields in architecture["networks"]]
            model = cls(
                file.card,
                Ensemble([Gnn(config) for config in configs]),
                [Head(**config) for config in architecture["heads"]],
                [Novelty(len(tensors[f"novelty.{index}.counts"])) for index in range(len(file.card.endpoints))],
                tensors["trained_on"],
                architecture["assay"] and Assay(**architecture["assay"]),
            )
        model.load_state_dict({name: torch.tensor(array) for name, array in tensors.items()})
        model.ensemble.to(device)
        return model


@lru_cache(maxsize=4)
def loaded(file: ModelFile, device: str = "cpu") -> Model:
    """The model in this file, built once a process."""
    return Model.from_file(file, device)


def _saved_config(head: Head) -> dict[str, Any]:
    """A molecule's embedding is too wide for its head to have anchors, so the format has no place for them."""
    return {name: size for name, size in head.config.items() if name != "anchors"}


def _spread(values: Tensor, rows: Ints, count: int) -> Tensor:
    return values.new_full((count, values.shape[1]), torch.nan).index_copy(0, torch.from_numpy(rows), values)
