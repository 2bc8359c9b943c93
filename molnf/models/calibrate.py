"""Adapting a model's centre and distribution to one laboratory's measurements."""

from dataclasses import replace

import numpy as np
import torch

from molnf.chem.graph import Ints
from molnf.errors import InputError
from molnf.models.assay import fit_assay
from molnf.models.card import Endpoint
from molnf.models.dataset import Dataset
from molnf.models.fit import MIN_COMPOUNDS
from molnf.models.model import Model
from molnf.models.runtime import one_thread
from molnf.models.scores import card_scores, row_scores, summarise
from molnf.uq.draws import Draws
from molnf.uq.fit_folds import assign_folds
from molnf.uq.head import Head
from molnf.uq.recipe import RECIPES
from molnf.uq.targets import MIN_ROWS

_CENTRE_FOLDS, _SCORING_FOLDS = 10, 5


def calibrate(model: Model, data: Dataset, endpoint: str | None = None, *, seed: int = 0) -> Model:
    """A new model with that one endpoint. Adapting an adapted model starts again from its networks."""
    data.require(MIN_COMPOUNDS, "Calibration")
    endpoint = model.card.endpoint(endpoint)
    index = model.index_of(endpoint)
    groups = np.unique(data.key_hashes, return_inverse=True)[1]
    fold = assign_folds(torch.from_numpy(groups), _CENTRE_FOLDS, torch.Generator().manual_seed(seed)).numpy()
    limits = []

    # The model's errors on compounds that it was trained on are too small to set intervals by.
    rows = np.flatnonzero(~model.has_seen(data.key_hashes))
    if len(set(groups[rows][data.bounds[rows] == 0])) < MIN_COMPOUNDS:
        if len(rows) < len(data):
            limits.append(
                f"The model was trained on the compounds of {len(data) - len(rows)} of the {len(data)} values, so "
                "these scores and intervals may be optimistic for new ones."
            )
        rows = np.arange(len(data))

    with one_thread():
        outputs, masses = model.ensemble(data.graphs), data.graphs.molar_masses()
        novelty = model.novelty_of(endpoint)(data.graphs)
        network_endpoint = index if model.assay is None else model.assay.config["endpoint"]
        fits, kept, unseen = fit_assay(outputs, masses, network_endpoint, data.values, data.bounds, data.weights, fold)
        draws = fits.draws(outputs, masses, novelty, unseen)
        head = _fit_head(draws, data, rows, seed)
        before = model.assess(data.graphs[rows], endpoint)[0]
        scores = {
            "before": card_scores(before, data.values[rows], data.bounds[rows]),
            "after, cross-validated": _cross_validate(draws, data, rows, fold % _SCORING_FOLDS, seed),
        }

    limits.append(f"{len(rows):,} values support no interval above {int(1000 * head.max_level) / 10:g}%.")
    adapted = Endpoint("Adapted to one laboratory's assay", groups.max().item() + 1, len(rows), scores)
    source = f"Adapted from {endpoint}. {data.summary()[0]}"
    card = replace(model.card, endpoints={endpoint: adapted}, data=[source, *model.card.data], limits=limits)
    trained_on = np.concatenate([model.trained_on.numpy(), data.key_hashes])
    return Model(card, model.ensemble, [head], [model.novelty_of(endpoint)], trained_on, fits.keeping(kept))


def _fit_head(draws: Draws, data: Dataset, rows: Ints, seed: int) -> Head:
    # Without the embedding, the head's hidden layers have nothing to learn from.
    recipe = replace(RECIPES["default"], shift=False, max_steps=500 if draws.embedding.shape[1] else 0)
    try:
        return Head.fit(
            draws[rows], data.values[rows], recipe, bound=data.bounds[rows], groups=data.key_hashes[rows], seed=seed
        )
    except ValueError as error:
        raise InputError(f"Cannot fit intervals to these values. {error}") from error


def _cross_validate(draws: Draws, data: Dataset, rows: Ints, fold: Ints, seed: int) -> dict[str, float]:
    parts = []
    for held in np.unique(fold[rows]):
        tested, others = rows[fold[rows] == held], rows[fold[rows] != held]
        if len(others) >= MIN_ROWS:
            head = _fit_head(draws, data, others, seed)
            parts.append(row_scores(head(draws[tested]), data.values[tested], data.bounds[tested], [0.9]))
    return summarise({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
