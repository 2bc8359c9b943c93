"""Structures as Python code holds them, turned into text."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from rdkit import Chem

from molnf.errors import InputError


def as_texts(structures: Any) -> list[str]:
    """SMILES, InChIs, molfiles or RDKit molecules, alone, in any sequence, or as the one column of a table."""
    if isinstance(structures, str | Chem.Mol):
        structures = [structures]
    if getattr(structures, "ndim", 1) == 2:
        if structures.shape[1] != 1:
            raise InputError(f"Expected one column of structures, but got {structures.shape[1]}.")
        structures = np.asarray(structures, dtype=object)[:, 0]
    if not isinstance(structures, Iterable) or isinstance(structures, bytes | dict):
        raise InputError(f"Expected SMILES or RDKit molecules, but got {type(structures).__name__}.")
    return [as_text(structure) for structure in structures]


def as_text(structure: object) -> str:
    if isinstance(structure, str):
        return structure
    if isinstance(structure, Chem.Mol):
        # Plain SMILES would drop the brackets of a polymer.
        generic = structure.HasQuery() or len(Chem.GetMolSubstanceGroups(structure))
        return Chem.MolToV3KMolBlock(structure) if generic else Chem.MolToSmiles(structure)
    if isinstance(structure, list | tuple | np.ndarray) and len(structure) == 1:
        return as_text(structure[0])
    text = str(structure)
    return "" if text in ("None", "nan", "<NA>") else text
