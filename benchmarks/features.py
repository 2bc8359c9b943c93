"""Everything else that a user calls, small and large, as multiples of the plain case in the same run."""

import pandas as pd

import molnf
from benchmarks.harness import MOLNF, WORK, best_time, run, save
from benchmarks.speed import library
from molnf.studies.sources import fetch

ROWS = 20_000
_PEPTIDE = "N" + "C(Cc1ccccc1)C(=O)NC(CO)C(=O)NC(CC(C)C)C(=O)N" * 5


def commands() -> dict[str, float]:
    source = library(ROWS)
    seconds = {"CSV to CSV": run(*MOLNF, "predict", source, "-o", "plain.csv").seconds}
    for suffix in ("tsv.gz", "sdf", "xlsx", "parquet", "jsonl"):
        seconds[f"CSV to {suffix}"] = run(*MOLNF, "predict", source, "-o", f"scored.{suffix}").seconds
        seconds[f"{suffix} to CSV"] = run(*MOLNF, "predict", f"scored.{suffix}", "-o", "again.csv").seconds
    seconds["--report"] = run(*MOLNF, "predict", source, "-o", "again.csv", "--report", "page.html").seconds
    reference = "--reference", fetch("astrazeneca.csv")
    seconds["--reference, 1,763 compounds"] = run(*MOLNF, "predict", source, "-o", "again.csv", *reference).seconds
    plain = seconds.pop("CSV to CSV")
    return {"CSV to CSV, seconds": round(plain, 1)} | {name: round(each / plain, 2) for name, each in seconds.items()}


def calls() -> dict[str, float]:
    frame, measured = pd.read_csv(WORK / library(1000)), pd.read_csv(fetch("astrazeneca.csv"))
    smiles, model = frame.smiles.tolist(), molnf.load(endpoint="buffer")
    plain = best_time(lambda: molnf.predict(smiles), 3)
    work = {
        "a DataFrame": lambda: molnf.predict(frame.assign(id=1)),
        "all salts": lambda: molnf.predict([f"{text}.Cl" for text in smiles]),
        "peptides of 126 atoms": lambda: molnf.predict([_PEPTIDE] * 1000),
        "one molecule, in 20 calls": lambda: [molnf.predict(text) for text in smiles[:20]],
        "calibrate, 100 values": lambda: model.calibrate(measured.canonical_smiles[:100], measured.logS[:100]),
        "calibrate, 1,763 values": lambda: model.calibrate(measured.canonical_smiles, measured.logS + 0.5),
        "evaluate, 1,763 values": lambda: model.evaluate(measured.canonical_smiles, measured.logS),
    }
    ratios = {name: round(best_time(each, 1) / plain, 2) for name, each in work.items()}
    return {"a list of 1,000, seconds": round(plain, 2)} | ratios


if __name__ == "__main__":
    save("features", {f"command line, {ROWS:,} rows": commands(), "Python": calls()})
