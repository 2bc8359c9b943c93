"""The solubility recipe on test sets that it never saw, beside ADMET-AI and chemprop.

The shipped model is scored on SC2019 and Biogen. It is trained on the other two sets, so for those the same recipe
is run again without them. chemprop's mean-variance model is trained on our water values.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from sklearn.ensemble import RandomForestRegressor

import molnf
from benchmarks import rivals
from benchmarks.harness import WORK, save
from data.measurements import training_table
from data.pool import Described
from data.rebuild import NEVER_TRAINED_ON
from data.sets import public_set, test_sets
from data.solubility import build_model
from data.steps import step
from molnf.models.card import DOMAINS
from molnf.models.scores import coverage

WITHHELD = (*NEVER_TRAINED_ON, "ulrich-test", "ochem-only")
ENDPOINT_OF = {
    "ulrich-test": "water",
    "ochem-only": "water",
    "ochem-only, sound": "water",
    "sc2019-tight": "intrinsic",
    "sc2019-loose": "intrinsic",
    "biogen": "buffer",
}
FIGURE = Path(__file__).parents[1] / "docs" / "images" / "calibration.png"


def model_for(name: str) -> molnf.MoleculeRegressor:
    path = None if name in NEVER_TRAINED_ON else WORK / "withheld.molnf"
    if path is not None and not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        build_model("benchmark", WITHHELD).to_file().write(path)
    return molnf.load(path, endpoint=ENDPOINT_OF[name])


def ours(model: molnf.MoleculeRegressor, smiles: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The median and the ends of the 90% interval, and the domain classes."""
    frame = molnf.predict(smiles, model=model)
    return frame.iloc[:, 1:4].to_numpy().T, frame.molnf_domain.to_numpy()


def held_out_sets() -> dict:
    table = step("benchmark/table", training_table, WITHHELD)
    water = pd.DataFrame({"smiles": table.compounds.parent, "value": table.labels.values[:, 0]}).iloc[
        table.measured("water")
    ]
    everything = pd.concat({name: test_sets()[name].smiles for name in ENDPOINT_OF})
    admet = rivals.admet_ai(everything)
    chemprop = rivals.chemprop_mve("water", water, everything)
    results = {}
    for name in ENDPOINT_OF:
        test = test_sets()[name]
        found, domains = ours(model_for(name), test.smiles)
        scored, own = np.isfinite(found[0]), everything.index.get_level_values(0) == name
        y, new = test.value.to_numpy(), scored & ~test.key.isin(public_set("aqsoldb").key).to_numpy()
        results[name] = {
            "molnf": rivals.scores(y, *found),
            "by domain": {
                d: rivals.scores(y[domains == d], *found[:, domains == d]) for d in DOMAINS if sum(domains == d) > 2
            },
            "ADMET-AI": rivals.scores(y[scored], admet[own][scored]),
            "not in ADMET-AI's training": {
                "molnf": rivals.scores(y[new], found[0, new]),
                "ADMET-AI": rivals.scores(y[new], admet[own][new]),
            },
            "chemprop": rivals.scores(y[scored], *chemprop[:, own][:, scored]),
        }
    return results


def adapted_to_biogen(draws: int = 10, size: int = 100) -> dict:
    test, model = test_sets()["biogen"], model_for("biogen")
    y, descriptors = test.value.to_numpy(), np.nan_to_num(Described.of(test.parent.tolist()).descriptors)
    runs: dict[str, list[dict]] = {"molnf calibrate": [], "random forest": [], "constant": []}
    for seed in range(draws):
        known, rest = np.split(np.random.default_rng(seed).permutation(len(y)), [size])
        adapted = model.calibrate(test.smiles.iloc[known], y[known])
        runs["molnf calibrate"].append(rivals.scores(y[rest], *ours(adapted, test.smiles.iloc[rest])[0]))
        forest = RandomForestRegressor(200, max_features=0.3, oob_score=True, random_state=seed).fit(
            descriptors[known], y[known]
        )
        for name, fitted, centre in (
            ("random forest", forest.oob_prediction_, forest.predict(descriptors[rest])),
            ("constant", np.median(y[known]), np.full(len(rest), np.median(y[known]))),
        ):
            low, high = np.quantile(y[known] - fitted, [0.05, 0.95], method="weibull")
            runs[name].append(rivals.scores(y[rest], centre, centre + low, centre + high))
    return {name: rivals.mean_of(each) for name, each in runs.items()}


def plot_calibration() -> None:
    figure, levels = Figure(figsize=(5, 4.6), layout="constrained"), np.linspace(0.02, 0.98, 49)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.6", linestyle=":")
    for name, endpoint in ENDPOINT_OF.items():
        test = test_sets()[name]
        pit = model_for(name).predict_distribution(test.smiles).cdf(test.value.to_numpy()).numpy()
        pit = pit[np.isfinite(pit)]
        covered = [coverage(pit, np.zeros(len(pit), int), level).mean() for level in levels]
        axes.plot(levels, covered, label=f"{name} ({endpoint}, {len(pit):,})")
    axes.set(xlabel="level of the interval", ylabel="share of measured values inside", xlim=(0, 1), ylim=(0, 1))
    axes.legend(frameon=False, fontsize="small")
    figure.savefig(FIGURE, dpi=110)


if __name__ == "__main__":
    torch.set_num_threads(1)
    save("solubility", held_out_sets() | {"biogen, after 100 of its values": adapted_to_biogen()})
    plot_calibration()
