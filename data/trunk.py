"""Pre-training on computed descriptors. The trunk sees no measured value and no test compound."""

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.nn import global_add_pool

from data.descriptors import ADDITIVE, NAMES
from data.pool import pool
from data.steps import step
from molnf.models.finetune import TRUNK
from molnf.models.gnn import Gnn, GnnConfig
from molnf.models.training import Schedule, train

_SCHEDULE = Schedule(epochs=18, batch_size=64, learning_rate=1.5e-3, weight_decay=0.05, anneal=True)
_EMPHASIS = {"MolLogP": 25, "TPSA": 5, "MolWt": 5, "AromaticShare": 3, "Symmetry": 5, "NumRotatableBonds": 3}
_ATOM_WEIGHTS = torch.tensor([0.2, 0.05, 0.05, 0.2])
# `explain` fades atoms in. Some molecules are shown faded, so that the network has a meaning along that path.
_FADED_SHARE = 0.15
_FADED_WEIGHTS = torch.tensor([0.6, 0.15, 0.15])


def build_trunk() -> None:
    state = step("trunk", _pretrain)
    safetensors.torch.save_file({name: value.half() for name, value in state.items()}, TRUNK)


def _pretrain() -> dict[str, Tensor]:
    structures, additive = pool(), [NAMES.index(name) for name in ADDITIVE]
    graphs, sums = structures.graphs, torch.from_numpy(structures.descriptors[:, additive])
    # Other counts and sizes are compressed, so that a few giant molecules do not set their scale.
    is_additive = np.isin(NAMES, ADDITIVE)
    targets = _standardised(np.where(is_additive, structures.descriptors, np.arcsinh(structures.descriptors / 2)))
    atom_targets = _standardised(structures.atom_descriptors)
    shares = torch.from_numpy(structures.atom_descriptors[:, : len(additive)]) / sums.std(0)
    empty = -sums.mean(0) / sums.std(0)
    weights = torch.tensor([_EMPHASIS.get(name, 1.0) for name in NAMES])
    weights /= weights.sum()

    torch.manual_seed(0)
    config = GnnConfig(outputs=len(NAMES))
    network = Gnn(config)
    from_embedding, from_atoms = nn.Linear(2 * config.width, len(NAMES)), nn.Linear(config.width, len(_ATOM_WEIGHTS))

    def loss(batch: Tensor) -> Tensor:
        chosen, atoms = graphs[batch.numpy()], graphs.atom_numbers(batch.numpy())
        owners, faded = torch.from_numpy(chosen.owners), torch.rand(len(batch), 1) < _FADED_SHARE
        uneven = torch.rand(len(batch), 1)[owners] + 0.5 * torch.randn(len(owners), 1)
        presence = torch.where(faded[owners], uneven.clamp(0, 1), 1.0)
        states = network.atom_states(chosen, presence)
        embedding = network.readout(global_add_pool(states * presence, owners), torch.from_numpy(chosen.sizes))
        predicted = network.output(network.dense(embedding))
        predicted = predicted + from_embedding(embedding) * torch.from_numpy(~is_additive)
        partial_sums = empty + global_add_pool(shares[atoms] * presence, owners)
        return (
            _miss(predicted, targets[batch], ~faded) @ weights
            + _miss(from_atoms(states), atom_targets[atoms], ~faded[owners]) @ _ATOM_WEIGHTS
            + _miss(predicted[:, additive], partial_sums, faded, beta=0.1) @ _FADED_WEIGHTS
        )

    def report() -> None:
        with torch.no_grad():
            print(f"pre-training loss {loss(torch.arange(0, len(graphs), 100)):.4f}", flush=True)

    everything = nn.ModuleList([network, from_embedding, from_atoms])
    train(everything, loss, torch.arange(len(graphs)), _SCHEDULE, after_epoch=report)
    return {name: value for name, value in network.state_dict().items() if not name.startswith("output.")}


def _miss(predicted: Tensor, expected: Tensor, counted: Tensor, beta: float = 0.5) -> Tensor:
    return (F.smooth_l1_loss(predicted, expected, reduction="none", beta=beta) * counted).mean(0)


def _standardised(columns: NDArray[np.float32]) -> Tensor:
    """A value that RDKit could not compute becomes the mean."""
    columns = np.where(np.isfinite(columns), columns, np.nan)
    scaled = (columns - np.nanmean(columns, 0)) / np.maximum(np.nanstd(columns, 0), 0.05)
    return torch.tensor(np.nan_to_num(scaled).clip(-8, 8))
