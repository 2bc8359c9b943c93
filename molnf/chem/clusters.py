"""Families of similar molecules, for holding out chemistry rather than rows."""

from collections.abc import Sequence

import numpy as np
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator
from rdkit.SimDivFilters import rdSimDivPickers

from molnf.chem.graph import Ints

FINGERPRINT_BITS = 2048
_MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=FINGERPRINT_BITS)
_FAMILY_SIMILARITY = 0.35


def fingerprint(mol: Chem.Mol) -> DataStructs.ExplicitBitVect:
    return _MORGAN.GetFingerprint(mol)


def cluster(fingerprints: Sequence[DataStructs.ExplicitBitVect]) -> Ints:
    """A family number for each molecule, by sphere exclusion on Tanimoto similarity."""
    picks = rdSimDivPickers.LeaderPicker().LazyBitVectorPick(fingerprints, len(fingerprints), 1 - _FAMILY_SIMILARITY)
    leaders = [fingerprints[pick] for pick in picks]
    return np.array([np.argmax(DataStructs.BulkTanimotoSimilarity(bits, leaders)) for bits in fingerprints])
