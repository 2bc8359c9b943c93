"""Sort a list into compounds to take forward, to measure first, and to drop, against a solubility threshold."""

from pathlib import Path

import pandas as pd

import molnf

compounds = pd.read_csv(Path(__file__).parents[1] / "data/samples/compounds.csv", dtype=str)
scored = molnf.predict(compounds, above="100uM", unit="uM")

scored["decision"] = pd.cut(scored.p_above_100uM, [-1, 0.2, 0.8, 1], labels=["drop", "measure", "take forward"])
ranked = scored.sort_values("p_above_100uM", ascending=False)
print(ranked[["name", "pred_uM", "lo90_uM", "hi90_uM", "p_above_100uM", "decision"]].dropna().round(2).to_string())
print("\nNo number:", scored.loc[scored.molnf_status != "ok", ["name", "molnf_note"]].to_string(), sep="\n")
