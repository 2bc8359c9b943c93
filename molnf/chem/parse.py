"""Text to an RDKit molecule, refusing whatever RDKit would read only in part."""

import re

from rdkit import Chem, rdBase

MAX_TEXT_LENGTH = 100_000
# RDKit's ring perception and canonical ranking take minutes, or crash, on giant graphs.
MAX_DRAWN_ATOMS = 1_000
MAX_RINGS = 100

_SMILES = re.compile(r"[A-Za-z0-9@+\-\[\]()=#$:/\\.%*~<>]+(?:[ \t]+\|[ -{}~]*\|)?")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200c\u200d\u2060\ufeff\u00ad"))
_NOT_A_BOND_ARROW = re.compile(r"(?<!-)>")
_AS_WRITTEN = Chem.SmilesParserParams()
_AS_WRITTEN.sanitize = _AS_WRITTEN.removeHs = _AS_WRITTEN.parseName = False


class Refusal(Exception):
    """Why a structure gets no number, in plain words."""

    status: str


class Invalid(Refusal):
    """The text is not a structure."""

    status = "invalid"


class Unsupported(Refusal):
    """A structure that the model has no basis for."""

    status = "unsupported"


def parse(text: str) -> Chem.Mol:
    """Read a SMILES, CXSMILES, InChI or molfile into a sanitised molecule, or raise a `Refusal`.

    Stereo marks are kept but not perceived, which would cost a third of the time.
    """
    with rdBase.BlockLogs():
        return sanitise(read(text))


def read(text: str) -> Chem.Mol:
    """The first half of `parse`: the atoms and bonds as written."""
    if len(text) > MAX_TEXT_LENGTH:
        raise Unsupported(f"too large: the structure's text is over {MAX_TEXT_LENGTH:,} characters")
    mol = _by_notation(text)
    atoms = mol.GetNumAtoms()
    if atoms == 0:
        raise Invalid("the structure has no atoms")
    if atoms > MAX_DRAWN_ATOMS:
        raise Unsupported(f"too large: {atoms:,} atoms")
    if mol.GetNumBonds() - atoms >= MAX_RINGS:
        raise Unsupported(f"too large: over {MAX_RINGS} rings")
    return mol


def sanitise(mol: Chem.Mol) -> Chem.Mol:
    """The second half of `parse`: valences, rings and aromaticity."""
    try:
        if mol.GetNumHeavyAtoms() < mol.GetNumAtoms():
            return Chem.RemoveHs(mol)
        Chem.SanitizeMol(mol)
    except (ValueError, RuntimeError) as error:
        raise Invalid(_impossible(mol, error)) from None
    return mol


def is_structure(text: str) -> bool:
    """Whether the text spells a structure, even one too large to score."""
    try:
        parse(text)
    except Refusal as refusal:
        return isinstance(refusal, Unsupported)
    return True


def is_molfile(text: str) -> bool:
    return "\n" in text and ("M  END" in text or "V2000" in text or "V3000" in text)


def flat_smiles(mol: Chem.Mol) -> str:
    """Canonical SMILES without stereochemistry, isotopes or atom maps: one text for each graph."""
    smiles = Chem.MolToSmiles(mol, isomericSmiles=False)
    return Chem.MolToSmiles(without_atom_maps(mol), isomericSmiles=False) if ":" in smiles else smiles


def without_atom_maps(mol: Chem.Mol) -> Chem.Mol:
    mol = Chem.Mol(mol)
    for atom in mol.GetAtoms():
        atom.SetAtomMapNum(0)
    return mol


def _by_notation(text: str) -> Chem.Mol:
    if is_molfile(text):
        # Titles and comments may be in any script; the connection table is ASCII.
        mol = Chem.MolFromMolBlock(text.encode("ascii", "replace").decode(), sanitize=False, removeHs=False)
        if mol is None:
            raise Invalid("the molfile is damaged or cut short")
        return mol
    if not text.isascii():
        text = text.translate(_INVISIBLE)
    text = text.strip()
    if not text:
        raise Invalid("no structure given")
    if text.startswith("InChI="):
        mol = Chem.MolFromInchi(text, sanitize=False, removeHs=False) if re.fullmatch("[!-~]+", text) else None
        if mol is None:
            raise Invalid("not a valid InChI")
        return mol
    mol = Chem.MolFromSmiles(text, _AS_WRITTEN) if _SMILES.fullmatch(text) else None
    if mol is None:
        raise Invalid(_not_smiles(text))
    return mol


def _not_smiles(text: str) -> str:
    if foreign := re.search(r"[^\s!-~]", text):
        return f"not a SMILES: it holds the character U+{ord(foreign[0]):04X}"
    if re.fullmatch(r"\d{2,7}-\d\d-\d", text):
        return "a CAS number, not a structure"
    if re.fullmatch(r"[A-Z]{14}-[A-Z]{10}-[A-Z]", text):
        return "an InChIKey, which does not spell a structure"
    if re.search(r"\s", text):
        return "not a SMILES: it holds a space"
    if len(_NOT_A_BOND_ARROW.findall(text)) == 2:
        return "a reaction, not one structure"
    if text.count("(") != text.count(")") or text.count("[") != text.count("]"):
        return "not a valid SMILES: a bracket is not closed"
    return "not a valid SMILES"


def _impossible(mol: Chem.Mol, error: Exception) -> str:
    if isinstance(error, Chem.AtomValenceException):
        return f"impossible structure: too many bonds to {mol.GetAtomWithIdx(error.cause.GetAtomIdx()).GetSymbol()}"
    if isinstance(error, Chem.KekulizeException | Chem.AtomKekulizeException):
        return "impossible structure: its aromatic atoms cannot be given double bonds (is an [nH] missing?)"
    return "impossible structure"
