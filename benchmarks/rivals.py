"""Predictions of chemprop's mean-variance model and of ADMET-AI, and the scores that all models are given."""

import numpy as np
import pandas as pd
from rdkit import Chem, rdBase
from scipy.stats import norm, spearmanr

from benchmarks.harness import WORK, peer, run
from molnf.uq import metrics


def scores(y: np.ndarray, median: np.ndarray, lower: np.ndarray | None = None, upper: np.ndarray | None = None) -> dict:
    """Over the rows that have a prediction. Intervals are at 90%."""
    ok = np.isfinite(median)
    error = (median - y)[ok]
    found = {"mae": np.abs(error).mean(), "rmse": np.sqrt(np.mean(error**2)), "bias": error.mean()}
    if np.ptp(median[ok]) > 0:
        found["rank_correlation"] = spearmanr(median[ok], y[ok]).statistic
    if lower is not None and upper is not None:
        found["coverage"] = metrics.covered(y, lower, upper)[ok].mean()
        found["interval_score"] = metrics.interval_score(y, lower, upper, 0.9)[ok].mean()
    return {"rows": int(ok.sum())} | {name: round(float(value), 3) for name, value in found.items()}


def mean_of(runs: list[dict]) -> dict:
    return {name: round(float(np.mean([each[name] for each in runs])), 3) for name in runs[0]}


def readable(smiles: pd.Series) -> np.ndarray:
    """The peers stop at a SMILES that RDKit cannot read."""
    with rdBase.BlockLogs():
        return np.array([Chem.MolFromSmiles(text) is not None for text in smiles])


def chemprop_mve(name: str, training: pd.DataFrame, smiles: pd.Series) -> np.ndarray:
    """Mean, lower and upper end, from default settings with z-scaling on the validation tenth. `training` has
    `smiles` and `value`; the model is kept under `name`."""
    model, validation = WORK / f"chemprop-{name}" / "model_0" / "best.pt", WORK / f"{name}-validation.csv"
    if not model.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        rows = training.loc[readable(training.smiles), ["smiles", "value"]].sample(frac=1, random_state=0)
        rows["split"] = np.where(np.arange(len(rows)) % 10, "train", "val")
        rows.to_csv(WORK / f"{name}.csv", index=False)
        rows.loc[rows.split == "val", ["smiles", "value"]].to_csv(validation, index=False)
        options = f"-i {name}.csv -o chemprop-{name} -t regression-mve --splits-column split --target-columns value"
        run(peer("chemprop"), "train", *options.split(), "--pytorch-seed", 0)
    options = f"--uncertainty-method mve --calibration-method zscaling --cal-path {validation.name}"
    found = _predict(
        smiles, peer("chemprop"), "predict", "-i", "in.csv", "-o", "out.csv", "--model-path", model, *options.split()
    )
    mean, spread = found.value.to_numpy(), norm.ppf(0.95) * np.sqrt(found.value_unc.to_numpy())
    return np.array([mean, mean - spread, mean + spread])


def admet_ai(smiles: pd.Series) -> np.ndarray:
    command = peer("admet_predict"), "--data_path", "in.csv", "--save_path", "out.csv", "--num_workers", 0
    return _predict(smiles, *command).Solubility_AqSolDB.to_numpy()


def _predict(smiles: pd.Series, *command: object) -> pd.DataFrame:
    WORK.mkdir(parents=True, exist_ok=True)
    pd.DataFrame({"smiles": smiles[readable(smiles)].unique()}).to_csv(WORK / "in.csv", index=False)
    run(*command)
    return pd.read_csv(WORK / "out.csv", index_col="smiles").reindex(smiles)
