"""`train` beyond solubility: logD, a table of 200 rows, and the faithfulness of `explain`."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from rdkit import Chem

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


def crippen(mol: Chem.Mol) -> np.ndarray:
    return crippen_contributions(mol)[:, 0]


def made_up(mol: Chem.Mol) -> np.ndarray:
    """A random number for each kind of atom. The trunk was pre-trained on Crippen's, but cannot know these."""
    kinds = ((atom.GetAtomicNum(), atom.GetTotalNumHs(), atom.GetIsAromatic()) for atom in mol.GetAtoms())
    return np.array([np.random.default_rng(kind).normal(0, 0.3) for kind in kinds])


def faithfulness(shares: Callable[[Chem.Mol], np.ndarray]) -> dict:
    """Train on the sum of the atoms' shares, and correlate them with the explanations of other molecules."""
    smiles = pd.Series(fetch("druglike.smi").read_text().split()).sample(1300, random_state=0).tolist()
    sums = [shares(parent.mol).sum() for parent in prepare(smiles[:1000], keep=True).parents.values()]
    model = molnf.MoleculeRegressor(workers=WORKERS).fit(smiles[:1000], sums)
    allowed = np.array(smiles[1000:])[np.isfinite(model.predict(smiles[1000:]))]
    pairs = [np.array([each.contributions, shares(each.mol)]) for each in map(model.explain, allowed)]
    return {
        "molecules": len(pairs),
        "over all atoms": round(np.corrcoef(np.hstack(pairs))[0, 1], 3),
        "mean within a molecule": round(np.mean([np.corrcoef(pair)[0, 1] for pair in pairs]), 3),
    }


if __name__ == "__main__":
    results = {"logD, 3,360 rows": lipophilicity(None), "logD, 200 rows": lipophilicity(200)}
    results |= {"explain, Crippen logP": faithfulness(crippen), "explain, a made-up property": faithfulness(made_up)}
    save("other_properties", results)
