"""Tables 1 and 3: every method on every data set, beside the published figures."""

import pandas as pd
from matplotlib.figure import Figure

from molnf.studies import protocols
from molnf.studies.datasets import DATASETS, load
from molnf.studies.display import mean_table, panels
from molnf.studies.published import PUBLISHED
from molnf.studies.settings import LEVEL, Settings
from molnf.studies.study import Job, Plan, Record, Study

DEFAULT_METHODS = ("dqr", "mcd", "mcqr", "cqr", "mccp", "nf", "mcnf-paper", "mcnf", "ensemble")
ON_TEST_ROWS = ("cqr-paper", "mccp-paper")  # calibrated on test rows as in the paper, so never ranked
_PROTOCOLS = {
    "published": ("dqr", "mcd", "mcqr", "nf", "mcnf-paper", *ON_TEST_ROWS),
    "held_out": ("cqr", "mccp", "mcnf"),
    "ensemble": ("ensemble",),
}
_LARGE = 20_000  # rows above which 5 runs are made, not 20
_STACKED_RUNS = {"solubility": 5, "protein": 5, "wave": 5}  # a job's runs are trained together; 20 for the rest


def run_block(protocol: str, dataset: str, runs: range, methods: tuple[str, ...], settings: Settings) -> list[Record]:
    splits = [settings.split(dataset, run) for run in runs]
    results = getattr(protocols, protocol)(splits, methods, settings, settings.run_seed(runs[0]))
    sizes = {"train_rows": len(splits[0].train), "test_rows": len(splits[0].test)}
    return [
        {"dataset": dataset, "method": method, "run": runs[index], **scores, **sizes}
        for index, method, scores in results
        if method in methods
    ]


def _jobs(plan: Plan) -> list[Job]:
    jobs = []
    for dataset in plan.datasets:
        rows = len(load(dataset))
        runs = range(plan.runs or (5 if rows > _LARGE and not plan.settings.full else plan.settings.count(20)))
        size = _STACKED_RUNS.get(dataset, 20)
        for protocol, offered in _PROTOCOLS.items():
            methods = tuple(method for method in offered if method in plan.methods)
            blocks = [runs[start : start + size] for start in runs[::size]] if methods else []
            jobs += [Job(run_block, (protocol, dataset, b, methods, plan.settings), f"{rows} rows") for b in blocks]
    return jobs


def ranking(records: pd.DataFrame) -> pd.DataFrame:
    """Mean interval scores of the methods that use no test row: a row for each data set, a column for each method."""
    fair = records[~records["method"].isin(ON_TEST_ROWS)]
    return fair.pivot_table("interval_score", "dataset", "method", sort=False)


def _tables(records: pd.DataFrame) -> dict[str, pd.DataFrame]:
    keys = ["dataset", "method"]
    first = mean_table(records, keys, ["coverage", "width", "median_ae", "interval_score"], spread=True)
    paper = [PUBLISHED.get(key) for key in zip(first["dataset"], first["method"], strict=True)]
    first.insert(3, "published coverage", [f"{cells[0]:.3f}" if cells else "" for cells in paper])
    first.insert(5, "published width", [f"{cells[1]:.3f}" if cells else "" for cells in paper])
    widths = ["width_q05", "width_q25", "width", "width_q75", "width_q95", "mae_q"]
    tables = {
        "Coverage, median width and error (Table 1)": first,
        "Quantiles of the width (Table 3)": mean_table(records, keys, widths),
        "Point and distribution scores": mean_table(records, keys, ["mean_ae", "crps", "nll", "calibration_error"]),
    }
    scores = ranking(records)
    if scores.shape[1] > 1:
        table = scores.map("{:.3f}".format).assign(best=scores.idxmin(axis=1))
        if {"mcnf", "cqr"} <= set(scores):
            table["mcnf / cqr"] = (scores["mcnf"] / scores["cqr"]).map("{:.3f}".format)
        tables["Mean interval score, lower is better"] = table.reset_index()
    return tables


def _figures(records: pd.DataFrame) -> dict[str, Figure]:
    return {"methods": panels(records, "method", ["coverage", "interval_score"], LEVEL)}


STUDY = Study(_jobs, _tables, _figures, DATASETS, DEFAULT_METHODS)
