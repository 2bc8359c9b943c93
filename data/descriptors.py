"""Computed descriptors: the trunk's pre-training targets, and the inputs of the boosted trees."""

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, rdBase
from rdkit.Chem import Descriptors, rdMolDescriptors

from molnf.chem.parse import parse

# These take half the time of all the others, or grow without bound.
_LEFT_OUT = ("qed", "BCUT", "Ipc", "AvgIpc", "Chi3", "Chi4", "SPS", "NumAtomStereo", "NumUnspecifiedAtomStereo")
_FUNCTIONS = {name: function for name, function in Descriptors.descList if not name.startswith(_LEFT_OUT)}
NAMES = [*_FUNCTIONS, "Symmetry", "AromaticShare"]
ADDITIVE = ("MolLogP", "MolMR", "TPSA")  # the sums of the first three values of each atom


def describe(smiles: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The molecule's descriptors, and for each atom its Crippen logP, refractivity, polar area and charge."""
    mol = parse(smiles)
    with rdBase.BlockLogs(), np.errstate(all="ignore"):
        values = [function(mol) for function in _FUNCTIONS.values()]
    size = mol.GetNumAtoms()
    symmetry = size / len(set(Chem.CanonicalRankAtoms(mol, breakTies=False, includeChirality=False)))
    charges = [atom.GetDoubleProp("_GasteigerCharge") for atom in mol.GetAtoms()]
    per_atom = np.column_stack([crippen_contributions(mol), rdMolDescriptors._CalcTPSAContribs(mol), charges])
    return np.array([*values, symmetry, len(mol.GetAromaticAtoms()) / size], np.float32), per_atom.astype(np.float32)


def crippen_contributions(mol: Chem.Mol) -> NDArray[np.float64]:
    """Each atom's share of logP and of molar refractivity, with its hydrogens folded in."""
    full, size = Chem.AddHs(mol), mol.GetNumAtoms()
    shares = np.array(rdMolDescriptors._CalcCrippenContribs(full, force=True))
    bearers = [full.GetAtomWithIdx(hydrogen).GetNeighbors()[0].GetIdx() for hydrogen in range(size, len(shares))]
    np.add.at(shares, bearers, shares[size:].copy())
    return shares[:size]
