"""Figure 3: the published methods around a well-trained base model and around an underfitted one."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from molnf.studies.display import mean_table, panels
from molnf.studies.protocols import around, pick_candidate
from molnf.studies.settings import LEVEL, Settings
from molnf.studies.study import Record, Study, job_for_each_run

_METHODS = ("dqr", "mcd", "mcqr", "cqr-paper", "mccp-paper", "mcnf-paper")
_BASES = ("well-trained", "underfitted")


def compare_bases(dataset: str, run: int, settings: Settings) -> list[Record]:
    split, seed = settings.split(dataset, run), settings.run_seed(run)
    nets = [pick_candidate(split.train, settings, seed, underfitted=base == "underfitted") for base in _BASES]
    return [
        {"dataset": dataset, "method": method, "run": run, "base": _BASES[index], **scores}
        for index, method, scores in around(nets, [split] * len(nets), _METHODS, settings, seed)
    ]


def _tables(records: pd.DataFrame) -> dict[str, pd.DataFrame]:
    table = mean_table(records, ["dataset", "method", "base"], ["coverage", "width", "interval_score"], spread=True)
    return {"The base model's effect (Figure 3)": table.sort_values(["dataset", "method"], kind="stable")}


def _figures(records: pd.DataFrame) -> dict[str, Figure]:
    return {"base-model": panels(records, "method", ["coverage", "width"], LEVEL, hue="base")}


STUDY = Study(partial(job_for_each_run, compare_bases), _tables, _figures, ("concrete", "superconductivity", "protein"))
