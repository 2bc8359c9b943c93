"""Which row is the header. In doubt a row is data: an extra invalid record is seen, and a lost one is not."""

import re
from collections.abc import Sequence

from molnf.tables.structures import (
    Rows,
    holds_molecule,
    holds_structure,
    is_plain_name,
    is_smiles_like,
    names_notation,
    names_structures,
    richest_column,
    sample,
)
from molnf.tables.table import fold
from molnf.tables.values import is_placeholder

_DEEPEST = 100  # rows above the header
_HEADING = re.compile(
    r"(\w+[ _])?(id|name|title|label|value|cas|no|nr|number|code|key|batch|lot|comment|note|description|type|class"
    r"|group|series|source|vendor|supplier|status|element|formula|sample|entry|input|query|string|text|data)s?\.?"
)
_NUMBER = re.compile(r"\s*[<>~]?\s*[-+−]?[\d.,]*\d(e[-+]?\d+)?\s*", re.I)


def find_header(rows: Rows, smiles_column: str | None, *, listing: bool) -> int | None:
    """The header's index; the rows above it are titles. A `listing` (a .smi file) seldom has a header."""
    top = rows[:_DEEPEST]
    if smiles_column and not smiles_column.isdecimal():
        naming = [i for i, row in enumerate(top) if fold(smiles_column) in map(fold, row)]
        if naming:
            return max(naming, key=lambda i: _filled(rows[i]))
    column, structures = richest_column(rows)
    if not structures:
        at = max(range(len(top)), key=lambda i: (any(map(names_notation, rows[i])), _filled(rows[i])))
        headless = (listing or is_smiles_like(rows[0][0])) and not any(map(names_structures, rows[at]))
        return None if headless else at

    def cell(i: int) -> str:
        return rows[i][column] if column < len(rows[i]) else ""

    # Export details may hold a structure too ("Query,c1ccccc1"), but are narrower than the header.
    named = next((i for i in range(len(top)) if is_plain_name(cell(i))), None)
    narrow = range(0) if named is None else [i for i in range(named) if _filled(rows[i]) < _filled(rows[named])]
    start = next((i for i in range(len(top)) if i not in narrow and holds_molecule(cell(i))), len(top))
    scores = {}
    for i in range(start):
        if not listing or any(map(names_structures, rows[i])):
            votes = _votes(rows[i], rows[start:] or rows[i + 1 :], column)
            if is_plain_name(cell(i)) or votes > 0:
                scores[i] = (is_plain_name(cell(i)), _filled(rows[i]), votes)
    return max(scores, key=scores.__getitem__, default=None)


def is_number(cell: str) -> bool:
    return len(cell) < 50 and bool(_NUMBER.fullmatch(cell))


def _votes(row: Sequence[str], data: Rows, structure_column: int) -> int:
    """Above zero if the row is more like a header than like the data below it."""
    if data and _filled(row) == 1 < _filled(data[0]):
        return 0  # a title
    # Made-up headings: "x, y" or "V1, V2, V3".
    stems = {re.sub(r"^[a-zA-Z]$|\d+$", "", cell.strip()) for cell in row if cell.strip()}
    votes = 2 * (len(stems) == 1 < len(set(row)) and not any(map(is_number, row)))
    for column, cell in enumerate(row):
        if is_plain_name(cell):
            votes += 3
        elif column == structure_column:
            if names_structures(cell):
                votes += 2
            elif _HEADING.fullmatch(fold(cell)) and not holds_structure(cell):
                votes += 1
            elif holds_structure(cell) or is_placeholder(cell):
                votes -= 1
            elif is_smiles_like(cell) or "InChI=" in cell:
                votes -= 3
        elif not is_placeholder(cell):
            votes += _vote(cell, sample(data, column))
    return votes


def _vote(cell: str, below: list[str]) -> int:
    if _HEADING.fullmatch(fold(cell)) or names_structures(cell):
        return 1
    if 2 * sum(map(is_number, below)) > len(below):
        return -1 if is_number(cell) else 1
    if below and all(re.search(r"\d", each) for each in below):  # IDs such as CPD-17
        return -1 if _shape(cell) in map(_shape, below) else int(len(set(map(_shape, below))) == 1)
    return 0


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell.strip())


def _filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())
