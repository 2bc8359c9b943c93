"""Training a model: networks that each hold out a fold, and a head fitted on those held-out errors."""

import math
import tempfile
from collections.abc import Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from molnf.chem.clusters import cluster, fingerprint
from molnf.chem.graph import Graphs, Ints
from molnf.chem.prepare import Policy
from molnf.errors import InputError
from molnf.models.card import Card, Endpoint
from molnf.models.dataset import Dataset
from molnf.models.ensemble import PASSES, Ensemble
from molnf.models.finetune import Labels, finetune
from molnf.models.gnn import Gnn
from molnf.models.model import Model
from molnf.models.novelty import Novelty
from molnf.models.runtime import check_device, one_thread
from molnf.models.scores import card_scores
from molnf.models.training import Schedule
from molnf.progress import progress_bar
from molnf.uq.draws import Draws
from molnf.uq.fit_folds import assign_folds
from molnf.uq.head import Head
from molnf.uq.recipe import RECIPES
from molnf.workers import core_count, process_pool

MIN_COMPOUNDS = 30
MAX_ENSEMBLE = PASSES // 2
_WANTED_HELD_OUT_ROWS = 800
_WORTH_A_POOL = 40_000  # molecules × epochs


@dataclass(frozen=True)
class Settings:
    target: str = "y"
    structures: Policy = "parent"
    recipe: str = "default"
    ensemble: int | None = None
    epochs: int | None = None
    seed: int = 0
    workers: int | None = None
    device: str = "cpu"

    def __post_init__(self) -> None:
        for name, choices in (("structures", ("parent", "as-drawn")), ("recipe", tuple(RECIPES))):
            if getattr(self, name) not in choices:
                raise InputError(f"{name} is {' or '.join(choices)}, not {getattr(self, name)!r}.")
        if self.ensemble is not None and not 1 <= self.ensemble <= MAX_ENSEMBLE:
            raise InputError(f"An ensemble has 1 to {MAX_ENSEMBLE} members, not {self.ensemble}.")
        check_device(self.device)


def fit_model(data: Dataset, settings: Settings, *, show_progress: bool = False) -> Model:
    data.require(MIN_COMPOUNDS, "Training")
    recipe = RECIPES[settings.recipe]
    fold_count = max(settings.ensemble or 0, int(np.clip(len(data) // _WANTED_HELD_OUT_ROWS, 5, 10)))
    needed = min(fold_count, max(2, math.ceil(_WANTED_HELD_OUT_ROWS * fold_count / len(data))))
    groups = holdout_groups(data, settings.seed)
    fold = assign_folds(torch.from_numpy(groups), fold_count, torch.Generator().manual_seed(settings.seed)).numpy()
    held_out = [np.flatnonzero(fold == index) for index in range(max(needed, settings.ensemble or 0))]
    held_out = [rows for rows in held_out if len(rows)]
    everything = np.arange(len(data))
    if len(held_out) < 2:
        raise InputError("These are all forms of one molecule, so none can be held out. Train on more compounds.")
    if recipe.cross_fit:
        training = [np.setdiff1d(everything, rows) for rows in held_out]
    else:
        training = [everything] * (settings.ensemble or 1)

    with one_thread():
        networks = _train_networks(data, training, settings, show_progress)
        ensemble, novelty = Ensemble(networks[: settings.ensemble]), Novelty.of(data.graphs)
        scores = [held_out_novelty(data.graphs, everything, rows) for rows in held_out]
        novelty.set_limits(np.concatenate(scores))
        if recipe.cross_fit:
            rows = np.concatenate(held_out)
            folds = zip(networks, held_out, scores, strict=True)
            draws = Draws.concatenate([Ensemble([net])(data.graphs[own]).draws(0, new) for net, own, new in folds])
        else:
            rows, draws = everything, ensemble(data.graphs).draws(0, novelty(data.graphs))
        values, bounds = data.values[rows], data.bounds[rows]
        try:
            head = Head.fit(draws, values, recipe, bound=bounds, groups=groups[rows], seed=settings.seed)
        except ValueError as error:
            raise InputError(f"Cannot fit intervals to these values. {error}") from error
        scored_on = "held-out compounds, each by one network" if recipe.cross_fit else "training compounds (optimistic)"
        scored = {scored_on: card_scores(head(draws), values, bounds)}

    card = Card(
        target=settings.target,
        unit="logS" if data.unit else None,
        structures=settings.structures,
        elements=np.unique(data.graphs.field("element")).tolist(),
        recipe=settings.recipe,
        endpoints={"measured": Endpoint("As in the training data", len(set(data.compounds)), len(rows), scored)},
        data=data.summary()[:1],
    )
    return Model(card, ensemble, [head], [novelty], data.key_hashes)


def holdout_groups(data: Dataset, seed: int) -> Ints:
    """Rows that are held out together: half the families whole, the rest compound by compound.

    The head then sees errors on both new and familiar chemistry, and learns how they differ.
    """
    _, first, compound = np.unique(data.key_hashes, return_index=True, return_inverse=True)
    family = cluster([fingerprint(data.mols[row]) for row in first])
    whole = np.random.default_rng(seed).random(family.max() + 1) < 0.5
    whole &= np.bincount(family) <= len(first) / 10
    return np.where(whole[family], family, len(whole) + np.arange(len(first)))[compound]


def held_out_novelty(graphs: Graphs, training: Ints, held_out: Ints) -> np.ndarray:
    return Novelty.of(graphs[np.setdiff1d(training, held_out)])(graphs[held_out])


def _schedule(rows: int, epochs: int | None) -> Schedule:
    default_epochs = round(float(np.interp(math.log10(rows), (2.3, 3.9, 5.0), (40, 30, 12))))
    batch_size = int(np.clip(rows // 60, 16, 64))
    return Schedule(epochs or default_epochs, batch_size, learning_rate=1.5e-3, weight_decay=0.05, anneal=True)


def _train_networks(data: Dataset, training: Sequence[Ints], settings: Settings, show_progress: bool) -> list[Gnn]:
    labels = Labels(data.values[:, None], data.bounds[:, None], data.weights[:, None])
    schedule = _schedule(len(data), settings.epochs)
    jobs = [
        partial(finetune, data.graphs, labels, rows, schedule, settings.seed * MAX_ENSEMBLE + member, settings.device)
        for member, rows in enumerate(training)
    ]
    workers = min(core_count(settings.workers), len(jobs))
    with progress_bar("Training", schedule.epochs * len(jobs), show=show_progress) as advance:
        if workers == 1 or settings.device == "cuda" or len(data) * schedule.epochs * len(jobs) < _WORTH_A_POOL:
            return [job(lambda: advance(1)) for job in jobs]
        # Workers add a byte to a file for each epoch, which is all the channel that a progress bar needs.
        with tempfile.TemporaryDirectory() as folder, process_pool(workers) as pool:
            tally = Path(folder, "epochs")
            tally.touch()
            futures = [pool.submit(job, partial(_add_byte, tally)) for job in jobs]
            with tally.open("rb") as reader:
                while wait(futures, timeout=0.5).not_done:
                    advance(len(reader.read()))
            return [future.result() for future in futures]


def _add_byte(path: Path) -> None:
    with path.open("ab") as stream:
        stream.write(b".")
