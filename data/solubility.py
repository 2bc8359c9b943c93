"""The solubility model: teachers on five folds, heads on their held-out errors, and one student network."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from data import student, teachers
from data.blend import Blend
from data.card import make_card
from data.heads import HeldOut, fit_head
from data.ionisation import ionisation_constants
from data.measurements import ENDPOINTS, TrainingTable, training_table
from data.pool import Described, pool
from data.steps import on_all_cores, step
from molnf.chem.graph import Graphs, Ints
from molnf.models.dataset import hash_keys
from molnf.models.ensemble import Ensemble, Outputs
from molnf.models.fit import held_out_novelty
from molnf.models.gnn import Gnn
from molnf.models.model import Model
from molnf.models.novelty import Novelty

_MEASURED_REPEATS = 3


@dataclass(frozen=True)
class Build:
    """One build's data and teachers."""

    name: str
    table: TrainingTable
    described: Described
    folds: Ints
    networks: list[Gnn]
    held_out: Outputs  # of the network that held each compound out, with centres blended
    blend: Blend  # of the networks, the trees and the kernel model

    def familiar(self, endpoint: str) -> Ints:
        """The compounds that make chemistry familiar. Intrinsic values are few, and lean on those in water."""
        sources = {"intrinsic": ["water", "intrinsic"]}.get(endpoint, [endpoint])
        return np.flatnonzero(self.table.compounds[sources].notna().any(axis=1))

    def held_out_errors(self, endpoint: str) -> HeldOut:
        rows, novelty = self.table.measured(endpoint), np.zeros(len(self.folds))
        for fold in range(teachers.FOLDS):
            own = np.flatnonzero(self.folds == fold)
            novelty[own] = held_out_novelty(self.described.graphs, self.familiar(endpoint), own)
        index, labels, compounds = ENDPOINTS.index(endpoint), self.table.labels, self.table.compounds
        columns = (
            labels.values[:, index],
            labels.bounds[:, index],
            compounds.cluster.to_numpy(),
            compounds[endpoint].to_numpy(),
        )
        return HeldOut(self.held_out.draws(index, novelty), *columns)[rows]


def teach(name: str, withheld: tuple[str, ...]) -> Build:
    table = step(f"{name}/table", training_table, withheld)
    described = step(f"{name}/described", Described.of, table.compounds.parent.tolist())
    graphs, known, folds = described.graphs, described.descriptors, teachers.folds_of(table)
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(teachers.FOLDS)]
    trained_on = [rows for rows, _ in splits] + [np.arange(len(folds))] * teachers.ON_ALL_ROWS
    jobs = [
        partial(step, f"{name}/network-{number}", teachers.train_network, graphs, table.labels, rows, number)
        for number, rows in enumerate(trained_on)
    ]
    networks = on_all_cores(partial.__call__, jobs)
    outputs = [Ensemble([network])(graphs[own]) for network, (_, own) in zip(networks, splits, strict=False)]
    others = [
        step(f"{name}/descriptor-models-{fold}", teachers.descriptor_models, known, table.labels, rows, known[own])
        for fold, (rows, own) in enumerate(splits)
    ]
    order = np.concatenate([own for _, own in splits]).argsort()
    held_out = Outputs(*(torch.cat(parts)[order] for parts in zip(*outputs, strict=True)))
    candidates = np.concatenate([held_out.centres[None], np.concatenate(others, axis=1)[:, order]])
    constants = ionisation_constants(described.smiles)
    blend = Blend.fit(candidates, constants, table)
    held_out = held_out._replace(centres=blend(candidates, constants))
    return Build(name, table, described, folds, networks, held_out, blend)


def build_model(name: str, withheld: tuple[str, ...]) -> Model:
    build = teach(name, withheld)
    network = step(f"{name}/student", _distil, build)
    errors = {endpoint: build.held_out_errors(endpoint) for endpoint in ENDPOINTS}
    heads = [fit_head(endpoint, errors) for endpoint in ENDPOINTS]
    novelties = [Novelty.of(build.described.graphs[build.familiar(endpoint)]) for endpoint in ENDPOINTS]
    for novelty, held_out in zip(novelties, errors.values(), strict=True):
        novelty.set_limits(held_out.draws.extras[:, 1].double().numpy())
    card = make_card(build.table, build.described.graphs, dict(zip(ENDPOINTS, heads, strict=True)), errors)
    ensemble = student.as_ensemble(network, build.described.graphs, build.held_out.deviations)
    return Model(card, ensemble, heads, novelties, hash_keys(build.table.compounds.key))


def _distil(build: Build) -> Gnn:
    structures, measured = pool(), build.described
    known = set(measured.smiles)
    new = np.flatnonzero([smiles not in known for smiles in structures.smiles])
    graphs = Graphs.join([measured.graphs, structures.graphs[new]])
    descriptors = np.concatenate([measured.descriptors, structures.descriptors[new]])
    everything = np.arange(len(measured.smiles))

    outputs = step(f"{build.name}/taught", Ensemble(build.networks), graphs)
    arguments = measured.descriptors, build.table.labels, everything, descriptors
    others = step(f"{build.name}/descriptor-models", teachers.descriptor_models, *arguments)
    constants = ionisation_constants([*measured.smiles, *(structures.smiles[row] for row in new)])
    centres = build.blend(np.concatenate([outputs.centres[None], others]), constants)
    rows = np.concatenate([np.arange(len(graphs)), *[build.familiar("intrinsic")] * (_MEASURED_REPEATS - 1)])
    start = student.mean_network(build.networks)
    return student.distil(start, graphs, rows, centres, outputs.log_scales, outputs.embedding, student.SCHEDULE)
