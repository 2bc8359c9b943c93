"""The nine data sets of the paper, and their seeded splits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from rdkit import Chem

from molnf.chem.graph import Graphs, graph_of
from molnf.errors import InputError
from molnf.models.learners import Examples
from molnf.studies.sources import fetch, find

TEST_SHARE = 0.2
ROMANO_SLOPES = {"romano": 0.0, "romano-mod": 2.0}


@dataclass(frozen=True)
class Split:
    """Targets are divided by the training rows' mean absolute target, which is `scale`."""

    train: Examples
    test: Examples
    scale: float


def romano(seed: int, slope: float, outlier_size: float = 0.0, rows: int = 2000) -> Examples:
    """Eq. 9: y = Poisson(sin²x + 0.1) + (0.05 ε + slope) x, and in 1% of the rows `outlier_size` ε more."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 5, rows)
    y = rng.poisson(np.sin(x) ** 2 + 0.1) + (0.05 * rng.standard_normal(rows) + slope) * x
    return _examples(x[:, None], y + (rng.random(rows) < 0.01) * outlier_size * rng.standard_normal(rows))


def load(name: str, seed: int = 0) -> Examples:
    """A whole data set. Only the synthetic ones depend on the seed."""
    if name not in DATASETS:
        raise InputError(f"There is no data set {name!r}. Choose from: {', '.join(DATASETS)}.")
    return romano(seed, ROMANO_SLOPES[name]) if name in ROMANO_SLOPES else _LOADERS[name]()


def split(examples: Examples, seed: int, max_rows: int | None = None) -> Split:
    """A random 80:20 split, of at most `max_rows` rows."""
    rows = np.random.default_rng([seed, 1]).permutation(len(examples))[:max_rows]
    test, train = (examples[part] for part in np.split(rows, [round(TEST_SHARE * len(rows))]))
    scale = float(train.y.abs().mean())
    return Split(Examples(train.x, train.y / scale), Examples(test.x, test.y / scale), scale)


def superconductivity_is_partial() -> bool:
    """The whole table is used if it is on this machine; otherwise the fifth of it that has a pinned address."""
    return find("superconductivity.csv") is None


def _superconductivity() -> Examples:
    name = "superconductivity_fifth.csv" if superconductivity_is_partial() else "superconductivity.csv"
    return _table(name, target="critical_temp")


def _examples(x: Any, y: Any) -> Examples:
    return Examples(*(torch.from_numpy(np.array(part, dtype=np.float32)) for part in (x, y)))


def _table(*file_names: str, target: str | int, header: bool = True) -> Examples:
    paths = [fetch(name) for name in file_names]
    try:
        table = pd.concat([pd.read_csv(path, header=0 if header else None) for path in paths])
        y = table.pop(target if isinstance(target, str) else table.columns[target])
        examples = _examples(pd.get_dummies(table), y)
        if not (examples.x.isfinite().all() and examples.y.isfinite().all()):
            raise ValueError("some cells are empty")
    except (KeyError, ValueError) as error:
        files = " and ".join(map(str, paths))
        raise InputError(f"Expected a full table of numbers with a column {target} in {files} ({error}).") from error
    return examples


def _solubility() -> Examples:
    table = pd.read_csv(fetch("lovric2021.csv"))
    graphs = Graphs.of([graph_of(Chem.MolFromSmiles(smiles)) for smiles in table["smiles"]])
    return Examples(graphs, torch.tensor(table["logS0"].tolist()))


_LOADERS: dict[str, Callable[[], Examples]] = {
    "boston": lambda: _table("boston.csv", target=-1, header=False),
    "concrete": lambda: _table("concrete.csv", target=-1),
    "abalone": lambda: _table("abalone.csv", target=-1, header=False),
    "protein": lambda: _table("protein.csv", target="RMSD"),
    "wave": lambda: _table("WEC_Perth_49.csv", "WEC_Sydney_49.csv", target="Total_Power"),
    "superconductivity": _superconductivity,
    "solubility": _solubility,
}
DATASETS = (*list(_LOADERS)[:-1], *ROMANO_SLOPES, "solubility")
