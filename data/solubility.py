"""The solubility model: teachers on five folds, heads on their held-out errors, and one student network."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import nnls
from torch import Tensor

from data import student, teachers
from data.card import make_card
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
from molnf.models.scores import card_scores
from molnf.uq.draws import Draws
from molnf.uq.head import Head
from molnf.uq.recipe import RECIPES

_RECIPE = replace(RECIPES["default"], shift=False)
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
    shares: NDArray  # of the networks, the trees and the kernel model, for each endpoint

    def familiar(self, endpoint: str) -> Ints:
        """The compounds that make chemistry familiar. Intrinsic values are few, and lean on those in water."""
        sources = {"intrinsic": ["water", "intrinsic"]}.get(endpoint, [endpoint])
        return np.flatnonzero(self.table.compounds[sources].notna().any(axis=1))

    def held_out_draws(self, endpoint: str) -> Draws:
        rows, novelty = self.table.measured(endpoint), np.zeros(len(self.folds))
        for fold in range(teachers.FOLDS):
            own = np.flatnonzero(self.folds == fold)
            novelty[own] = held_out_novelty(self.described.graphs, self.familiar(endpoint), own)
        return self.held_out.draws(ENDPOINTS.index(endpoint), novelty)[rows]


def teach(name: str, withheld: tuple[str, ...]) -> Build:
    table = step(f"{name}/table", training_table, withheld)
    described = step(f"{name}/described", Described.of, table.compounds.parent.tolist())
    graphs, known, folds = described.graphs, described.descriptors, teachers.folds_of(table)
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(teachers.FOLDS)]
    jobs = [
        partial(step, f"{name}/network-{fold}", teachers.train_network, graphs, table.labels, rows, fold)
        for fold, (rows, _) in enumerate(splits)
    ]
    networks = on_all_cores(partial.__call__, jobs)
    outputs = [Ensemble([network])(graphs[own]) for network, (_, own) in zip(networks, splits, strict=True)]
    others = [
        step(f"{name}/descriptor-models-{fold}", teachers.descriptor_models, known, table.labels, rows, known[own])
        for fold, (rows, own) in enumerate(splits)
    ]
    order = np.concatenate([own for _, own in splits]).argsort()
    held_out = Outputs(*(torch.cat(parts)[order] for parts in zip(*outputs, strict=True)))
    candidates = np.concatenate([held_out.centres[None], np.concatenate(others, axis=1)[:, order]])
    shares = _shares(candidates, table)
    return Build(name, table, described, folds, networks, held_out._replace(centres=_blend(candidates, shares)), shares)


def build_model(name: str, withheld: tuple[str, ...]) -> Model:
    build = teach(name, withheld)
    network = step(f"{name}/student", _distil, build)
    compounds, labels = build.table.compounds, build.table.labels
    heads, novelties, scores = [], [], {}
    for index, endpoint in enumerate(ENDPOINTS):
        rows, draws = build.table.measured(endpoint), build.held_out_draws(endpoint)
        values, bounds = labels.values[rows, index], labels.bounds[rows, index]
        heads.append(Head.fit(draws, values, _RECIPE, bound=bounds, groups=compounds.cluster.to_numpy()[rows]))
        novelties.append(Novelty.of(build.described.graphs[build.familiar(endpoint)]))
        novelties[-1].set_limits(draws.extras[:, 1].double().numpy())
        sources = compounds[endpoint].to_numpy()[rows]
        subsets = {"held-out clusters and sources": np.arange(len(rows))} | {
            f"held-out {source}": np.flatnonzero(sources == source)
            for source in teachers.WHOLE_SOURCES
            if np.sum(sources == source) >= 300
        }
        scores[endpoint] = {
            title: card_scores(heads[-1](draws[own]), values[own], bounds[own]) for title, own in subsets.items()
        }
    card = make_card(build.table, build.described.graphs, scores)
    return Model(card, Ensemble([network]), heads, novelties, hash_keys(compounds.key))


def _shares(candidates: NDArray, table: TrainingTable) -> NDArray:
    """Non-negative shares that sum to one, by least squares on held-out exact values."""
    shares = np.zeros((len(candidates), len(ENDPOINTS)))
    for index, endpoint in enumerate(ENDPOINTS):
        rows = table.measured(endpoint)
        rows = rows[table.labels.bounds[rows, index] == 0]
        errors = candidates[:, rows, index].T - table.labels.values[rows, index, None]
        shares[:, index] = nnls(np.vstack([errors, np.full(len(candidates), 1e3)]), [*np.zeros(len(rows)), 1e3])[0]
    return shares / shares.sum(0)


def _blend(candidates: NDArray, shares: NDArray) -> Tensor:
    return torch.tensor(np.einsum("cne,ce->ne", candidates, shares), dtype=torch.float32)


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
    centres = _blend(np.concatenate([outputs.centres[None], others]), build.shares)
    rows = np.concatenate([np.arange(len(graphs)), *[build.familiar("intrinsic")] * (_MEASURED_REPEATS - 1)])
    start = student.mean_network(build.networks)
    return student.distil(start, graphs, rows, centres, outputs.log_scales, outputs.embedding, student.SCHEDULE)
