"""Tables and figures that the studies share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure


def mean_table(records: pd.DataFrame, keys: list[str], metrics: list[str], spread: bool = False) -> pd.DataFrame:
    """Means over runs as text, with `spread` followed by their standard deviations."""

    def cell(values: pd.Series) -> str:
        if values.isna().all():
            return ""
        return f"{values.mean():.3f}" + (f" ± {values.std():.3f}" if spread and len(values) > 1 else "")

    return records.reindex(columns=keys + metrics).groupby(keys, sort=False).agg(cell).reset_index()


def panels(records: pd.DataFrame, along: str, metrics: Sequence[str], level: float, hue: str | None = None) -> Figure:
    """A column of panels for each data set and a row for each metric, with the mean ± SD for each value of `along`."""
    datasets, places = records["dataset"].unique(), records[along].unique()
    width = max(2.2, 0.26 * len(places)) * len(datasets) + 1.5
    figure = Figure((width, 2.1 * len(metrics) + 0.8), layout="constrained")
    grid = figure.subplots(len(metrics), len(datasets), squeeze=False, sharex=True)
    for metric, row in zip(metrics, grid, strict=True):
        row[0].set_ylabel(metric.replace("_", " "))
        for dataset, axes in zip(datasets, row, strict=True):
            own = records[records["dataset"] == dataset]
            for index, (label, part) in enumerate(own.groupby(hue, sort=False) if hue else [("", own)]):
                summary = part.groupby(along)[metric].agg(["mean", "std"]).reindex(places)
                x = np.arange(len(places)) + 0.15 * index
                axes.errorbar(x, summary["mean"], summary["std"].fillna(0), fmt="os"[index % 2], ms=4, label=label)
            axes.set_xticks(range(len(places)), map(str, places), rotation=90 if along == "method" else 0)
            axes.set_xlim(-0.5, len(places) - 0.4)
            axes.grid(alpha=0.25)
            if metric == "coverage":
                axes.axhline(level, color="0.4", linewidth=0.8, linestyle="--")
                axes.set_title(dataset)
            else:
                axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    if along != "method":
        figure.supxlabel(along.replace("_", " "), fontsize="medium")
    if hue:
        figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    return figure
