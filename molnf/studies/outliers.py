"""Table 4 and Figure 8: 1% of outliers against τ, and τ chosen on validation rows."""

import pandas as pd
from matplotlib.figure import Figure

from molnf.studies.datasets import romano, split
from molnf.studies.display import mean_table
from molnf.studies.protocols import score
from molnf.studies.settings import LEVEL, Settings
from molnf.studies.study import Job, Plan, Record, Study
from molnf.uq.baselines import MEDIAN
from molnf.uq.mcnf import MCNF
from molnf.uq.tau import TAUS, best_on_validation, fit_each_tau

_OUTLIER_SIZES = {0.0: 25, 0.1: 25, 0.2: 25, 0.3: 25, 1.0: 100, 2.0: 150}  # γ for each slope b


def sweep_tau(slope: float, run: int, settings: Settings) -> list[Record]:
    seed, rows = settings.run_seed(run), 150 if settings.quick else 2000
    validation_rows = rows // 5
    examples = romano(seed, slope, _OUTLIER_SIZES[slope], rows + validation_rows)
    parts, validation = split(examples[:rows], seed), examples[rows:]
    (net,) = settings.base_learner(parts.train).fit([parts.train], seed)
    model = MCNF(net, recipe=settings.paper_recipe(len(parts.train)), output=MEDIAN, seed=seed)
    models = fit_each_tau(model, parts.train.x, parts.train.y, TAUS)
    best = best_on_validation(models, validation.x, validation.y / parts.scale, LEVEL)
    return [
        {"dataset": "romano-outliers", "method": "mcnf-paper", "run": run, "slope": slope, "tau": model.recipe.tau}
        | {"outlier_size": _OUTLIER_SIZES[slope], "chosen": model is best}
        | score(model.predict(parts.test.x), parts.test.y)
        for model in models
    ]


def _jobs(plan: Plan) -> list[Job]:
    runs = range(plan.settings.repeats(plan.runs))
    return [Job(sweep_tau, (slope, run, plan.settings)) for slope in _OUTLIER_SIZES for run in runs]


def _tables(records: pd.DataFrame) -> dict[str, pd.DataFrame]:
    records = records.assign(tau=records["tau"].map("{:.0f}".format))
    keys, metrics = ["slope", "outlier_size", "tau"], ["coverage", "median_ae", "mae_q", "interval_score"]
    return {
        "Outliers against τ (Table 4)": mean_table(records, keys, metrics),
        "τ chosen on validation rows": mean_table(records[records["chosen"]], keys, metrics),
    }


def _figures(records: pd.DataFrame) -> dict[str, Figure]:
    figure = Figure((6.5, 3.6), layout="constrained")
    axes = figure.subplots()
    for slope, part in records.groupby("slope"):
        axes.semilogx(part.groupby("tau")["coverage"].mean(), marker="o", markersize=3, label=f"b = {slope:g}")
    chosen = records[records["chosen"]]
    axes.scatter(chosen["tau"], chosen["coverage"], 90, "none", edgecolors="black", label="chosen on validation")
    axes.axhline(LEVEL, color="0.4", linewidth=0.8, linestyle="--")
    axes.set(xlabel="τ", ylabel="coverage")
    figure.legend(loc="outside right center", frameon=False)
    return {"outliers": figure}


STUDY = Study(_jobs, _tables, _figures)
