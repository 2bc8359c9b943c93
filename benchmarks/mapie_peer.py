"""An outside peer for `molnf benchmark methods`: MAPIE's conformalised quantile regression over LightGBM.

It gets the same splits, and calibrates on the same training rows as our CQR. Needs the `peers` extra.

    python -m benchmarks.mapie_peer
"""

import json
import logging
from pathlib import Path

import pandas as pd
from lightgbm import LGBMRegressor
from mapie.regression import ConformalizedQuantileRegressor

from molnf.studies.protocols import as_table, folds_of
from molnf.studies.settings import LEVEL, Settings
from molnf.studies.study import Record, save_records
from molnf.uq.metrics import interval_summary

RESULTS = Path(__file__).parent / "results" / "studies"


def peer(dataset: str, run: int) -> Record:
    settings = Settings()
    split = settings.split(dataset, run)
    fold = folds_of(split.train, settings)
    train, calibration, test = (
        (as_table(part.x).numpy(), part.y.numpy())
        for part in (split.train[fold != 0], split.train[fold == 0], split.test)
    )
    trees = LGBMRegressor(objective="quantile", alpha=0.5, n_jobs=1, random_state=run, verbose=-1)
    model = ConformalizedQuantileRegressor(trees, confidence_level=LEVEL).fit(*train).conformalize(*calibration)
    median, ends = model.predict_interval(test[0])
    scores = interval_summary(test[1], ends[:, 0, 0], median, ends[:, 1, 0], LEVEL)
    return {"dataset": dataset, "method": "mapie", "run": run} | {k: round(v, 5) for k, v in scores.items()}


def main() -> None:
    logging.disable(logging.INFO)  # MAPIE reports every pair of crossed quantiles
    ours = [record for record in json.loads((RESULTS / "methods.json").read_text()) if record["method"] == "mcnf"]
    theirs = [peer(record["dataset"], record["run"]) for record in ours]
    save_records(theirs, RESULTS / "mapie.json")
    table = pd.DataFrame(ours + theirs).pivot_table(["coverage", "interval_score"], "dataset", "method", sort=False)
    print(table.round(3))


if __name__ == "__main__":
    main()
