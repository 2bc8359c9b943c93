"""Train a model of another property. Computed logP with added noise stands in for your measurements."""

from pathlib import Path

import numpy as np
import pandas as pd
from rdkit import Chem
from rdkit.Chem import Crippen

import molnf

smiles = pd.read_csv(Path(__file__).parents[1] / "data/samples/measured.csv").smiles.sample(frac=1, random_state=0)
noise = np.random.default_rng(0).normal(0, 0.2, len(smiles))
log_p = (smiles.map(Chem.MolFromSmiles).map(Crippen.MolLogP) + noise).rename("logP")

model = molnf.MoleculeRegressor(epochs=15).fit(smiles[:110], log_p[:110])
model.save("logP.molnf")

print(*model.summary_, sep="\n")
print(molnf.predict(smiles[110:115], model="logP.molnf").iloc[:, :5].join(log_p).round(2).to_string())
print(model.evaluate(smiles[110:], log_p[110:]).verdict)
