"""How far a compound's own ions lift its solubility in pure water above the intrinsic one.

The networks cannot learn this from the hundred acids and bases with an intrinsic value, so it is computed.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem

from molnf.chem.parse import parse

_AMINE = "NX3;!$(N[!#6]);!$(N[a,$(C=,#*)])"
# Typical pKa of each acid, and pKb of each base.
_ACIDS = {"[OH][S,P]=O": 2.0, "[OH]C=O": 4.0, "[$(c1nn[nH]n1),$(c1nnn[nH]1)]": 4.5, "[NH](C=O)S(=O)=O": 5.0}
_BASES = {
    "[NX2;!$(N[!#6]);!$(NC=O)]=C[NX3;!$(N[!#6]);!$(NC=O)]": 3.5,
    f"[{_AMINE};!H0]": 4.7,
    f"[{_AMINE};H0]": 5.5,
}
_GROUPS = [{Chem.MolFromSmarts(group): pk for group, pk in kind.items()} for kind in (_ACIDS, _BASES)]
# Real water is slightly buffered, and so holds more ions. A factor of 3 to 10 fits the intrinsic values best.
_BUFFERING = 5.0
_LARGEST_LIFT = 2.5


def ionisation_constants(smiles: Sequence[str]) -> NDArray[np.float64]:
    """Of each compound's strongest acid or base. It is 0 with neither, and with both, which cancel."""
    constants = []
    for mol in map(parse, smiles):
        acid, base = (
            max((10**-pk for group, pk in kind.items() if mol.HasSubstructMatch(group)), default=0) for kind in _GROUPS
        )
        constants.append(0 if acid and base else acid + base)
    return np.array(constants)


def lift_terms(water: NDArray, constants: NDArray) -> NDArray:
    """Two columns: log S - log S₀, from S = S₀ + √(K S₀), and whether the compound ionises at all."""
    ratio = _BUFFERING * constants / 10.0 ** water.astype(np.float64)
    lift = 2 * np.arcsinh(np.sqrt(ratio) / 2) / np.log(10)
    return np.column_stack([lift.clip(max=_LARGEST_LIFT), constants > 0])
