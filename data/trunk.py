"""Pre-training on computed descriptors. The trunk sees no measured value and no test compound."""

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from data.descriptors import NAMES
from data.pool import pool
from data.steps import step
from molnf.models.finetune import TRUNK
from molnf.models.gnn import Gnn, GnnConfig
from molnf.models.training import Schedule, train

_SCHEDULE = Schedule(epochs=7, batch_size=64, learning_rate=1.5e-3, weight_decay=0.05, anneal=True)
_EMPHASIS = {"MolLogP": 25, "TPSA": 5, "MolWt": 5, "AromaticShare": 3, "Symmetry": 5, "NumRotatableBonds": 3}
_ATOM_WEIGHTS = torch.tensor([0.2, 0.05, 0.05, 0.2])


def build_trunk() -> None:
    state = step("trunk", _pretrain)
    safetensors.torch.save_file({name: value.half() for name, value in state.items()}, TRUNK)


def _pretrain() -> dict[str, Tensor]:
    structures = pool()
    graphs = structures.graphs
    # Counts and sizes are compressed, so that a few giant molecules do not set their scale. LogP stays additive.
    compressed = np.where(np.array(NAMES) == "MolLogP", structures.descriptors, np.arcsinh(structures.descriptors / 2))
    targets, atom_targets = _standardised(compressed), _standardised(structures.atom_descriptors)
    weights = torch.tensor([_EMPHASIS.get(name, 1.0) for name in NAMES])
    weights /= weights.sum()

    torch.manual_seed(0)
    config = GnnConfig(outputs=len(NAMES))
    network = Gnn(config)
    from_embedding, from_atoms = nn.Linear(2 * config.width, len(NAMES)), nn.Linear(config.width, len(_ATOM_WEIGHTS))

    def loss(batch: Tensor) -> Tensor:
        chosen = graphs[batch.numpy()]
        states = network.atom_states(chosen)
        embedding = network.readout(states, chosen)
        predicted = network.output(network.dense(embedding)) + from_embedding(embedding)
        whole = F.smooth_l1_loss(predicted, targets[batch], reduction="none", beta=0.5)
        expected = atom_targets[graphs.atom_numbers(batch.numpy())]
        per_atom = F.smooth_l1_loss(from_atoms(states), expected, reduction="none", beta=0.5)
        return whole.mean(0) @ weights + per_atom.mean(0) @ _ATOM_WEIGHTS

    def report() -> None:
        with torch.no_grad():
            print(f"pre-training loss {loss(torch.arange(0, len(graphs), 100)):.4f}", flush=True)

    everything = nn.ModuleList([network, from_embedding, from_atoms])
    train(everything, loss, torch.arange(len(graphs)), _SCHEDULE, after_epoch=report)
    return {name: value for name, value in network.state_dict().items() if not name.startswith("output.")}


def _standardised(columns: NDArray[np.float32]) -> Tensor:
    """A value that RDKit could not compute becomes the mean."""
    columns = np.where(np.isfinite(columns), columns, np.nan)
    scaled = (columns - np.nanmean(columns, 0)) / np.maximum(np.nanstd(columns, 0), 0.05)
    return torch.tensor(np.nan_to_num(scaled).clip(-8, 8))
