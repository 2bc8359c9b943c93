"""Fitting the pre-trained network to measured values."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from molnf.chem.graph import Graphs, Ints
from molnf.models.gnn import Gnn, GnnConfig
from molnf.models.training import Schedule, train

TRUNK = Path(__file__).parent / "weights" / "trunk.safetensors"
_HUBER = 0.15  # in standard deviations of the target
_SCALE_LOSS = 0.1


@dataclass(frozen=True)
class Labels:
    """Arrays of shape (rows, endpoints). A weight of 0 marks a missing value."""

    values: NDArray[np.float64]
    bounds: Ints  # -1: the true value is below, +1: above, 0: exact
    weights: NDArray[np.float64]


def pretrained(config: GnnConfig) -> Gnn:
    """The shipped trunk, which has seen only computed descriptors, under a blank output layer."""
    network = Gnn(config)
    blank = {f"output.{name}": torch.zeros_like(value) for name, value in network.output.state_dict().items()}
    network.load_state_dict(safetensors.torch.load_file(TRUNK) | blank)
    return network


def finetune(
    graphs: Graphs,
    labels: Labels,
    rows: Ints,
    schedule: Schedule,
    seed: int = 0,
    device: str = "cpu",
    after_epoch: Callable[[], None] = lambda: None,
) -> Gnn:
    """A network whose outputs are each endpoint's centre, in the target's unit, then the log of its expected error."""
    count = labels.values.shape[1]
    known = labels.values[rows][labels.weights[rows] > 0]
    middle, spread = known.mean(), known.std() or 1.0
    values, bounds, weights = (
        torch.tensor(array, dtype=torch.float32, device=device)
        for array in ((labels.values - middle) / spread, labels.bounds, labels.weights)
    )
    with torch.random.fork_rng(devices=[]):
        network = pretrained(replace(GnnConfig(), outputs=2 * count)).to(device)

    def loss(batch: Tensor) -> Tensor:
        centre, log_scale = network(graphs[batch.numpy()]).split(count, dim=1)
        miss = censored_miss(centre, values[batch], bounds[batch])
        log_scale = log_scale - 1
        laplace = miss.detach().abs() * (-log_scale).exp() + log_scale
        huber = F.smooth_l1_loss(miss, torch.zeros_like(miss), reduction="none", beta=_HUBER)
        return (weights[batch] * (huber + _SCALE_LOSS * laplace * (bounds[batch] == 0))).sum(1).mean()

    train(network, loss, torch.from_numpy(rows), schedule, seed, after_epoch)
    network.requires_grad_(False).cpu()
    network.output.weight[:count] *= spread
    network.output.bias[:count] = network.output.bias[:count] * spread + middle
    return network


def censored_miss(centre: Tensor, value: Tensor, bound: Tensor) -> Tensor:
    """Value minus centre, or zero where the value is a bound that the centre respects."""
    miss = value - centre
    return torch.where(miss * bound < 0, 0.0, miss)
