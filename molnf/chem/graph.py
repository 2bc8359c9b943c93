"""Molecules as graphs, many to an array.

RDKit is asked three bulk questions a molecule, since a Python call for each atom would cost more than the network.
Stereochemistry is left out, so enantiomers have the same graph.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

Ints = NDArray[np.int64]

# An atom is one integer, with these digits. Saved models depend on their order and sizes.
ATOM_FIELDS = {
    "element": 119,
    "outer_electrons": 16,
    "period": 8,
    "hydrogens": 5,
    "charge": 7,
    "smallest_ring": 10,
    "rings": 4,
    "single_bonds": 7,
    "aromatic_bonds": 4,
    "double_bonds": 4,
    "triple_bonds": 2,
}
ATOM_FEATURES = sum(ATOM_FIELDS.values())
_SIZES = tuple(ATOM_FIELDS.values())
_BOND_ORDERS = (1.0, 1.5, 2.0, 3.0)
_TABLE = Chem.GetPeriodicTable()
_WEIGHTS = np.array([_TABLE.GetAtomicWeight(element) for element in range(ATOM_FIELDS["element"])])

# RDKit's invariant is a hash of just these atom properties (and a few more), so one look-up serves all such atoms.
_kind_of_invariant: dict[int, int] = {}
_kinds: list[tuple[int, ...]] = []


class Graph(NamedTuple):
    """One molecule, in the raw form that `Graphs.of` joins. It is valid only in the process that made it."""

    kinds: list[int]
    bond_cells: Ints
    bond_orders: NDArray[np.float64]
    rings: tuple[tuple[int, ...], ...]


def graph_of(mol: Chem.Mol) -> Graph:
    invariants = rdMolDescriptors.GetConnectivityInvariants(mol)
    try:
        kinds = [_kind_of_invariant[invariant] for invariant in invariants]
    except KeyError:
        for invariant, atom in zip(invariants, mol.GetAtoms(), strict=True):
            if invariant not in _kind_of_invariant:
                kind = _kind(atom)
                _kinds.append(kind)
                _kind_of_invariant[invariant] = _kinds.index(kind)
        return graph_of(mol)
    orders = Chem.GetAdjacencyMatrix(mol, True, 0, True)
    cells = (orders.ravel() > 0).nonzero()[0]
    if len(cells) < 2 * mol.GetNumBonds():  # a dative bond is entered one way only
        orders = np.maximum(orders, orders.T)
        cells = np.flatnonzero(orders)
    return Graph(kinds, cells, orders.take(cells), mol.GetRingInfo().AtomRings())


def _kind(atom: Chem.Atom) -> tuple[int, ...]:
    element = atom.GetAtomicNum()
    outer_electrons, period = _TABLE.GetNOuterElecs(element), _TABLE.GetRow(element)
    return element, outer_electrons, period, atom.GetTotalNumHs(includeNeighbors=True), atom.GetFormalCharge() + 3


@dataclass(frozen=True)
class Graphs:
    """A batch of molecules as one graph, in compressed sparse rows."""

    atoms: Ints  # the code of each atom
    degrees: Ints  # how many neighbours each atom has
    neighbours: Ints  # their atom numbers, atom by atom
    sizes: Ints  # how many atoms each molecule has

    @classmethod
    def of(cls, graphs: Sequence[Graph]) -> "Graphs":
        if not graphs:
            return cls(*[np.zeros(0, np.int64)] * 4)
        sizes = np.array([len(graph.kinds) for graph in graphs])
        first, count = offsets(sizes)[:-1], sizes.sum()
        owner = np.repeat(np.arange(len(graphs)), [len(graph.bond_cells) for graph in graphs])
        ends = np.divmod(np.concatenate([graph.bond_cells for graph in graphs]), sizes[owner])
        source, target = np.array(ends) + first[owner]
        orders = np.concatenate([graph.bond_orders for graph in graphs])
        bond_counts = [np.bincount(source[orders == order], minlength=count) for order in _BOND_ORDERS]

        rings = [ring for graph in graphs for ring in graph.rings]
        ring_sizes = np.fromiter(map(len, rings), np.int64)
        ring_atoms = np.fromiter(chain.from_iterable(rings), np.int64)
        ring_atoms += np.repeat(np.repeat(first, [len(graph.rings) for graph in graphs]), ring_sizes)
        ring_counts = np.bincount(ring_atoms, minlength=count)
        smallest_ring = np.where(ring_counts > 0, count, 0)
        np.minimum.at(smallest_ring, ring_atoms, np.repeat(ring_sizes, ring_sizes))

        kinds = np.array(_kinds)[np.fromiter(chain.from_iterable(graph.kinds for graph in graphs), np.int64)]
        atoms = np.ravel_multi_index((*kinds.T, smallest_ring, ring_counts, *bond_counts), _SIZES, mode="clip")
        return cls(np.asarray(atoms), np.bincount(source, minlength=count), target, sizes)

    @classmethod
    def join(cls, parts: Sequence["Graphs"]) -> "Graphs":
        firsts = offsets(np.array([len(part.atoms) for part in parts]))[:-1]
        return cls(
            np.concatenate([part.atoms for part in parts]),
            np.concatenate([part.degrees for part in parts]),
            np.concatenate([part.neighbours + first for part, first in zip(parts, firsts, strict=True)]),
            np.concatenate([part.sizes for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, rows: Ints) -> "Graphs":
        """The molecules with these numbers, in this order."""
        atoms, sizes = self.atom_numbers(rows), self.sizes[rows]
        degrees = self.degrees[atoms]
        moved_by = np.repeat(np.arange(len(atoms)) - atoms, degrees)
        neighbours = self.neighbours[_ranges(self.first_neighbours[atoms], degrees)] + moved_by
        return Graphs(self.atoms[atoms], degrees, neighbours, sizes)

    def atom_numbers(self, rows: Ints) -> Ints:
        return _ranges(self.first_atoms[rows], self.sizes[rows])

    @cached_property
    def first_atoms(self) -> Ints:
        return offsets(self.sizes)

    @cached_property
    def first_neighbours(self) -> Ints:
        return offsets(self.degrees)

    @cached_property
    def owners(self) -> Ints:
        """The molecule that each atom belongs to."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def field(self, name: str) -> Ints:
        """One digit of every atom's code."""
        position = list(ATOM_FIELDS).index(name)
        return self.atoms // math.prod(_SIZES[position + 1 :]) % _SIZES[position]

    def total(self, per_atom: NDArray) -> NDArray[np.float64]:
        """The sum over each molecule's atoms."""
        return np.bincount(self.owners, per_atom, minlength=len(self)).astype(np.float64)

    def molar_masses(self) -> NDArray[np.float64]:
        return self.total(_WEIGHTS[self.field("element")] + _WEIGHTS[1] * self.field("hydrogens"))

    def atom_features(self) -> tuple[NDArray[np.float32], Ints]:
        """One-hot features of the distinct atoms, and the row of that table for each atom."""
        distinct, rows = np.unique(self.atoms, return_inverse=True)
        columns = np.stack(np.unravel_index(distinct, _SIZES), axis=1) + offsets(np.array(_SIZES))[:-1]
        features = np.zeros((len(distinct), ATOM_FEATURES), np.float32)
        np.put_along_axis(features, columns, 1, axis=1)
        return features, rows


def offsets(counts: Ints) -> Ints:
    """Where each run starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts)])


def _ranges(starts: Ints, counts: Ints) -> Ints:
    return np.repeat(starts - offsets(counts)[:-1], counts) + np.arange(counts.sum())
