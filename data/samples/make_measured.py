"""Write measured.csv: a simulated assay of a small amide library, for the manual and the examples.

The values are not measurements. They are a function of Crippen logP, with noise and a ceiling.
"""

from itertools import product
from pathlib import Path

import numpy as np
from rdkit import Chem
from rdkit.Chem import Crippen

ACIDS = """c1ccccc1 c1ccc(F)cc1 c1ccc(Cl)c(Cl)c1 c1cccc(OC)c1 c1ccc(cc1)C(F)(F)F c1cccnc1 c1cnccn1 c1ccsc1 c1cnn(C)c1
    c1ccc2ccccc2n1 c1cc2ccccc2o1 c1ccc(cc1)-c1ccccc1 C1CCOCC1 Cc1ccc(Br)cc1 c1ccc(cc1)S(C)(=O)=O"""
AMINES = """N(CC3CC3) N(C3CCOC3) N(CCc3ccccn3) N(c3ccc(OC(F)F)cc3) N3(CCC(O)CC3) N3(CCN(CC3)c3ccccc3F)
    N(c3nc(C)cs3) N(Cc3ccc(Cl)cc3Cl) N3(CCC(F)(F)C3) N(c3ccc4OCCOc4c3)"""
CEILING = -2.5


def main() -> None:
    noise = np.random.default_rng(0)
    lines = ["id,smiles,logS"]
    for number, (acid, amine) in enumerate(product(ACIDS.split(), AMINES.split()), 1):
        mol = Chem.MolFromSmiles(f"{amine}C(=O){acid}")
        value = -1.6 - 0.8 * Crippen.MolLogP(mol) + noise.normal(0, 0.3)
        lines.append(
            f"SIM-{number:03},{Chem.MolToSmiles(mol)}," + (f">{CEILING}" if value > CEILING else f"{value:.2f}")
        )
    Path(__file__).with_name("measured.csv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
