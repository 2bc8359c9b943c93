"""The `parent` policy: from a structure as drawn to the neutral compound that is scored."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rdkit import Chem

from molnf.chem.charges import neutralise
from molnf.chem.counterions import INORGANIC, LISTED, LISTED_SIZES, SOLVENT, size_of
from molnf.chem.parse import Unsupported, flat_smiles, without_atom_maps
from molnf.chem.tautomers import standard_tautomer

MAX_HEAVY_ATOMS = 200
_LARGEST_INORGANIC_WITH_CARBON = 4  # carbonate

_smarts = Chem.MolFromSmarts
_NOT_COMMON = "!#6&!#7&!#8&!#9&!#15&!#16&!#17&!#35&!#53"
_METALS = f"{_NOT_COMMON}&!#0&!#1&!#2&!#5&!#10&!#14&!#18&!#33&!#34&!#36&!#52&!#54&!#85&!#86"
_RADICALS = "#6&+0&!v4,#7&+0&!v3,#8&+0&!v2,#16&+0&v1"

_CARBON = _smarts("[#6]")
_CHARGED = _smarts("[!+0]")
# One quick test for any atom that is charged or unusual, ordered so that most atoms fail its first clause.
_NOT_PLAIN = _smarts("[!#6,!v4,!+0,!0;!#8,!v2,!+0,!0;!#7,!v3,!+0,!0;!#9&!#15&!#16&!#17&!#35&!#53,!+0,!0,#16&v1]")
_UNUSUAL = _smarts(f"[{_NOT_COMMON},!0,{_RADICALS}]")
_ISOTOPE = _smarts("[!0]")
_DUMMY = _smarts("[#0]")
_METAL = _smarts(f"[{_METALS}]")
_RADICAL = _smarts(f"[{_RADICALS};!$([OX1][#7])]")  # nitroxides are stable
_CARBANION = _smarts("[#6-;!$(*~[+]);!$(*[#6,#16]=O);!$(*C#N);!$(*#N)]")
_COVALENT_SALT = _smarts("[Li,Na,K,Rb,Cs,Mg,Ca,Sr,Ba]~[#7,#8,#16,F,Cl,Br,I]")


class Parent(NamedTuple):
    mol: Chem.Mol
    notes: tuple[str, ...] = ()  # what was changed
    is_salt: bool = False  # a measurement of what was drawn is not one of the parent


def parent_of(mol: Chem.Mol) -> Parent:
    """Standardise a sanitised molecule, or raise `Unsupported`. An ordinary one costs a few substructure tests."""
    notes: list[str] = []
    plain, size, is_salt = not mol.HasSubstructMatch(_NOT_PLAIN), mol.GetNumAtoms(), False
    if (
        size <= _LARGEST_INORGANIC_WITH_CARBON
        or len(Chem.GetMolFrags(mol)) > 1
        or (not plain and mol.HasSubstructMatch(_UNUSUAL))
    ):
        mol, notes, is_salt = _main_fragment(mol)
        plain, size = False, mol.GetNumAtoms()
    if not mol.HasSubstructMatch(_CARBON):
        raise Unsupported("an inorganic compound")
    if size > MAX_HEAVY_ATOMS:
        raise Unsupported(f"too large: {size} heavy atoms, and the limit is {MAX_HEAVY_ATOMS}")
    if not plain and mol.HasSubstructMatch(_CHARGED):
        mol, neutralised = neutralise(mol)
        if neutralised:
            notes.append("neutralised")
        if Chem.GetFormalCharge(mol):
            notes.append("scored as an ion, since no proton can remove its charge")
            is_salt = True
    if (tautomer := standard_tautomer(mol)) is not mol:
        notes.append("redrawn as the standard tautomer")
    return Parent(tautomer, tuple(notes), is_salt)


def refuse_generic(mol: Chem.Mol) -> None:
    """Refuse what only molfiles and CXSMILES can draw: a family of structures."""
    group_types = {group.GetProp("TYPE") for group in Chem.GetMolSubstanceGroups(mol)}
    if group_types & {"SRU", "MON", "COP", "CRO", "GRA", "MOD", "MER", "ANY"} or mol.HasProp("_molLinkNodes"):
        raise Unsupported("a polymer or repeating unit")
    if mol.HasQuery() and not mol.HasSubstructMatch(_DUMMY):
        raise Unsupported("a query, with atoms or bonds left open")


def _main_fragment(mol: Chem.Mol) -> tuple[Chem.Mol, list[str], bool]:
    if mol.HasSubstructMatch(_DUMMY):
        raise Unsupported("a polymer or generic structure: it has dummy atoms (* or R)")
    notes = ["isotope labels ignored"] if mol.HasSubstructMatch(_ISOTOPE) else []
    mol = _as_ions(_unlabelled(mol))
    if mol.HasSubstructMatch(_METAL) and mol.HasSubstructMatch(_CARBANION):
        raise Unsupported("an organometallic compound")

    pieces = Chem.GetMolFrags(mol, asMols=True)
    fragments = _distinct(pieces)
    candidates = [key for key in fragments if key not in LISTED]
    for key in candidates:
        if metal := fragments[key].GetSubstructMatch(_METAL):
            raise Unsupported(f"a metal compound ({fragments[key].GetAtomWithIdx(metal[0]).GetSymbol()})")
    if not candidates:
        top = max((LISTED[key].rank for key in fragments), default=INORGANIC)
        candidates = [key for key in fragments if LISTED[key].rank == top > INORGANIC]
    if not any(fragments[key].HasSubstructMatch(_CARBON) for key in candidates):
        raise Unsupported("an inorganic compound")
    if len(candidates) > 1:
        raise Unsupported(f"a mixture of {len(candidates)} compounds, or a salt whose parent cannot be told")
    main = fragments.pop(candidates[0])
    if main.HasSubstructMatch(_RADICAL):
        raise Unsupported("a radical: an atom lacks a bond or a hydrogen")

    if removed := sorted({LISTED[key].name for key in fragments}):
        notes.append(f"removed {', '.join(removed)}")
    elif len(pieces) > 1:
        notes.append(f"scored one of {len(pieces)} copies")
    return main, notes, any(LISTED[key].rank != SOLVENT and key != "O" for key in fragments)


def _distinct(pieces: Sequence[Chem.Mol]) -> dict[str, Chem.Mol]:
    """One piece for each compound, by its key. Keys are slow, so size stands in where it tells a piece apart."""
    sizes = Counter(map(size_of, pieces))
    if max(sizes.values(), default=0) > 1:  # the same one of two stereoisomers or charge states, however spelled
        pieces = sorted(map(without_atom_maps, pieces), key=Chem.MolToSmiles)
    return {
        _key(piece) if sizes[size] > 1 or size in LISTED_SIZES else str(size): piece
        for piece, size in zip(pieces, map(size_of, pieces), strict=True)
    }


def _key(fragment: Chem.Mol) -> str:
    as_drawn = flat_smiles(fragment)
    return as_drawn if as_drawn in LISTED else flat_smiles(neutralise(fragment)[0])


def _unlabelled(mol: Chem.Mol) -> Chem.Mol:
    labelled = mol.GetSubstructMatches(_ISOTOPE)
    if not labelled and mol.GetNumHeavyAtoms() == mol.GetNumAtoms():
        return mol
    mol = Chem.Mol(mol)
    for (number,) in labelled:
        mol.GetAtomWithIdx(number).SetIsotope(0)
    return Chem.RemoveAllHs(mol)


def _as_ions(mol: Chem.Mol) -> Chem.Mol:
    """Break the bonds with which sodium and its like are often drawn."""
    if not (bonds := mol.GetSubstructMatches(_COVALENT_SALT)):
        return mol
    edited = Chem.RWMol(mol)
    for metal, anion in bonds:
        order = mol.GetBondBetweenAtoms(metal, anion).GetValenceContrib(mol.GetAtomWithIdx(anion))
        edited.RemoveBond(metal, anion)
        for number, change in ((metal, int(order)), (anion, -int(order))):
            atom = edited.GetAtomWithIdx(number)
            atom.SetFormalCharge(atom.GetFormalCharge() + change)
    Chem.SanitizeMol(edited)
    return edited.GetMol()
