"""The one training loop, for every network in the project."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Schedule:
    """How to optimise. `anneal` gives one-cycle AdamW with clipped gradients; without it, plain Adam."""

    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.0
    betas: tuple[float, float] = (0.9, 0.999)
    anneal: bool = False


def train(
    network: nn.Module,
    batch_loss: Callable[[Tensor], Tensor],
    rows: Tensor,
    schedule: Schedule,
    seed: int = 0,
    after_epoch: Callable[[], None] = lambda: None,
) -> None:
    """Minimise `batch_loss(row numbers)` over shuffled batches of `rows`, and leave the network in eval mode.

    `rows` has shape (n,), or (members, n) for stacked networks that each shuffle rows of their own.
    """
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = (torch.optim.AdamW if schedule.anneal else torch.optim.Adam)(
        parameters, schedule.learning_rate, schedule.betas, weight_decay=schedule.weight_decay, fused=True
    )
    # Batches of nearly equal size: BatchNorm fails on a last batch of one.
    batches = math.ceil(rows.shape[-1] / schedule.batch_size)
    steps = schedule.epochs * batches
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        for epoch in range(schedule.epochs):
            network.train()
            shuffled = rows.gather(-1, torch.rand(rows.shape).argsort(-1))
            for step, batch in enumerate(shuffled.tensor_split(batches, -1), start=epoch * batches):
                optimiser.zero_grad()
                batch_loss(batch).backward()
                if schedule.anneal:
                    optimiser.param_groups[0]["lr"] = schedule.learning_rate * _one_cycle((step + 0.5) / steps)
                    nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
                optimiser.step()
            network.eval()
            after_epoch()


def _one_cycle(done: float, warm_up: float = 0.08) -> float:
    return min(done / warm_up, (1 - done) / (1 - warm_up))
