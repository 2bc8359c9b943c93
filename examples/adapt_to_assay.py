"""Adapt the shipped model to one assay, and check the result on compounds kept aside. The data are simulated."""

from pathlib import Path

import pandas as pd

import molnf

assay = pd.read_csv(Path(__file__).parents[1] / "data/samples/measured.csv").sample(frac=1, random_state=0)
known, kept_aside = assay[:90], assay[90:]

shipped = molnf.load(endpoint="buffer")
adapted = shipped.calibrate(known.smiles, known.logS)  # values such as ">-2.5" are used as bounds
adapted.save("our-assay.molnf")

for name, model in (("shipped", shipped), ("adapted", adapted)):
    evaluation = model.evaluate(kept_aside.smiles, kept_aside.logS)
    print(f"{name}: MAE {evaluation.groups['new compounds'].metrics['mae'].value:.2f}. {evaluation.verdict}")
