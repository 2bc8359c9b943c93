"""Which column holds the structures, judged by names and contents."""

import re
from collections.abc import Sequence
from functools import lru_cache

from rdkit import Chem, rdBase

from molnf.chem.parse import Refusal, is_molfile, is_structure, parse
from molnf.errors import InputError
from molnf.tables.table import quoted

Rows = Sequence[Sequence[str]]

_SAMPLE = 16  # cells parsed in each column
_PLAIN_NAME = re.compile(r"(canonical|canon|can|isomeric|iso|std|standard|rdkit)?(cx)?(smiles?|smi)(string|code)?")
_NOTATION = re.compile(r"(?!(not?|bad|invalid|missing)[\W_a])[^,;\t|=]*(smiles|inchi(?![\W_]?key))[^,;\t|=]*", re.I)
_GENERAL_NAME = re.compile(r"(chemical)?(stru[ck]ture?|mol|molecule|molfile|molblock|compound|drug|ligand)s?")
# Spares RDKit the numbers, names and IDs that fill most columns.
_SMILES_LIKE = re.compile(
    r"\W*(?:InChI=|(?:\[[^]]*\]|Cl|Br|[BCNOPSFIbcnops*])(?:\[[^]]*\]|Cl|Br|[BCNOPSFIbcnops\W\d])*)"
)


def is_plain_name(name: str) -> bool:
    """`SMILES` or `canonical_smiles`, as opposed to `solvent_smiles`."""
    return bool(_PLAIN_NAME.fullmatch(_letters(name)))


def names_notation(name: str) -> bool:
    return len(name) < 100 and (is_plain_name(name) or bool(_NOTATION.fullmatch(name.strip())))


def names_structures(name: str) -> bool:
    return names_notation(name) or bool(_GENERAL_NAME.fullmatch(_letters(name)))


def is_smiles_like(cell: str) -> bool:
    """Whether the cell is made of a SMILES's symbols, valid or not."""
    word = "".join(cell[:200].split()[:1])
    match = _SMILES_LIKE.match(word)
    return match is not None and match.end() == len(word) > 2


def holds_structure(cell: str) -> bool:
    return bool(_SMILES_LIKE.match(cell, 0, 200) or is_molfile(cell)) and _parses(cell)


def holds_molecule(cell: str) -> bool:
    """Whether the cell is a structure and unlikely to be one by chance, as `F`, `NO`, `Cl` and `ISO` are."""
    return len(cell.strip()) > 2 and bool(re.search("C(?!l)|c", cell)) and holds_structure(cell)


def structures_in(rows: Rows, column: int) -> list[str]:
    """The structures among a sample of the column's cells."""
    return [cell for cell in sample(rows, column) if holds_structure(cell)]


def sample(rows: Rows, column: int) -> list[str]:
    """A few filled cells, from top to bottom."""
    cells = [row[column] for row in rows if column < len(row) and row[column].strip()]
    return cells[:: len(cells) // _SAMPLE + 1]


def richest_column(rows: Rows) -> tuple[int, list[str]]:
    """The column with the most structure text, and the structures sampled from it."""
    found = [(i, structures_in(rows, i)) for i in range(max(map(len, rows), default=0))]
    return max(found, key=lambda each: sum(map(len, each[1])), default=(0, []))


class NoStructures(InputError):
    """Nothing in the table looks like a column of structures."""


def find_structure_column(names: Sequence[str], rows: Rows, source: str) -> int:
    """The one column to score. `names` are blank where there is no header."""
    ours = [i for i, name in enumerate(names) if name.startswith("molnf_")]
    found = {i: structures_in(rows, i) for i in range(len(names)) if i not in ours}
    named = [i for i in found if names_notation(names[i])]
    likely = [i for i in found if found[i] and (names_structures(names[i]) or _mostly_molecules(rows, i))]
    candidates = [i for i in likely if is_plain_name(names[i])] or likely
    if not any(names_structures(names[i]) for i in candidates):
        # A SMILES column full of rubbish is no reason to score the solvents next to it.
        candidates = sorted({*candidates, *named})
    first = sample(rows, 0)
    if not (candidates or any(names)) and first and all(is_smiles_like(c) or holds_structure(c) for c in first):
        candidates = [0]  # a bare list of very small or broken molecules
    # A scored SDF saved as a table has no other structures.
    candidates = candidates or [i for i in ours if structures_in(rows, i)][:1]
    candidates = candidates or [i for i in found if _letters(names[i]) == "structure"]
    if not candidates:
        columns = f" Its columns are {quoted(names)}." if any(names) else ""
        raise NoStructures(
            f"Found no column of SMILES or InChI in {source}; names and CAS numbers are not looked up.{columns} "
            "If there is one, name it with --smiles-column, and check --separator and --encoding."
        )
    best = max(candidates, key=lambda i: sum(1 if "InChI=" in cell else 2 for cell in found.get(i, [])))
    if all(_same_molecules(rows, best, other) for other in candidates if other != best):
        return best
    choices = quoted([names[i] if names[i].strip() and names.count(names[i]) == 1 else str(i + 1) for i in candidates])
    raise InputError(f"{source} has more than one column of structures: {choices}. Choose one with --smiles-column.")


def _mostly_molecules(rows: Rows, column: int) -> bool:
    cells = sample(rows, column)
    molecules = set(filter(holds_molecule, cells))
    if len(molecules) == 1 < len(cells) and re.fullmatch("[A-Z]+", min(molecules)) and len(rows[0]) > 1:
        return len(set(filter(holds_structure, cells))) > 1  # not a label such as CNS
    return bool(molecules) and 4 * sum(map(holds_structure, cells)) >= len(cells)


def _same_molecules(rows: Rows, first: int, second: int) -> bool:
    pairs = [(row[first], row[second]) for row in rows if max(first, second) < len(row)]
    skeletons = [(_skeleton(a), _skeleton(b)) for a, b in pairs[:: len(pairs) // _SAMPLE + 1]]
    agree = [a == b for a, b in skeletons if a and b]
    return bool(agree) and all(agree)


def _skeleton(cell: str) -> str:
    try:
        with rdBase.BlockLogs():
            return Chem.MolToInchiKey(parse(cell))[:14]
    except (Refusal, ValueError):
        return ""


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:100].lower())


# Each reading of a file asks about the same cells.
_parses = lru_cache(maxsize=256)(is_structure)
