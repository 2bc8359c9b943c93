"""Whole-process times beside chemprop's, in one run. Leave the machine otherwise idle."""

import shutil
import statistics
from itertools import cycle, islice

import pandas as pd

from benchmarks import rivals
from benchmarks.harness import MOLNF, WORK, peer, run, save
from benchmarks.stages import stages
from molnf.studies.sources import fetch

_FASTEST = "--use-cuikmolmaker-featurization"


def library(rows: int) -> str:
    """Drug-like structures, repeated past the 86,334 that there are. Neither program caches a repeat."""
    smiles = pd.Series(fetch("druglike.smi").read_text().split()).sample(frac=1, random_state=0)
    WORK.mkdir(parents=True, exist_ok=True)
    (WORK / f"{rows}.csv").write_text("\n".join(["smiles", *islice(cycle(smiles), rows), ""]))
    return f"{rows}.csv"


def chemprop(source: str, *options: object, model: str = "chemprop-brief") -> float:
    return run(
        peer("chemprop"),
        "predict",
        "-i",
        source,
        "-o",
        "theirs.csv",
        "--model-path",
        f"{model}/model_0/best.pt",
        *options,
    ).seconds


def molnf(source: str, *options: object) -> float:
    return run(*MOLNF, "predict", source, "-o", "ours.csv", *options).seconds


def compared(ours: float, theirs: float) -> dict:
    return {"molnf": round(ours, 2), "chemprop": round(theirs, 2), "ratio": round(theirs / ours, 2)}


def readable_copy(name: str, rows: int | None = None) -> str:
    WORK.mkdir(parents=True, exist_ok=True)
    table = pd.read_csv(fetch(name), nrows=rows)
    table.loc[rivals.readable(table.Drug), ["Drug", "Y"]].to_csv(WORK / name, index=False)
    return name


def main() -> None:
    # A default network predicts as fast however briefly it was trained.
    run(peer("chemprop"), "train", "-i", readable_copy("tdc_train_val.csv", 200), "-o", "chemprop-brief", "--epochs", 3)
    results: dict = {}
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
    ours = molnf(large)
    results["100,000"] = compared(ours, chemprop(large, *fastest))

    dropout = chemprop(library(300), *fastest, "--uncertainty-method", "dropout", "--dropout-sampling-size", 50)
    results["ms a molecule, against 50 dropout passes"] = compared(ours / 100, (dropout - their_start) / 0.3)

    shutil.rmtree(WORK / "parts", ignore_errors=True)
    on_dask = run(*MOLNF, "predict", large, "-o", "parts", "--scheduler", "local").seconds
    results["Dask, 100,000"] = {
        "seconds": round(on_dask, 2),
        "throughput against the pool": round(ours / on_dask, 2),
    }
    tenth, million = (run(*MOLNF, "predict", name, "-o", "ours.csv", memory=True) for name in (large, library(10**6)))
    results["1,000,000 against 100,000"] = {
        "time": round(million.seconds / tenth.seconds, 2),
        "memory": round(million.megabytes / tenth.megabytes, 2),
        "megabytes": round(million.megabytes),
    }
    save("speed", results | {"µs a molecule on one core": stages()})


if __name__ == "__main__":
    main()
