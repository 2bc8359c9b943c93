"""Whole-process times beside chemprop's, in one run. Leave the machine otherwise idle."""

import shutil
import statistics
from itertools import cycle, islice

import pandas as pd

from benchmarks import rivals
from benchmarks.harness import MOLNF, WORK, peer, run, save
from benchmarks.stages import stages
from benchmarks.tdc import trained
from molnf.studies.sources import fetch

CHEMPROP_MODEL = "chemprop-default/model_0/best.pt"
_FASTEST = "--use-cuikmolmaker-featurization"


def library(rows: int) -> str:
    """Drug-like structures, repeated past the 86,334 that there are. Neither program caches a repeat."""
    smiles = pd.Series(fetch("druglike.smi").read_text().split()).sample(frac=1, random_state=0)
    WORK.mkdir(parents=True, exist_ok=True)
    (WORK / f"{rows}.csv").write_text("\n".join(["smiles", *islice(cycle(smiles), rows), ""]))
    return f"{rows}.csv"


def chemprop(source: str, *options: object) -> float:
    return run(
        peer("chemprop"), "predict", "-i", source, "-o", "theirs.csv", "--model-path", CHEMPROP_MODEL, *options
    ).seconds


def molnf(source: str, *options: object) -> float:
    return run(*MOLNF, "predict", source, "-o", "ours.csv", *options).seconds


def compared(ours: float, theirs: float) -> dict:
    return {"molnf": round(ours, 2), "chemprop": round(theirs, 2), "ratio": round(theirs / ours, 2)}


def training() -> dict:
    WORK.mkdir(parents=True, exist_ok=True)
    for name in ("tdc_train_val.csv", "tdc_test.csv"):
        table = pd.read_csv(fetch(name))
        table.loc[rivals.readable(table.Drug), ["Drug", "Y"]].to_csv(WORK / name, index=False)
    theirs = run(peer("chemprop"), "train", "-i", "tdc_train_val.csv", "-o", "chemprop-default", "--pytorch-seed", 0)
    options = ["--target", "Y", "--structures", "as-drawn", "-o", "tdc-default.molnf"]
    ours = run(*MOLNF, "train", fetch("tdc_train_val.csv"), *options)
    chemprop("tdc_test.csv")
    their_error = pd.read_csv(WORK / "theirs.csv").Y - pd.read_csv(WORK / "tdc_test.csv").Y
    errors = {"molnf MAE": trained("default")["mae"], "chemprop MAE": round(their_error.abs().mean(), 3)}
    return compared(ours.seconds, theirs.seconds) | errors


def main() -> None:
    results = {"train on TDC": training()}
    one, trial, large = library(1), library(20_000), library(100_000)
    single = [(molnf(one), chemprop(one), run(*MOLNF, "--help").seconds) for _ in range(3)]
    our_start, their_start, help_time = map(statistics.median, zip(*single, strict=True))
    results["one molecule"] = compared(our_start, their_start) | {
        "--help, share of ours": round(help_time / our_start, 3)
    }

    settings = [(_FASTEST,), (_FASTEST, "--num-workers", "1")]
    tried = {options: chemprop(trial, *options) for options in settings}
    fastest = min(tried, key=tried.__getitem__)
    results["20,000"] = compared(molnf(trial), tried[fastest])
    results["chemprop's settings, on 20,000"] = {
        " ".join(options): round(seconds, 1) for options, seconds in tried.items()
    }
    ours = run(*MOLNF, "predict", large, "-o", "ours.csv", memory=True)
    results["100,000"] = compared(ours.seconds, chemprop(large, *fastest))

    dropout = chemprop(library(300), *fastest, "--uncertainty-method", "dropout", "--dropout-sampling-size", 50)
    results["ms a molecule, against 50 dropout passes"] = compared(ours.seconds / 100, (dropout - their_start) / 0.3)

    shutil.rmtree(WORK / "parts", ignore_errors=True)
    on_dask = run(*MOLNF, "predict", large, "-o", "parts", "--scheduler", "local").seconds
    results["Dask, 100,000"] = {
        "seconds": round(on_dask, 2),
        "throughput against the pool": round(ours.seconds / on_dask, 2),
    }
    million = run(*MOLNF, "predict", library(1_000_000), "-o", "ours.csv", memory=True)
    results["1,000,000 against 100,000"] = {
        "time": round(million.seconds / ours.seconds, 2),
        "memory": round(million.megabytes / ours.megabytes, 2),
        "megabytes": round(million.megabytes),
    }
    save("speed", results | {"µs a molecule on one core": stages()})


if __name__ == "__main__":
    main()
