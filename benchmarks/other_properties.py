"""`train` beyond solubility: logD, a table of 200 rows, and the faithfulness of `explain`."""

import numpy as np
import pandas as pd
from rdkit.Chem import Crippen

import molnf
from benchmarks import rivals
from benchmarks.harness import save
from data.descriptors import crippen_contributions
from data.steps import WORKERS
from molnf.chem.prepare import prepare
from molnf.studies.sources import fetch


def lipophilicity(rows: int | None) -> dict:
    table = pd.read_csv(fetch("lipophilicity.csv")).sample(frac=1, random_state=0)
    test, training = table[:840], table[840:][:rows]
    model = molnf.MoleculeRegressor(workers=WORKERS).fit(training.smiles, training.exp)
    return rivals.scores(test.exp.to_numpy(), model.predict(test.smiles), *model.predict_interval(test.smiles).T)


def faithfulness() -> dict:
    """Correlation with Crippen's atom contributions, on molecules that a model of Crippen logP has not seen."""
    smiles = pd.Series(fetch("druglike.smi").read_text().split()).sample(1300, random_state=0).tolist()
    log_p = [Crippen.MolLogP(parent.mol) for parent in prepare(smiles[:1000], keep=True).parents.values()]
    model = molnf.MoleculeRegressor(workers=WORKERS).fit(smiles[:1000], log_p)
    allowed = np.array(smiles[1000:])[np.isfinite(model.predict(smiles[1000:]))]
    pairs = [
        np.array([each.contributions, crippen_contributions(each.mol)[:, 0]]) for each in map(model.explain, allowed)
    ]
    return {
        "molecules": len(pairs),
        "over all atoms": round(np.corrcoef(np.hstack(pairs))[0, 1], 3),
        "mean within a molecule": round(np.mean([np.corrcoef(pair)[0, 1] for pair in pairs]), 3),
    }


if __name__ == "__main__":
    results = {"logD, 3,360 rows": lipophilicity(None), "logD, 200 rows": lipophilicity(200)}
    save("other_properties", results | {"explain": faithfulness()})
