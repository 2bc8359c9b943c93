"""Distillation: one network, as fast as any teacher, that learns their blend over many structures."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from molnf.chem.graph import Graphs, Ints
from molnf.models.ensemble import Ensemble
from molnf.models.gnn import Gnn
from molnf.models.training import Schedule, train

SCHEDULE = Schedule(epochs=9, batch_size=64, learning_rate=1.2e-3, weight_decay=0.01, anneal=True)
_ENDPOINT_WEIGHTS = torch.tensor([0.5, 0.2, 0.3])
# The heads were fitted on the teachers' embeddings and expected errors, so the student must keep those too.
_SCALE_LOSS, _EMBEDDING_LOSS = 0.3, 0.3


def mean_network(networks: Sequence[Gnn]) -> Gnn:
    """Networks fine-tuned from one trunk stay close enough for the mean of their weights to be a good start."""
    mean = copy.deepcopy(networks[0])
    states = [network.state_dict() for network in networks]
    mean.load_state_dict({name: torch.stack([state[name] for state in states]).mean(0) for name in states[0]})
    return mean


def as_ensemble(student: Gnn, graphs: Graphs, teachers_deviations: Tensor) -> Ensemble:
    """Scale the student's dropout masks, so that its draws spread as the teachers' did when the heads were fitted."""
    ensemble = Ensemble([student])
    ratio = (teachers_deviations.std(2) / ensemble(graphs).deviations.std(2)).median()
    ensemble.masks = 1 + ratio * (ensemble.masks - 1)
    return ensemble


def distil(
    start: Gnn, graphs: Graphs, rows: Ints, centres: Tensor, log_scales: Tensor, embedding: Tensor, schedule: Schedule
) -> Gnn:
    student = copy.deepcopy(start).requires_grad_()
    spread = embedding.std(0)

    def loss(batch: Tensor) -> Tensor:
        own = student.embed(graphs[batch.numpy()])
        centre, log_scale = student.output(student.dense(own)).chunk(2, dim=1)
        miss = F.smooth_l1_loss(centre, centres[batch], reduction="none", beta=0.2)
        miss = miss + _SCALE_LOSS * F.smooth_l1_loss(log_scale, log_scales[batch], reduction="none", beta=0.2)
        return miss.mean(0) @ _ENDPOINT_WEIGHTS + _EMBEDDING_LOSS * ((own - embedding[batch]) / spread).square().mean()

    train(student, loss, torch.from_numpy(rows), schedule)
    return student.requires_grad_(False)
