"""From structures as given to the graphs that a network reads, by one policy for training and prediction."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from rdkit import Chem, rdBase

from molnf.chem.graph import Graph, Graphs, Ints, graph_of
from molnf.chem.parent import Parent, parent_of, refuse_generic
from molnf.chem.parse import Refusal, Unsupported, is_molfile, read, sanitise, without_atom_maps

Policy = Literal["parent", "as-drawn"]
_BATCH = 100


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
    """The molecule to score for this text, or raise a `Refusal`."""
    (result,) = _standardise_all([text], policy)
    if isinstance(result, Refusal):
        raise result
    return result


def _standardise_all(texts: Sequence[str], policy: Policy) -> list[Parent | Refusal]:
    """Stage by stage, which keeps RDKit's code in the processor's cache and is a quarter faster than row by row."""
    stages = [_read_specific, sanitise, parent_of] if policy == "parent" else [read, sanitise, Parent]
    items: list[Any] = list(texts)
    with rdBase.BlockLogs():
        for stage in stages:
            items = [item if isinstance(item, Refusal) else _attempt(stage, item) for item in items]
    return items


def _attempt(stage: Any, item: Any) -> Any:
    try:
        return stage(item)
    except Refusal as refusal:
        return refusal
    except (ValueError, RuntimeError):
        return Unsupported("its charges or valences are too unusual to standardise")


def _read_specific(text: str) -> Chem.Mol:
    mol = read(text)
    if "\n" in text or "|" in text or "~" in text:
        refuse_generic(mol)
    return mol


def prepare(
    structures: Iterable[str], policy: Policy = "parent", elements: Iterable[int] | None = None, *, keep: bool = False
) -> Prepared:
    """Standardise and featurise. Where `elements` is given, a molecule with any other is unsupported."""
    texts = list(structures)
    status, notes, changed_smiles = ["ok"] * len(texts), [""] * len(texts), [""] * len(texts)
    found: dict[int, Graph] = {}
    parents: dict[int, Parent] = {}
    for start in range(0, len(texts), _BATCH):
        batch = {}
        for row, result in enumerate(_standardise_all(texts[start : start + _BATCH], policy), start):
            if isinstance(result, Refusal):
                status[row], notes[row] = result.status, str(result)
                continue
            batch[row], notes[row] = result, "; ".join(result.notes)
            if result.notes or is_molfile(texts[row]):  # a drawing has no text of its own in a table
                changed_smiles[row] = smiles_of(result.mol)
        found |= {row: graph_of(parent.mol) for row, parent in batch.items()}
        if keep:
            parents |= batch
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


def skeleton_of(key: str) -> str:
    """An InChIKey's first block, which stereoisomers and protonation states share."""
    return key.partition("-")[0]


def inchi_key(mol: Chem.Mol) -> str:
    """The InChIKey, or the SMILES of the few structures that have none."""
    mol = Chem.Mol(mol)
    Chem.AssignStereochemistry(mol, cleanIt=True, force=True)
    with rdBase.BlockLogs():
        return Chem.MolToInchiKey(mol) or smiles_of(mol)
