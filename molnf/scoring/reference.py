"""The user's own measured compounds, as neighbours of those being scored."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem

from molnf.chem.clusters import FINGERPRINT_BITS, fingerprint
from molnf.chem.graph import Ints
from molnf.chem.prepare import Policy, prepare, smiles_of
from molnf.errors import InputError
from molnf.tables.table import Column, Table, fold, quoted
from molnf.tables.values import is_placeholder, parse_value

_NAME_WORDS = {"id", "name", "compound", "title"}


@dataclass(frozen=True)
class Reference:
    """Values stay as typed, in the user's own unit, so that `>200` stays a bound."""

    target: str
    names: list[str]
    smiles: list[str]
    values: list[str]
    fingerprints: list[Ints]  # the bits that are on
    count: int

    @classmethod
    def of(cls, table: Table, target: str | None, policy: Policy, count: int = 3) -> "Reference":
        records = list(table.records)
        naming = [i for i, name in enumerate(table.columns) if _NAME_WORDS & set(fold(name).replace("_", " ").split())]
        if target is None:
            numeric = [i for i in range(len(table.columns)) if _is_numeric([record.cells[i] for record in records])]
            candidates = [table.columns[i] for i in numeric if i not in naming]
            if len(candidates) != 1:
                raise InputError(
                    f"Name the measured column of {table.name} with --reference-target. It has {quoted(table.columns)}."
                )
            target = candidates[0]
        column = table.column(target)
        records = [record for record in records if not is_placeholder(record.cells[column]) and not record.ragged]
        prepared = prepare([record.structure for record in records], policy, keep=True)
        if not prepared.parents:
            raise InputError(f"{table.name} has no row with both a usable structure and a value of {target!r}.")
        kept = [(records[row], parent.mol) for row, parent in prepared.parents.items()]
        return cls(
            table.columns[column],
            [record.cells[naming[0]] if naming else f"line {record.line}" for record, _ in kept],
            # As given, so that a value measured on a salt is seen to be one.
            [smiles_of(mol) if "\n" in record.structure else record.structure.strip() for record, mol in kept],
            [record.cells[column] for record, _ in kept],
            [_on_bits(mol) for _, mol in kept],
            min(count, len(kept)),
        )

    @property
    def columns(self) -> list[Column]:
        parts = (("name", False), ("smiles", False), ("similarity", True), (self.target, False))
        return [Column(f"ref{rank}_{name}", numeric) for rank in range(1, self.count + 1) for name, numeric in parts]

    @cached_property
    def _index(self) -> tuple[NDArray[np.bool_], Ints]:
        """Which compounds have each bit, and how many bits each has. A query then reads only its own few bits."""
        holders = np.zeros((FINGERPRINT_BITS, len(self.fingerprints)), bool)
        for compound, bits in enumerate(self.fingerprints):
            holders[bits, compound] = True
        return holders, holders.sum(0)

    def nearest(self, mols: dict[int, Chem.Mol], rows: int) -> list[Any]:
        """The cells of `columns`, by Tanimoto similarity of Morgan fingerprints. Rows with no molecule are empty."""
        picks, similarities = np.full((self.count, rows), -1), np.full((self.count, rows), np.nan)
        holders, sizes = self._index
        for row, mol in mols.items():
            bits = _on_bits(mol)
            shared = holders[bits].sum(0, dtype=np.uint16)
            similarity = shared / (sizes + len(bits) - shared)
            close = np.flatnonzero(similarity >= np.partition(similarity, -self.count)[-self.count])
            picks[:, row] = close[np.argsort(-similarity[close], kind="stable")[: self.count]]
            similarities[:, row] = similarity[picks[:, row]]
        cells: list[Any] = []
        for chosen, similarity in zip(picks, similarities, strict=True):
            names, smiles, values = (
                [texts[pick] if pick >= 0 else "" for pick in chosen]
                for texts in (self.names, self.smiles, self.values)
            )
            cells += [names, smiles, similarity, values]
        return cells


def _on_bits(mol: Chem.Mol) -> Ints:
    bits = fingerprint(mol).ToBitString().encode()  # far quicker than walking RDKit's list of them
    return np.flatnonzero(np.frombuffer(bits, np.uint8) == ord("1"))


def _is_numeric(cells: list[str]) -> bool:
    filled = [cell for cell in cells[:200] if not is_placeholder(cell)]
    return 2 * sum(parse_value(cell) is not None for cell in filled) > len(filled)
