"""The ensemble tutorial's experiment on Boston, and how much its "95%" interval really covers."""

import math

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from molnf.studies.datasets import Split, load
from molnf.studies.display import mean_table, panels
from molnf.studies.protocols import fit_ensembles, score, unit_range
from molnf.studies.settings import Settings
from molnf.studies.study import Job, Plan, Record, Study
from molnf.uq.baselines import Ensemble, SpreadRule

_LEVEL = 0.95
_RULES: dict[bool, tuple[SpreadRule, ...]] = {False: ("gaussian", "minmax"), True: ("percentile",)}  # by bootstrap


def repeat_tutorial(run: int, settings: Settings) -> list[Record]:
    boston, seed = load("boston"), settings.run_seed(run)
    # Run 0 has the tutorial's own rows, those of scikit-learn's train_test_split(train_size=0.67, random_state=1).
    test, train = np.split(np.random.RandomState(seed + 1).permutation(len(boston)), [math.ceil(0.33 * len(boston))])
    split = unit_range(Split(boston[train], boston[test], scale=1.0))
    records = []
    for bootstrap, rules in _RULES.items():
        (nets,) = fit_ensembles([split.train], settings, seed, bootstrap)
        for rule in rules:
            spread = Ensemble(nets, rule).predict(split.test.x)
            members = (spread.points - split.test.y[:, None]).abs().mean(0).double()
            records.append(
                {"dataset": "boston", "method": "bootstrap" if bootstrap else rule, "run": run}
                | score(spread, split.test.y, _LEVEL)
                | {"member_mae": round(float(members.mean()), 4), "member_maes": members.round(decimals=3).tolist()}
            )
    return records


def _jobs(plan: Plan) -> list[Job]:
    load("boston")
    return [Job(repeat_tutorial, (run, plan.settings)) for run in range(plan.settings.repeats(plan.runs))]


def _tables(records: pd.DataFrame) -> dict[str, pd.DataFrame]:
    metrics = ["member_mae", "mean_ae", "coverage", "width", "interval_score"]
    return {'The ensemble\'s "95%" intervals on Boston': mean_table(records, ["method"], metrics, spread=True)}


def _figures(records: pd.DataFrame) -> dict[str, Figure]:
    return {"tutorial": panels(records, "method", ["coverage", "width"], _LEVEL)}


STUDY = Study(_jobs, _tables, _figures)
