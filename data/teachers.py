"""The slow, accurate models that the shipped network learns from, and their errors on held-out compounds."""

import lightgbm
import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from sklearn.kernel_ridge import KernelRidge

from data.measurements import TrainingTable
from data.steps import WORKERS
from molnf.chem.graph import Graphs, Ints
from molnf.models.finetune import Labels, finetune
from molnf.models.gnn import Gnn
from molnf.models.training import Schedule
from molnf.uq.fit_folds import assign_folds

FOLDS = 5
ON_ALL_ROWS = 2  # further networks, which hold nothing out and so teach only the student
# Each of these is held out whole, so that the heads see what a change of laboratory does to the errors.
WHOLE_SOURCES = ("astrazeneca", *(f"aqsoldb-{letter}" for letter in "CDEFGHI"), "ochem")
_SCHEDULE = Schedule(epochs=8, batch_size=64, learning_rate=1.5e-3, weight_decay=0.05, anneal=True)
_HANDBOOK_REPEATS = 4  # in each epoch, since the buffer set is three times the size and far noisier


def folds_of(table: TrainingTable) -> Ints:
    """A compound lies in one fold for all endpoints: with its source, if that is small, or else with its cluster."""
    compounds = table.compounds
    source = compounds.buffer.where(compounds.buffer.isin(WHOLE_SOURCES), compounds.water)
    source = (
        source.where(source.isin(WHOLE_SOURCES) & compounds.intrinsic.isna()).groupby(compounds.key).transform("first")
    )
    groups = pd.factorize(source.fillna(compounds.cluster.astype(str)))[0]
    folds = np.empty(len(groups), np.int64)
    # Dealt out apart, so that each fold has its share of both kinds of data.
    mostly_water = compounds.water.notna().groupby(groups).transform("mean").to_numpy() > 0.5
    for rows in (mostly_water, ~mostly_water):
        folds[rows] = assign_folds(torch.from_numpy(groups[rows]), FOLDS, torch.Generator().manual_seed(0))
    return folds


def train_network(graphs: Graphs, labels: Labels, rows: Ints, seed: int) -> Gnn:
    repeats = np.where(labels.weights[rows, :2].any(axis=1), _HANDBOOK_REPEATS, 1)
    weights = labels.weights.copy()
    weights[rows, 2] /= repeats
    return finetune(graphs, Labels(labels.values, labels.bounds, weights), np.repeat(rows, repeats), _SCHEDULE, seed)


def descriptor_models(known: NDArray, labels: Labels, rows: Ints, new: NDArray) -> NDArray:
    """The predictions of boosted trees and of a kernel model for `new`, shape (2, molecules, endpoints)."""
    return np.stack([_trees(known, labels, rows, new), _kernel(known, labels, rows, new)])


def _trees(known: NDArray, labels: Labels, rows: Ints, new: NDArray) -> NDArray:
    """One model for all endpoints, with the endpoint as an input."""
    molecule, endpoint = np.nonzero(labels.weights[rows])
    cells = rows[molecule], endpoint
    weights = labels.weights[cells] * np.where(endpoint == 2, 0.5, 1)
    settings = {"objective": "huber", "alpha": 1.0, "learning_rate": 0.05, "num_leaves": 96, "feature_fraction": 0.25}
    settings |= {"min_data_in_leaf": 10, "max_bin": 63, "extra_trees": True, "num_threads": WORKERS, "verbose": -1}
    data = lightgbm.Dataset(np.column_stack([known[cells[0]], endpoint]), labels.values[cells], weight=weights)
    trees = lightgbm.train(settings, data, num_boost_round=1000)
    return np.column_stack([trees.predict(np.column_stack([new, np.full(len(new), index)])) for index in range(3)])


def _kernel(known: NDArray, labels: Labels, rows: Ints, new: NDArray) -> NDArray:
    """Water, and intrinsic as a correction to it. The buffer set is too large, so its column is zero."""
    known, new = (np.arcsinh(np.nan_to_num(array, posinf=0, neginf=0) / 2) for array in (known, new))
    water = rows[labels.weights[rows, 0] > 0]
    middle, spread = known[water].mean(0), np.maximum(known[water].std(0), 0.2)
    known, new = (((array - middle) / spread).clip(-6, 6) for array in (known, new))

    def fit(cases: Ints, values: NDArray, alpha: float, endpoint: int):
        model = KernelRidge(alpha, kernel="rbf", gamma=0.25 / known.shape[1])
        model.fit(known[cases], (values - values.mean()).astype(np.float32), labels.weights[cases, endpoint])
        return lambda x: values.mean() + np.concatenate([model.predict(part) for part in np.array_split(x, 40)])

    in_water = fit(water, labels.values[water, 0], 0.05, 0)
    intrinsic = rows[labels.weights[rows, 1] == 1]
    correction = fit(intrinsic, labels.values[intrinsic, 1] - in_water(known[intrinsic]), 1.0, 1)
    predicted = in_water(new)
    return np.column_stack([predicted, predicted + correction(new), np.zeros(len(new))])
