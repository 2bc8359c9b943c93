import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem import Descriptors, rdMolDescriptors

from molnf.chem.prepare import prepare
from molnf.chem.units import UNITS, quantity, unit_named
from molnf.errors import InputError

MOLECULES = ["C", "CCO", "c1ccc2[nH]ccc2c1", "C1CC1C#N", "O=S(=O)(N)c1ccccc1", "C1CCCCCCCCCCC1"]


def test_features_agree_with_rdkit_atom_by_atom(drugs):
    prepared = prepare(drugs, keep=True)
    mols, graphs = [parent.mol for parent in prepared.parents.values()], prepared.graphs
    atoms = [atom for mol in mols for atom in mol.GetAtoms()]
    expected = {
        "element": lambda atom: atom.GetAtomicNum(),
        "hydrogens": lambda atom: atom.GetTotalNumHs(),
        "charge": lambda atom: atom.GetFormalCharge() + 3,
        "aromatic_bonds": lambda atom: sum(bond.GetIsAromatic() for bond in atom.GetBonds()),
        "smallest_ring": lambda atom: atom.GetOwningMol().GetRingInfo().MinAtomRingSize(atom.GetIdx()),
    }
    for name, read in expected.items():
        assert graphs.field(name).tolist() == [read(atom) for atom in atoms], name
    assert graphs.degrees.tolist() == [atom.GetDegree() for atom in atoms]
    assert graphs.molar_masses() == pytest.approx([Descriptors.MolWt(mol) for mol in mols])


def test_rdkit_invariants_tell_apart_all_the_atoms_that_we_do():
    """The featuriser caches by this hash, so a collision would make a molecule's graph depend on earlier ones."""
    kinds = {}
    for kind in itertools.product(range(1, 104), range(-2, 4), range(4), range(5)):
        element, charge, hydrogens, neighbours = kind
        mol = Chem.MolFromSmiles(f"[#{element}H{hydrogens}{charge:+}]" + "(C)" * neighbours, sanitize=False)
        mol.UpdatePropertyCache(strict=False)
        Chem.FastFindRings(mol)
        assert kinds.setdefault(rdMolDescriptors.GetConnectivityInvariants(mol)[0], kind[:3]) == kind[:3]


@given(st.lists(st.integers(0, len(MOLECULES) - 1)))
def test_selecting_from_a_batch_equals_building_it(rows):
    selected = prepare(MOLECULES).graphs[np.array(rows, dtype=np.int64)]
    built = prepare([MOLECULES[row] for row in rows]).graphs
    for part in ("atoms", "degrees", "neighbours", "sizes"):
        assert getattr(selected, part).tolist() == getattr(built, part).tolist()


@given(st.sampled_from(list(UNITS)), st.floats(-12, 2), st.floats(16, 2000))
def test_a_unit_converts_there_and_back(name, log_s, mass):
    unit, masses = UNITS[name], np.array([mass])
    assert unit.to_log_molar(unit.from_log_molar(np.array([log_s]), masses), masses) == pytest.approx([log_s], abs=1e-9)


@pytest.mark.parametrize(
    ("name", "value"),
    [("M", 1e-4), ("mM", 0.1), ("µM", 100), ("mg/mL", 0.02), ("mg/L", 20), ("log-uM", 2), ("logS", -4)],
)
def test_units_by_a_worked_example(name, value):
    assert unit_named(name).to_log_molar(value, np.array([200.0])) == pytest.approx([-4])


def test_thresholds_are_read_or_refused():
    assert quantity("1e2 uM") == (100, UNITS["uM"])
    assert quantity("-4.5") == (-4.5, None)
    for text in ("high", "1,5uM", "10 furlongs"):
        with pytest.raises(InputError):
            quantity(text)
