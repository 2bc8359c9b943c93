"""How each method is trained and scored on a list of splits. Each function handles all the splits in one stack."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.distributions import Distribution

from molnf.chem.graph import Graphs
from molnf.models.learners import Examples, atom_counts
from molnf.studies.datasets import Split
from molnf.studies.settings import LEVEL, Settings
from molnf.uq.baselines import MEDIAN, Prediction, Quantiles, make_method, quantile_gaps
from molnf.uq.crossfit import CrossFitMCNF
from molnf.uq.mcnf import MCNF, fit_together
from molnf.uq.metrics import distribution_summary, interval_summary
from molnf.uq.recipe import Recipe

CANDIDATES = 15
Scores = dict[str, float]
Result = tuple[int, str, Scores]  # the split's position, the method, its scores


def score(prediction: Prediction, y: torch.Tensor, level: float = LEVEL) -> Scores:
    lower, upper = prediction.interval(level)
    scores = interval_summary(y, lower, prediction.median, upper, level)
    if isinstance(prediction, Distribution):
        scores |= distribution_summary(prediction, y)
    return {name: float(f"{value:.5g}") for name, value in scores.items()}


def published(splits: Sequence[Split], methods: Sequence[str], settings: Settings, seed: int) -> Iterator[Result]:
    """The paper's protocol: one base model on all the training rows, and every method around it."""
    nets = settings.base_learner(splits[0].train).fit([split.train for split in splits], seed)
    return around(nets, splits, methods, settings, seed)


def around(
    nets: Sequence[nn.Module], splits: Sequence[Split], methods: Sequence[str], settings: Settings, seed: int
) -> Iterator[Result]:
    """The published methods around trained base models."""
    passes = settings.baseline_passes(splits[0].train)
    for index, (net, split) in enumerate(zip(nets, splits, strict=True)):
        test, dropout = split.test, _dropout(split.test, seed + index)
        if "mcd" in methods:
            yield index, "mcd", score(make_method("mcd", net, passes=passes, **dropout).predict(test.x), test.y)
        for plain, conformal, count in (("dqr", "cqr-paper", 0), ("mcqr", "mccp-paper", passes)):
            if plain in methods or conformal in methods:
                band = Quantiles(net, count, level=LEVEL, **dropout).predict(test.x)
                yield index, plain, score(band, test.y)
                fifth = max(10, len(test) // 5)  # the paper calibrates on these test rows, and scores the rest
                calibrated = replace(band[fifth:], scores=band[:fifth].misses(test.y[:fifth]))
                yield index, conformal, score(calibrated, test.y[fifth:])
    if "nf" in methods or "mcnf-paper" in methods:
        recipe = settings.paper_recipe(len(splits[0].train))
        recipes = {"mcnf-paper": recipe, "nf": replace(recipe, components=1)}
        places = [(index, name) for name in recipes for index in range(len(splits))]
        models = fit_flows([(nets[index], splits[index].train, recipes[name]) for index, name in places], seed)
        for (index, name), model in zip(places, models, strict=True):
            if name in methods:
                yield index, name, score(model.predict(splits[index].test.x), splits[index].test.y)


def fit_flows(tasks: Sequence[tuple[nn.Module, Examples, Recipe]], seed: int) -> list[MCNF]:
    """A published head for each base model, fitted on its training rows."""
    models = [
        MCNF(net, _layer(train), recipe, output=MEDIAN, **_dropout(train, seed + index))
        for index, (net, train, recipe) in enumerate(tasks)
    ]
    fit_together(models, [train.x for _, train, _ in tasks], [train.y for _, train, _ in tasks])
    return models


def held_out(splits: Sequence[Split], methods: Sequence[str], settings: Settings, seed: int) -> Iterator[Result]:
    """The methods that split the training rows. CQR and MCCP use the first of the fold networks of MCNF."""
    for index, (split, model) in enumerate(zip(splits, cross_fit(splits, settings, seed), strict=True)):
        net, calibration, test = model.members[0].net, split.train[model.fold == 0], split.test
        for name, passes in (("cqr", 0), ("mccp", settings.baseline_passes(splits[0].train))):
            if name in methods:
                method = make_method(name, net, passes=passes, **_dropout(test, seed + index))
                yield index, name, score(method.fit(calibration.x, calibration.y).predict(test.x), test.y)
        if "mcnf" in methods:
            yield index, "mcnf", score(model.fit(split.train.x, split.train.y).predict(test.x), test.y)


def cross_fit(splits: Sequence[Split], settings: Settings, seed: int) -> list[CrossFitMCNF]:
    """For each split, trained fold networks under a head that is not yet fitted."""
    folds, fold = settings.folds(splits[0].train), folds_of(splits[0].train, settings)
    nets = settings.base_learner(splits[0].train).fit([s.train[fold != k] for s in splits for k in range(folds)], seed)
    options: dict[str, Any] = {"embed": as_table, "output": MEDIAN, "extras": quantile_gaps}
    return [
        CrossFitMCNF(nets[folds * i : folds * (i + 1)], fold, settings.default_recipe(), seed=seed + i, **options)
        for i in range(len(splits))
    ]


def folds_of(train: Examples, settings: Settings) -> torch.Tensor:
    return torch.arange(len(train)) % settings.folds(train)  # a split's rows are already shuffled


def ensemble(splits: Sequence[Split], methods: Sequence[str], settings: Settings, seed: int) -> Iterator[Result]:
    """The tutorial's ensemble with its Gaussian interval."""
    scaled = [unit_range(split) for split in splits]
    for index, nets in enumerate(fit_ensembles([split.train for split in scaled], settings, seed)):
        test = scaled[index].test
        yield index, "ensemble", score(make_method("ensemble", nets).predict(test.x), test.y)


def fit_ensembles(
    sets: Sequence[Examples], settings: Settings, seed: int, bootstrap: bool = False
) -> list[list[nn.Module]]:
    """The tutorial's members for each training set, with `bootstrap` each on a resample of its own."""
    learner, members = settings.ensemble(len(sets[0]))
    rng = np.random.default_rng(seed)
    each = [train for train in sets for _ in range(members)]
    nets = learner.fit([t[rng.integers(len(t), size=len(t))] for t in each] if bootstrap else each, seed)
    return [nets[start : start + members] for start in range(0, len(nets), members)]


def unit_range(split: Split) -> Split:
    """Inputs scaled so that the training rows span 0 to 1, as the tutorial has them."""
    train, test = as_table(split.train.x), as_table(split.test.x)
    low, high = train.aminmax(dim=0)
    train, test = ((x - low) / torch.where(high > low, high - low, 1.0) for x in (train, test))
    return Split(Examples(train, split.train.y), Examples(test, split.test.y), split.scale)


def pick_candidate(train: Examples, settings: Settings, seed: int, underfitted: bool = False) -> nn.Module:
    """The best of 15 base models, or the worst of 15 stopped after 6 epochs, by RMSE on the training rows."""
    learner = settings.candidate_learner(len(train), epochs=6 if underfitted else 100)
    nets = learner.fit([train] * settings.count(CANDIDATES), seed)
    pick = max if underfitted else min
    return pick(nets, key=lambda net: float((Quantiles(net).predict(train.x).median - train.y).square().mean()))


def _dropout(examples: Examples, seed: int) -> dict[str, Any]:
    """A mask shared by a molecule's atoms would double the spread of the draws, so the baselines get ordinary ones."""
    return {"seed": seed, "shared_masks": not examples.are_graphs}


def _layer(examples: Examples) -> str | None:
    return "readout" if examples.are_graphs else None


def as_table(x: Any) -> torch.Tensor:
    """Inputs for a method that cannot read graphs."""
    return atom_counts(x) if isinstance(x, Graphs) else x
