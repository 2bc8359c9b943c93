"""The TDC solubility leaderboard's split: `molnf train` on its training file alone, scored on its test file."""

import pandas as pd

import molnf
from benchmarks import rivals
from benchmarks.harness import MOLNF, WORK, run, save
from data.steps import WORKERS
from molnf.studies.sources import fetch

SEEDS = range(5)
ENSEMBLE = 6


def trained(name: str, *options: object) -> dict:
    model, test = WORK / f"tdc-{name}.molnf", pd.read_csv(fetch("tdc_test.csv"))
    if not model.exists():
        fixed = "--target", "Y", "--structures", "as-drawn", "--workers", WORKERS
        run(*MOLNF, "train", fetch("tdc_train_val.csv"), *fixed, "-o", model, *options)
    found = molnf.predict(test.Drug, model=model)
    return rivals.scores(test.Y.to_numpy(), *found[["pred_Y", "lo90_Y", "hi90_Y"]].to_numpy().T)


def main() -> None:
    runs = [trained(f"ensemble-{seed}", "--ensemble", ENSEMBLE, "--seed", seed) for seed in SEEDS]
    training, test = (
        pd.read_csv(fetch(name)).rename(columns={"Drug": "smiles", "Y": "value"})
        for name in ("tdc_train_val.csv", "tdc_test.csv")
    )
    y = test.value.to_numpy()
    results = {
        "molnf, default": trained("default"),
        f"molnf, --ensemble {ENSEMBLE}, mean of seeds": rivals.mean_of(runs),
        "each seed": runs,
        "ADMET-AI, which was trained on these compounds": rivals.scores(y, rivals.admet_ai(test.smiles)),
        "chemprop, mean-variance": rivals.scores(y, *rivals.chemprop_mve("tdc", training, test.smiles)),
    }
    save("tdc", results)


if __name__ == "__main__":
    main()
