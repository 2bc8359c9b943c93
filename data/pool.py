"""Structures without measurements, for pre-training and distillation. No test compound is among them."""

import random
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from rdkit import Chem, rdBase
from rdkit.Chem import rdChemReactions

from data.descriptors import describe
from data.sets import identify, keys_of, public_set, test_sets
from data.steps import on_all_cores, step
from molnf.chem.graph import Graphs
from molnf.chem.prepare import prepare
from molnf.studies.sources import fetch

_LARGEST = 70
_SUBSTITUENTS = """
    C C CC CCC CCCC C(C)C C(C)(C)C CCCCCC F Cl Cl Br I O O OC OCC N NC N(C)C C#N C(F)(F)F C(=O)O C(=O)O C(=O)OC
    C(=O)N C(C)=O C=O NC(C)=O OC(C)=O [N+](=O)[O-] S(N)(=O)=O S(C)(=O)=O SC CO CCN(C)C C=C c1ccccc1 Oc1ccccc1
    c1cccnc1 C1CCCCC1 N1CCOCC1 N1CCNCC1 OC(=O)NC NC(=O)N(C)C S(=O)(=O)O OP(=S)(OC)OC
"""
_GROW = [f"[#6,#7,O;!H0;+0:1]>>[*:1]-{group}" for group in _SUBSTITUENTS.split()]
_CUT = "[#6,#7,O,S;!D1;+0:1]-!@[*]>>[*:1]"
_SWAP = ["[cH:1]>>[nH0:1]", "[nX2;r6:1]>>[c:1]", "[CH2:1]>>[OH0:1]", "[OX2H0:1]>>[C:1]", "[C:1]-!@[*:2]>>[C:1]C[*:2]"]
_EDITS = [[rdChemReactions.ReactionFromSmarts(edit) for edit in kind] for kind in (_GROW, [_CUT], _SWAP)]


@dataclass(frozen=True)
class Described:
    smiles: list[str]
    graphs: Graphs
    descriptors: NDArray[np.float32]
    atom_descriptors: NDArray[np.float32]

    @classmethod
    def of(cls, smiles: list[str]) -> "Described":
        whole, per_atom = zip(*on_all_cores(describe, smiles), strict=True)
        return cls(smiles, prepare(smiles, "as-drawn").graphs, np.stack(whole), np.concatenate(per_atom))


def pool() -> Described:
    return step("pool", lambda: Described.of(step("pool-smiles", _gather)))


def _gather() -> list[str]:
    chance, forbidden = random.Random(0), keys_of(tuple(test_sets()))
    handbook, discovery = (
        pd.concat(map(public_set, names)).drop_duplicates("key").pipe(lambda rows: rows[~rows.key.isin(forbidden)])
        for names in (("ulrich", "aqsoldb", "ochem", "lovric"), ("chembl",))
    )
    others = [
        *chance.sample(fetch("druglike.smi").read_text().split(), 14_000),
        *chance.sample(pd.read_csv(fetch("hiv.csv")).smiles.tolist(), 16_000),
        *chance.sample(pd.read_csv(fetch("kinetic_solubility.csv")).smiles.tolist(), 10_000),
        # Public lists hold few small or industrial compounds, so make analogues and pieces of those we have.
        *(analogue(smiles, chance) for smiles in handbook.parent for _ in range(6)),
        *(analogue(smiles, chance) for smiles in chance.sample(discovery.parent.tolist(), 12_000)),
    ]
    found = pd.concat([handbook, discovery, pd.DataFrame(on_all_cores(identify, others))]).dropna(subset="key")
    found = found[~found.key.isin(forbidden)].drop_duplicates("key")
    prepared = prepare(found.parent, "as-drawn")
    return found.parent.iloc[prepared.rows[prepared.graphs.sizes <= _LARGEST]].tolist()


def analogue(smiles: str, chance: random.Random) -> str:
    """The molecule after one to three random edits."""
    mol = Chem.MolFromSmiles(smiles)
    for _ in range(chance.choice((1, 1, 2, 2, 3)) if mol else 0):
        edit = chance.choice(chance.choices(_EDITS, (5, 3, 2))[0])
        with rdBase.BlockLogs():
            if products := edit.RunReactants((mol,), maxProducts=40):
                mol = Chem.MolFromSmiles(Chem.MolToSmiles(chance.choice(products)[0])) or mol
    return Chem.MolToSmiles(mol) if mol else smiles
