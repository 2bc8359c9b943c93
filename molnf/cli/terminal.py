"""Results as a table that fits a terminal."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.cells import cell_len, set_cell_size

from molnf.scoring.request import TEXT_COLUMNS
from molnf.tables.table import Column, Record, Table, by_record
from molnf.tables.write import Writer

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_NARROWEST = 10


@contextmanager
def terminal_writer(table: Table, added: Sequence[Column]) -> Iterator[Writer]:
    """A line for each row, with its name, structure, numbers and domain. Notes and neighbours go below it."""
    others = [index for index in range(len(table.columns)) if index != table.structure_column]
    label = [index for index in others if "name" in table.columns[index].lower()][:1] or others[:1]
    shown = [index for index in range(len(table.columns)) if index in label or index == table.structure_column]
    numbers = [column.name for column in added].index(TEXT_COLUMNS[0])
    header = [*(table.columns[index] for index in shown), *(column.name for column in added[:numbers]), "domain"]

    def write(records: Sequence[Record], values: Sequence[Sequence[str]]) -> None:
        rows = [header]
        remarks: list[list[str]] = [[]]
        for record, cells in by_record(records, values):
            domain, status, note, smiles, *neighbours = cells[numbers:]
            rows.append([*(record.cells[index] for index in shown), *map(_rounded, cells[:numbers]), domain or status])
            near = [neighbours[start : start + 4] for start in range(0, len(neighbours), 4)]
            remarks.append([f"{note} → {smiles}" if smiles else note] * bool(note))
            remarks[-1] += [
                f"near {name}: {value} (similarity {float(alike):.2f})" for name, _, alike, value in near if alike
            ]
        widths = _fitted([max(map(cell_len, column)) for column in zip(*rows, strict=True)], len(shown))
        for row, lines in zip(rows, remarks, strict=True):
            texts = [_cut(_printable(cell), width) for cell, width in zip(row, widths[: len(shown)], strict=False)]
            figures = map(str.rjust, map(_printable, row[len(shown) : -1]), widths[len(shown) : -1])
            print(*texts, *figures, row[-1], sep="  ")
            for line in lines:
                print(f"    {_printable(line)}")

    yield Writer(write)


def _fitted(widths: list[int], flexible: int) -> list[int]:
    """Narrow the widest of the first `flexible` columns until a line fits."""
    room = shutil.get_terminal_size().columns - sum(widths[flexible:]) - 2 * (len(widths) - 1)
    limit = max(room, _NARROWEST)
    while limit > _NARROWEST and sum(min(width, limit) for width in widths[:flexible]) > room:
        limit -= 1
    return [min(width, limit) for width in widths[:flexible]] + widths[flexible:]


def _cut(text: str, width: int) -> str:
    return set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


def _rounded(number: str) -> str:
    return f"{float(number):.3f}" if number and abs(float(number)) >= 0.01 else number


def _printable(text: str) -> str:
    """A file's text must not be able to drive the terminal."""
    return _CONTROL.sub(" ", text)
