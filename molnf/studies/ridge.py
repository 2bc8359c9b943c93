"""Figures 2 and 4: predictive densities along x on the synthetic sets, for both recipes."""

import numpy as np
import pandas as pd
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from molnf.errors import InputError
from molnf.studies.datasets import ROMANO_SLOPES
from molnf.studies.display import mean_table
from molnf.studies.protocols import cross_fit, fit_flows, score
from molnf.studies.settings import LEVEL, Settings
from molnf.studies.study import Job, Plan, Record, Study
from molnf.uq.baselines import Spread
from molnf.uq.crossfit import CrossFitMCNF
from molnf.uq.mcnf import MCNF
from molnf.uq.metrics import covered

_BAND_X = torch.linspace(0, 5, 101)
_RIDGE_X = torch.linspace(0.5, 4.5, 5)
_AROUND_TREND = torch.linspace(-1.5, 5.5, 281)  # where each density is drawn, in the data's own unit


def trace_densities(dataset: str, run: int, settings: Settings) -> list[Record]:
    split, seed = settings.split(dataset, run), settings.run_seed(run)
    train, test, scale = split.train, split.test, split.scale
    (net,) = settings.base_learner(train).fit([train], seed)
    models: dict[str, MCNF | CrossFitMCNF] = {
        "mcnf-paper": fit_flows([(net, train, settings.paper_recipe(len(train)))], seed)[0],
        "mcnf": cross_fit([split], settings, seed)[0].fit(train.x, train.y),
    }
    grid = _AROUND_TREND[:, None] + ROMANO_SLOPES[dataset] * _RIDGE_X
    records = []
    for method, model in models.items():
        prediction, band = model.predict(test.x), model.predict(_BAND_X[:, None])
        dropout = Spread(model.draws(_RIDGE_X[:, None]).values, "gaussian")
        curves = {
            "x": test.x[:, 0],
            "y": test.y * scale,
            "inside": torch.from_numpy(covered(test.y, *prediction.interval(LEVEL))),
            "band": torch.stack([*band.interval(LEVEL), band.median]) * scale,
            "density": model.predict(_RIDGE_X[:, None]).log_prob(grid / scale).exp().T / scale,
            "dropout_density": dropout.log_prob(grid / scale).exp().T / scale,
        }
        rounded = {name: values.double().round(decimals=3).tolist() for name, values in curves.items()}
        records.append({"dataset": dataset, "method": method, "run": run, **score(prediction, test.y), **rounded})
    return records


def _jobs(plan: Plan) -> list[Job]:
    if not set(plan.datasets) <= set(ROMANO_SLOPES):
        raise InputError(f"The ridge plot needs a set with one input. Choose from: {', '.join(ROMANO_SLOPES)}.")
    return [Job(trace_densities, (d, run, plan.settings)) for d in plan.datasets for run in range(plan.runs or 1)]


def _tables(records: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {"The runs drawn": mean_table(records, ["dataset", "method"], ["coverage", "width", "nll"], spread=True)}


def _figures(records: pd.DataFrame) -> dict[str, Figure]:
    figures = {}
    for dataset, part in records[records["run"] == 0].groupby("dataset"):
        figures[f"ridge-{dataset}"] = figure = Figure((10, 4.6), layout="constrained")
        row = figure.subplots(1, len(part), sharey=True, squeeze=False)[0]
        for axes, record in zip(row, part.to_dict("records"), strict=True):
            _draw(axes, record)
        row[0].set_ylabel("y")
        row[0].legend(frameon=False, fontsize="small")
    return figures


def _draw(axes: Axes, record: Record) -> None:
    lower, upper, median = record["band"]
    axes.fill_between(_BAND_X, lower, upper, color="tab:orange", alpha=0.25, linewidth=0, label="90% interval")
    axes.plot(_BAND_X, median, "--", color="tab:green", linewidth=1, label="median")
    x, y, inside = np.array(record["x"]), np.array(record["y"]), np.array(record["inside"], bool)
    axes.scatter(x[inside], y[inside], 5, "tab:blue", label="test rows inside")
    axes.scatter(x[~inside], y[~inside], 12, "deeppink", marker="x", linewidths=0.8, label="test rows outside")
    for name, label, colour in (("density", "predictive", "black"), ("dropout_density", "dropout alone", "0.55")):
        for place, density in zip(_RIDGE_X.tolist(), np.array(record[name]), strict=True):
            shown = density > 0.005 * density.max()
            ridge = np.where(shown, place + 0.45 * density / max(density.max(), 1e-9), np.nan)
            heights = _AROUND_TREND + ROMANO_SLOPES[record["dataset"]] * place
            axes.plot(ridge, heights, color=colour, linewidth=1, label=label if place == _RIDGE_X[0] else None)
    axes.set(title=record["method"], xlabel="x")


STUDY = Study(_jobs, _tables, _figures, tuple(ROMANO_SLOPES))
