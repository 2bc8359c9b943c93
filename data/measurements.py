"""The training table: one row for each compound, with a value for each kind of measurement made on it.

Salts are left out, since their solubility is not their parent's. Replicates are rows with the same full InChIKey.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from rdkit import Chem

from data.sets import faulty_in_ochem, keys_of, public_set
from molnf.chem.clusters import cluster, fingerprint
from molnf.chem.graph import Ints
from molnf.chem.parse import parse
from molnf.models.finetune import Labels

ENDPOINTS = ("water", "intrinsic", "buffer")

# Where two sets disagree by more than this, they are not averaged.
_CONFLICT = 1.0
# ChEMBL's values pile up at these assay limits, in µM.
_LOWER_LIMITS, _UPPER_LIMITS = (0.1, 1, 5), (100, 200, 500, 1000)
_IONISABLE = Chem.MolFromSmarts(
    "[$([OH][C,S,P]=O),$([O,S;H1]a),$([NX3;!$(N[C,S,P]=[O,S]);!$(N=O);!$(N[O-])]),$([NX2]=C),$([nX2]),"
    "$([#7;!H0](~[#6]=O)~[#6]=O),$([N;!H0]S=O),$([CH,CH2](C=O)C=O),$([OH]C=C)]"
)
# In water, a compound that does not ionise shows its intrinsic solubility, though measured with less care.
_BORROWED_WEIGHT = 0.3


@dataclass(frozen=True)
class TrainingTable:
    compounds: pd.DataFrame  # parent, key, cluster, and for each endpoint the source of its value
    labels: Labels

    def measured(self, endpoint: str) -> Ints:
        return np.flatnonzero(self.compounds[endpoint].notna())


def training_table(withheld: tuple[str, ...]) -> TrainingTable:
    """Every compound that shares the first block of its InChIKey with one in a `withheld` test set is removed."""
    kinds = dict(zip(ENDPOINTS, (_water(), _replicates(public_set("lovric")), _buffer()), strict=True))
    compounds = pd.concat(kinds.values()).groupby(level=0)[["parent", "key"]].first()
    compounds = compounds[~compounds.key.isin(keys_of(withheld))]
    kinds = {name: rows.reindex(compounds.index) for name, rows in kinds.items()}
    values, bounds, weights = (
        np.column_stack([rows[column].fillna(0) for rows in kinds.values()]) for column in ("value", "bound", "weight")
    )
    mols = [parse(smiles) for smiles in compounds.parent]
    borrowed = (weights[:, 1] == 0) & np.array([not mol.HasSubstructMatch(_IONISABLE) for mol in mols])
    values[borrowed, 1], weights[borrowed, 1] = values[borrowed, 0], weights[borrowed, 0] * _BORROWED_WEIGHT

    compounds = compounds.assign(
        cluster=cluster([fingerprint(mol) for mol in mols]), **{name: rows.source for name, rows in kinds.items()}
    )
    compounds["cluster"] = compounds.groupby("key").cluster.transform("first")
    return TrainingTable(compounds.reset_index(), Labels(values, bounds.astype(np.int64), weights))


def _replicates(rows: pd.DataFrame) -> pd.DataFrame:
    """One row for each compound of a set, with the median value. Irreconcilable replicates are left out."""
    groups = rows[~rows.is_salt].groupby("full_key")
    merged = groups[["parent", "key", "source"]].first().assign(value=groups.value.median(), bound=0, weight=1.0)
    return merged[groups.value.max() - groups.value.min() <= 2 * _CONFLICT]


def _water() -> pd.DataFrame:
    """Ulrich's corrected values come first, then those of AqSolDB, its second curation and OCHEM."""
    ulrich, ochem = public_set("ulrich"), public_set("ochem")
    ochem = _replicates(ochem[~faulty_in_ochem(ochem)])
    # Ulrich also sets aside miscible and heavy compounds. Their values are sound, and users ask about ethanol.
    sound = ulrich.remove.isna() | ulrich[["miscible with water", "filter molecular weight"]].notna().any(axis=1)
    faulty = set(ulrich.key[~sound & ~ulrich.is_salt]) - set(ulrich.key[sound])
    named = [
        rows.assign(source=np.where(rows.ID.str.match("[A-I]-", na=False), "aqsoldb-" + rows.ID.str[0], rows.source))
        for rows in (ulrich[sound], public_set("aqsoldb"), public_set("aqsoldbc").pipe(_single_component))
    ]
    water = _replicates(named[0])
    for rows in (*map(_replicates, named[1:]), ochem):
        water = pd.concat([water, rows[~rows.key.isin(faulty | set(water.key))]])

    second = ochem.value.reindex(water.index)
    gap = (second - water.value).abs()
    water["value"] = water.value.mask(gap <= _CONFLICT, (2 * water.value + second) / 3)
    water["weight"] = water.weight.mask(gap > _CONFLICT, 0.5)
    return water


def _single_component(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[~rows.smiles.str.contains(".", regex=False)]


def _buffer() -> pd.DataFrame:
    astrazeneca, listed = _replicates(public_set("astrazeneca")), public_set("chembl")
    # Over 10 mol/L is a slip in the unit.
    chembl = _replicates(listed[listed.value < 1]).assign(weight=listed.groupby("full_key").weight.max().clip(0.3, 1))
    for side, limits in ((-1, _LOWER_LIMITS), (1, _UPPER_LIMITS)):
        at_limit = np.isclose(chembl.value.to_numpy()[:, None], np.log10(limits) - 6, atol=5e-4, rtol=0).any(axis=1)
        chembl.loc[at_limit, "bound"] = side
    return pd.concat([astrazeneca, chembl[~chembl.key.isin(astrazeneca.key)]])
