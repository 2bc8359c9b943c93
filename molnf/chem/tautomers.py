"""One tautomer for each compound.

RDKit's canonical tautomer is slow, erases stereocentres and can pick absurd forms. Here hydrogens move only among
the heteroatoms of one conjugated system (lactams, azoles, amidines), and from an enol to its carbon.
"""

import math
from collections.abc import Iterator
from itertools import combinations

from rdkit import Chem

from molnf.chem.parse import flat_smiles

Links = dict[int, set[int]]
_smarts = Chem.MolFromSmarts
_MOST_PLACEMENTS = 5_000
_MOST_STEPS = 50

# Each is X(H)-A=B, and becomes X=A-BH.
_ONE_WAY = [
    _smarts("[OH][CX3]=[CX3;!$(C[OH])]"),  # enols, but not enediols such as ascorbic acid
    _smarts("[nH;$([nH]1ccc(=O)n1);r5]:[c;R1]:[c;R1]"),  # pyrazolones
    _smarts("[OH;$(Oc1cc(=O)nc(=[O,S])n1)][c;R1]:[c;R1]"),  # barbiturates
    _smarts("[OH;$(Oc1c[c;R1]nn1),$(Oc1cc(=O)nn1)][c;R1]:[c;R1;$(cc=O)]"),  # pyrazolidinediones
    _smarts("[OH][S,P,NX2]=[NX2]"),  # sulfonamides and their like, as an InChI gives them
]
# Most molecules have neither of the first two, and cost no more than those tests.
_DONOR = _smarts("[nH,OH,SH]")
_AMIDINE = _smarts("[NX2]=C[N;!H0]")
_HYDROXY = _smarts("[OH][C,S,P,N]=[C,N]")
_RING_CARBONYL = _smarts("O=c")
_IMINE = _smarts("[#7X2]")
_MOBILE = _smarts("[$([nH]),$([N;!H0]C=N),$([O,S;H1][#6]=,:[#7]),$([O,S;H1]c:a:a:n)]")

# Heteroatoms that can take or give a hydrogen, and the bonds along which double bonds may shift.
_SITE = _smarts(
    "[+0;$([nX2]),$([nH]),$([NX2]=[#6]),$([NX3;!H0][c,$(C=[NX2])]),"
    "$([O,S;H1][#6]=,:[#7]),$([O,S;H1]c1aanaa1),$([O,S;H1]c1aaan1)]"
)
_GIVING = _smarts("[#7X3,#8,#16;!H0]")
_AROMATIC_BOND = _smarts("a:a")
_SIDE_BOND = _smarts("[N,O,S]-,=[c,$(C=[NX2])]")
# How much a site wants the hydrogen.
_AFFINITIES = [
    (_smarts("[O,S]"), -100),
    (_smarts("[N;$(N~c)]"), 10),
    (_smarts("[#7;$(*~[#6]~[O,S;D1])]"), 4),
    (_smarts("[n;r5]"), 2),
    (_smarts("[n;$(n:[c;R2])]"), 1),
    (_smarts("[N;$(N[#7,#8,#16]),$(NC#N)]"), -2),
]


def standard_tautomer(mol: Chem.Mol) -> Chem.Mol:
    """The standard tautomer, which is `mol` itself where it is drawn so already."""
    if (moved := _step(mol)) is None:
        return mol
    # A move can change which rings are aromatic, and so open another move or lead in a circle.
    path = {flat_smiles(mol): mol}
    while moved is not None and (smiles := flat_smiles(moved)) not in path and len(path) < _MOST_STEPS:
        path[smiles] = moved
        moved = _step(moved)
    forms = list(path)
    return path[min(forms[forms.index(smiles) :]) if smiles in path else forms[-1]]


def _step(mol: Chem.Mol) -> Chem.Mol | None:
    if not mol.HasSubstructMatch(_DONOR):
        return _among_heteroatoms(mol) if mol.HasSubstructMatch(_AMIDINE) else None
    if mol.HasSubstructMatch(_HYDROXY) or mol.HasSubstructMatch(_RING_CARBONYL):
        for pattern in _ONE_WAY:
            if (path := mol.GetSubstructMatch(pattern)) and (moved := _shift(mol, *path)):
                return moved
    if mol.HasSubstructMatch(_IMINE) and mol.HasSubstructMatch(_MOBILE):
        return _among_heteroatoms(mol)
    return None


def _shift(mol: Chem.Mol, donor: int, middle: int, acceptor: int) -> Chem.Mol | None:
    edited = _kekule(mol)
    if edited.GetBondBetweenAtoms(middle, acceptor).GetBondType() != Chem.BondType.DOUBLE:
        return None
    _set_order(edited, donor, middle, double=True)
    _set_order(edited, middle, acceptor, double=False)
    _add_hydrogens(edited, donor, -1)
    _add_hydrogens(edited, acceptor, 1)
    Chem.SanitizeMol(edited)
    return edited


def _among_heteroatoms(mol: Chem.Mol) -> Chem.Mol | None:
    sites = _atoms_matching(mol, _SITE)
    weights = _weights(mol, sites)
    holders = sites & _atoms_matching(mol, _GIVING)
    if all(weights[holder] > weights[other] for holder in holders for other in sites - holders):
        return None
    side_bonds = [bond for bond in mol.GetSubstructMatches(_SIDE_BOND) if bond[0] in sites]
    bonds = [*mol.GetSubstructMatches(_AROMATIC_BOND), *side_bonds]
    edited = _kekule(mol)
    doubled = {atom for bond in bonds if edited.GetBondBetweenAtoms(*bond).GetBondTypeAsDouble() == 2 for atom in bond}
    links: Links = {atom: set() for atom in doubled | sites}
    for one, other in bonds:
        if one in links and other in links:
            links[one].add(other)
            links[other].add(one)

    systems = [system for system in _systems(links) if system & sites - doubled and system & sites & doubled]
    if not systems:
        return None
    affinity = _untied(mol, weights, links)
    moved = False
    for system in systems:
        own, holders = system & sites, system & sites - doubled
        if math.comb(len(own), len(holders)) > _MOST_PLACEMENTS:
            continue
        placements = map(set, combinations(own, len(holders)))
        for placement in sorted(placements, key=lambda chosen: -sum(affinity[site] for site in chosen)):
            if placement == holders:
                break
            if (partners := _pair_up(system - placement, links)) is not None:
                for atom in system:
                    _add_hydrogens(edited, atom, (atom in placement) - (atom in holders))
                    for other in links[atom]:
                        _set_order(edited, atom, other, double=partners.get(atom) == other)
                moved = True
                break
    if not moved:
        return None
    Chem.SanitizeMol(edited)
    return edited


def _weights(mol: Chem.Mol, sites: set[int]) -> dict[int, int]:
    matches = [(_atoms_matching(mol, pattern), weight) for pattern, weight in _AFFINITIES]
    return {site: sum(weight for atoms, weight in matches if site in atoms) for site in sites}


def _untied(mol: Chem.Mol, weights: dict[int, int], links: Links) -> dict[int, int]:
    """A score for each site such that no two sets of sites tie, whichever tautomer was drawn."""
    skeleton = Chem.Mol(mol)
    for number, others in links.items():
        atom = skeleton.GetAtomWithIdx(number)
        atom.SetIsAromatic(False)
        atom.SetNoImplicit(True)
        atom.SetNumExplicitHs(0 if number in weights else mol.GetAtomWithIdx(number).GetTotalNumHs())
        for other in others:
            if other < number:
                _set_order(skeleton, number, other, double=False)
    skeleton.UpdatePropertyCache(strict=False)
    ranks = Chem.CanonicalRankAtoms(skeleton, includeChirality=False, includeAtomMaps=False)
    return {site: (weight << mol.GetNumAtoms()) + (1 << ranks[site]) for site, weight in weights.items()}


def _systems(links: Links) -> Iterator[set[int]]:
    unseen = set(links)
    while unseen:
        system, frontier = set(), {unseen.pop()}
        while frontier:
            system |= frontier
            frontier = set().union(*(links[atom] for atom in frontier)) - system
        unseen -= system
        yield system


def _pair_up(atoms: set[int], links: Links) -> dict[int, int] | None:
    """Give each atom one double bond to another of them, if that can be done."""
    if not atoms:
        return {}
    atom = min(atoms, key=lambda atom: len(links[atom] & atoms))
    for other in links[atom] & atoms:
        if (partners := _pair_up(atoms - {atom, other}, links)) is not None:
            return partners | {atom: other, other: atom}
    return None


def _atoms_matching(mol: Chem.Mol, pattern: Chem.Mol) -> set[int]:
    return {match[0] for match in mol.GetSubstructMatches(pattern)}


def _kekule(mol: Chem.Mol) -> Chem.Mol:
    copy = Chem.Mol(mol)
    Chem.Kekulize(copy, clearAromaticFlags=True)
    return copy


def _set_order(mol: Chem.Mol, one: int, other: int, *, double: bool) -> None:
    bond = mol.GetBondBetweenAtoms(one, other)
    order = Chem.BondType.DOUBLE if double else Chem.BondType.SINGLE
    if bond.GetBondType() != order:
        bond.SetBondType(order)
        bond.SetIsAromatic(False)
        bond.SetStereo(Chem.BondStereo.STEREONONE)
        bond.SetBondDir(Chem.BondDir.NONE)


def _add_hydrogens(mol: Chem.Mol, number: int, count: int) -> None:
    atom = mol.GetAtomWithIdx(number)
    atom.SetNumExplicitHs(atom.GetTotalNumHs() + count)
    atom.SetNoImplicit(True)
