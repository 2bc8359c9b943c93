"""Figures 5 to 7: the published head with other numbers of epochs, flow samples (n_NF) and dropout passes (n_MCD)."""

from dataclasses import replace
from functools import partial

import pandas as pd
import torch
from matplotlib.figure import Figure

from molnf.studies.display import mean_table, panels
from molnf.studies.protocols import fit_flows, pick_candidate, score
from molnf.studies.settings import LEVEL, Settings
from molnf.studies.study import Record, Study, job_for_each_run
from molnf.uq.baselines import Spread
from molnf.uq.mcnf import MCNF

_EPOCHS = (20, 50, 100, 150)
_FLOW_SAMPLES = (100, 200, 500)
_DROPOUT_PASSES = (50, 100, 150, 500)  # the paper's text lists 150, and its figure 500
_METRICS = ["coverage", "width", "median_ae"]


def ablate(dataset: str, run: int, settings: Settings) -> list[Record]:
    split, seed = settings.split(dataset, run), settings.run_seed(run)
    net, paper = pick_candidate(split.train, settings, seed), settings.paper_recipe(len(split.train))

    def record(setting: str, value: int, model: MCNF, samples: int = 500) -> Record:
        # The paper reads its intervals from samples; everywhere else we invert the CDF.
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            points = model.predict(split.test.x).sample((samples,)).T
        scores = score(Spread(points, "percentile"), split.test.y)
        kept = {name: scores[name] for name in (*_METRICS, "interval_score")}
        return {"dataset": dataset, "method": "mcnf-paper", "run": run, "setting": setting, "value": value, **kept}

    by_passes = fit_flows([(net, split.train, replace(paper, passes=settings.count(n))) for n in _DROPOUT_PASSES], seed)
    records = []
    for epochs in _EPOCHS:
        recipe = replace(paper, epochs=settings.count(epochs))
        model = by_passes[0] if recipe == by_passes[0].recipe else fit_flows([(net, split.train, recipe)], seed)[0]
        records.append(record("epochs", epochs, model))
    records += [record("flow_samples", count, by_passes[0], count) for count in _FLOW_SAMPLES]
    return records + [record("dropout_passes", n, model) for n, model in zip(_DROPOUT_PASSES, by_passes, strict=True)]


def _tables(records: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {"Ablations (Figures 5 to 7)": mean_table(records, ["dataset", "setting", "value"], _METRICS, spread=True)}


def _figures(records: pd.DataFrame) -> dict[str, Figure]:
    return {
        setting.replace("_", "-"): panels(part.rename(columns={"value": setting}), setting, _METRICS, LEVEL)
        for setting, part in records.groupby("setting", sort=False)
    }


STUDY = Study(partial(job_for_each_run, ablate), _tables, _figures, ("boston", "abalone", "concrete"))
