"""From structures as given to the graphs that a network reads, by one policy for training and prediction."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from rdkit import Chem, rdBase

from molnf.chem.graph import Graph, Graphs, Ints, graph_of
from molnf.chem.parent import Parent, parent_of, refuse_generic
from molnf.chem.parse import Refusal, Unsupported, parse, without_atom_maps

Policy = Literal["parent", "as-drawn"]
_MAY_BE_GENERIC = re.compile(r"[\n|~]")


@dataclass(frozen=True)
class Prepared:
    """The verdict on every row, and a graph for each of the `rows` that can be scored."""

    status: list[str]
    notes: list[str]
    changed_smiles: list[str]
    rows: Ints
    graphs: Graphs
    parents: dict[int, Parent]  # by row, if asked for


def standardise(text: str, policy: Policy = "parent") -> Parent:
    """The molecule to score for this text, or a `Refusal`."""
    with rdBase.BlockLogs():
        return _standardise(text, policy)


def _standardise(text: str, policy: Policy) -> Parent:
    mol = parse(text)
    if policy == "as-drawn":
        return Parent(mol)
    if _MAY_BE_GENERIC.search(text):
        refuse_generic(mol)
    try:
        return parent_of(mol)
    except (ValueError, RuntimeError) as error:
        raise Unsupported("its charges or valences are too unusual to standardise") from error


def prepare(
    structures: Iterable[str], policy: Policy = "parent", elements: Iterable[int] | None = None, *, keep: bool = False
) -> Prepared:
    """Standardise and featurise. Where `elements` is given, a molecule with any other is unsupported."""
    status, notes, changed_smiles = [], [], []
    found: dict[int, Graph] = {}
    parents = {}
    for row, text in enumerate(structures):
        try:
            parent = standardise(text, policy)
        except Refusal as refusal:
            verdict = refusal.status, str(refusal), ""
        else:
            found[row] = graph_of(parent.mol)
            if keep:
                parents[row] = parent
            verdict = "ok", "; ".join(parent.notes), smiles_of(parent.mol) if parent.notes else ""
        status.append(verdict[0])
        notes.append(verdict[1])
        changed_smiles.append(verdict[2])
    rows, graphs = np.fromiter(found, np.int64), Graphs.of(list(found.values()))

    present = graphs.field("element")
    if elements is not None and (unseen := np.flatnonzero(~np.isin(present, list(elements)))).size:
        for row, element in zip(rows[graphs.owners[unseen]], present[unseen].tolist(), strict=True):
            symbol = Chem.GetPeriodicTable().GetElementSymbol(element)
            status[row], changed_smiles[row] = Unsupported.status, ""
            notes[row] = f"the model was trained on no compound of {symbol}"
        kept = np.setdiff1d(np.arange(len(rows)), graphs.owners[unseen])
        rows, graphs = rows[kept], graphs[kept]
    return Prepared(status, notes, changed_smiles, rows, graphs, parents)


def smiles_of(mol: Chem.Mol) -> str:
    """Canonical SMILES, with stereochemistry and without atom maps."""
    smiles = Chem.MolToSmiles(mol)
    return Chem.CanonSmiles(Chem.MolToSmiles(without_atom_maps(mol))) if ":" in smiles else smiles


def inchi_key(mol: Chem.Mol) -> str:
    """The InChIKey, or the SMILES of the few structures that have none."""
    mol = Chem.Mol(mol)
    Chem.AssignStereochemistry(mol, cleanIt=True, force=True)
    with rdBase.BlockLogs():
        return Chem.MolToInchiKey(mol) or smiles_of(mol)


def skeleton_key(mol: Chem.Mol) -> str:
    """The first block of the InChIKey, which stereoisomers share."""
    return inchi_key(mol).partition("-")[0]
