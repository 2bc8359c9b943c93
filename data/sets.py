"""Each public set as a table of `smiles`, `value` (logS) and `source`, with its parent and key."""

import math
from functools import cache

import numpy as np
import pandas as pd
from rdkit.Chem import Descriptors

from data.steps import on_all_cores, step
from molnf.chem.parse import Refusal, parse
from molnf.chem.prepare import inchi_key, skeleton_of, smiles_of, standardise
from molnf.studies.sources import fetch

_CSV_COLUMNS = {
    "aqsoldb": ("aqsoldb.csv", "SMILES", "Solubility"),
    "aqsoldbc": ("aqsoldbc.csv", "SMILES", "ExperimentalLogS"),
    "esol": ("esol.csv", "smiles", "measured log solubility in mols per litre"),
    "ochem": ("ochem.csv", "SMILES", "LogS (Format)"),
    "lovric": ("lovric2021.csv", "smiles", "logS0"),
    "chembl": ("chembl_solubility.csv", "smiles", "logS"),
    "astrazeneca": ("astrazeneca.csv", "canonical_smiles", "logS"),
    "biogen": ("biogen.csv", "SMILES", "LOG SOLUBILITY PH 6.8 (ug/mL)"),
    "sc2019-tight": ("sc2019_tight.csv", "SMILES", "log S0"),
    "sc2019-loose": ("sc2019_loose.csv", "SMILES", "log S0"),
    "tdc-test": ("tdc_test.csv", "Drug", "Y"),
}
_ULRICH_SHEETS = {"ulrich": "dataset_initial", "ulrich-split": "dataset_split"}


@cache
def public_set(name: str) -> pd.DataFrame:
    """The set's own columns come too. Rows with no value or no parent are left out."""
    return step(f"sets/{name}", _read, name)


def faulty_in_ochem(rows: pd.DataFrame) -> pd.Series:
    """Two of OCHEM's references were entered wrongly.

    McLemore's values lie 3 log units above all other sets on the compounds that they share. Many of Wang's structures
    have lost their aromaticity, so that paracetamol's value stands beside a cyclohexane.
    """
    saturated = [mol.GetRingInfo().NumRings() > 0 and not mol.GetAromaticAtoms() for mol in map(parse, rows.parent)]
    flattened = (rows.Reference == "Wang et al. 2009") & np.array(saturated) & ~rows.key.isin(_outside_ochem())
    return flattened | (rows.Reference == "McLemore et al. 1990")


def _outside_ochem() -> set[str]:
    return set().union(*(public_set(name).key for name in ("aqsoldb", "aqsoldbc", "esol", "ulrich")))


@cache
def test_sets() -> dict[str, pd.DataFrame]:
    ulrich, ochem = public_set("ulrich-split"), public_set("ochem")
    only = ochem[~ochem.key.isin(_outside_ochem()) & ~ochem.is_salt]
    return {
        "ulrich-test": ulrich[ulrich.Split1 == "Test"],
        "ochem-only": only,
        "ochem-only, sound": only[~faulty_in_ochem(only)],
        **{name: public_set(name) for name in ("sc2019-tight", "sc2019-loose", "biogen", "tdc-test")},
    }


def keys_of(names: tuple[str, ...]) -> set[str]:
    return set().union(*(test_sets()[name].key for name in names))


def _read(name: str) -> pd.DataFrame:
    if name in _ULRICH_SHEETS:
        table = pd.read_excel(fetch("ulrich2025.xlsx"), _ULRICH_SHEETS[name], engine="calamine")
        smiles, value = "SMILES", "log Sw dataset used"
    else:
        file, smiles, value = _CSV_COLUMNS[name]
        table = pd.read_csv(fetch(file))
    table = table.assign(smiles=table[smiles], value=pd.to_numeric(table[value], errors="coerce"), source=name)
    table = table.dropna(subset=["smiles", "value"]).reset_index(drop=True)
    table = table.join(pd.DataFrame(on_all_cores(identify, table.smiles))).dropna(subset="key")
    if name == "biogen":  # log10 µg/mL
        table["value"] = table.value - 3 - table.molar_mass.map(math.log10)
    return table.astype({"is_salt": bool})


def identify(smiles: str) -> dict[str, object]:
    try:
        parent = standardise(smiles)
    except Refusal:
        return {}
    full_key = inchi_key(parent.mol)
    return {
        "parent": smiles_of(parent.mol),
        "full_key": full_key,
        "key": skeleton_of(full_key),
        "is_salt": parent.is_salt,
        "molar_mass": Descriptors.MolWt(parent.mol),
    }
