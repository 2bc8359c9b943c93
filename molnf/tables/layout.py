"""From rows of cells to a table: header, structure column, and one cell for each column in every record."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from statistics import mode

from molnf.errors import InputError
from molnf.tables.header import find_header, is_number
from molnf.tables.limits import MAX_RECORD_LENGTH, check_blanks, check_length, check_width
from molnf.tables.structures import (
    NoStructures,
    Rows,
    find_structure_column,
    holds_structure,
    is_plain_name,
    richest_column,
    sample,
)
from molnf.tables.table import Record, Row, Table, find_column

HEAD_ROWS = 1_000  # read ahead to learn the layout


def make_table(
    name: str,
    rows: Iterable[Row],
    smiles_column: str | None,
    *,
    header: list[str] | None = None,
    separator: str = ",",
) -> Table:
    """Give meaning to the rows. `header` is for formats that declare one; `separator` is what split the cells."""
    rows = _filled_rows(rows, name)
    head = _head(rows)
    if head and header is None:
        header, head = _split_header(head, smiles_column, listing=separator == " ")
    if not head:
        raise no_records(name)
    cells = [row[1] for row in head]
    expected = _expected_width(header, cells)
    names = _padded(header or [], max(map(len, cells)))
    if smiles_column is None:
        column = find_structure_column(names, cells, name)
    else:
        column = find_column(names if header else _default_names(cells, None, separator), smiles_column, name)

    first = [_record(row, column, expected, separator) for row in head]
    width = max(len(header or []), column + 1, *(len(r.typed) or _used_width(r.cells) for r in first))
    columns = (names if header else _default_names(cells, column, separator))[:width]
    records = chain(first, (_record(row, column, expected, separator) for row in rows))
    table = Table(name, columns, (r if len(r.cells) == width else _fit(r, width, separator) for r in records), column)
    if header is None and not holds_structure(first[0].structure):
        table.remarks.append(
            f"Found no header, so line {first[0].line} is a record; if it is one, name the column with --smiles-column."
        )
    return table


def no_records(name: str) -> InputError:
    return NoStructures(f"{name} has no records: it is empty, or only a header. Give a file with structures in it.")


def _filled_rows(rows: Iterable[Row], name: str) -> Iterator[Row]:
    blanks = 0
    for row in rows:
        text = "".join(row[1])
        if text and not text.isspace():
            check_length(len(text), name, row[0])
            check_width(len(row[1]), name)
            blanks = 0
            yield row
        else:
            blanks += 1
            check_blanks(blanks, name)


def _head(rows: Iterator[Row]) -> list[Row]:
    head, size = [], 0
    for row in rows:
        head.append(row)
        size += len("".join(row[1])) + len(row[1])
        if len(head) == HEAD_ROWS or (size > MAX_RECORD_LENGTH and len(head) > 10):
            break
    return head


def _split_header(head: list[Row], smiles_column: str | None, listing: bool) -> tuple[list[str] | None, list[Row]]:
    at = find_header([row[1] for row in head], smiles_column, listing=listing)
    if at is None:
        return None, head[next((i for i, row in enumerate(head) if not row[1][0].startswith("# ")), 0) :]
    header, body = head[at][1], head[at + 1 :]
    if body and all(len(row[1]) == len(header) + 1 for row in body):
        column, structures = richest_column([row[1] for row in body])
        if structures and column > 0 and is_plain_name(header[column - 1]):
            header = ["", *header]  # R leaves out the heading of its row names
    return header, body


def _expected_width(header: list[str] | None, rows: Rows) -> int:
    """How many cells a sound row has."""
    usual = mode(map(len, rows))
    if header is None:
        return usual
    ends_in_separators = not any(_used_width(row) > len(header) for row in rows if len(row) == usual)
    return max(usual, len(header)) if ends_in_separators else len(header)


def _default_names(rows: Rows, structure_column: int | None, separator: str) -> list[str]:
    names = [f"column_{i + 1}" for i in range(max(map(len, rows)))]
    if structure_column == 0 and len(names) > 1 and (separator.isspace() or not any(map(is_number, sample(rows, 1)))):
        names[1] = "name"
    if structure_column is not None:
        names[structure_column] = "smiles"
    return names


def _record(row: Row, column: int, expected: int, separator: str) -> Record:
    line, cells, typed = row
    surplus = len(cells) - expected
    if surplus <= 0 or column >= expected:
        return Record(cells, cells[column] if column < len(cells) else "", line, surplus > 0, typed)
    # Some cell holds the separator and was not quoted, so the structure is somewhere in this span.
    span = cells[column : column + surplus + 1]
    joined = separator.join(span)
    if ("InChI=" in span[0] or span[0].count("|") == 1) and holds_structure(joined):
        return Record([*cells[:column], joined, *cells[column + surplus + 1 :]], joined, line)
    in_doubt = "InChI=" in span[0] or (column > 0 and any(map(holds_structure, span[1:])))
    return Record(cells, " ".join(span) if in_doubt else span[0], line, ragged=True)


def _fit(record: Record, width: int, separator: str) -> Record:
    cells = record.cells[: max(width, _used_width(record.cells))]
    if len(cells) > width:  # the header may be written by now, so the last column takes what is left
        cells[width - 1 :] = [separator.join(cells[width - 1 :])]
    return Record(_padded(cells, width), *record[1:])


def _used_width(cells: Sequence[str]) -> int:
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def _padded(cells: list[str], width: int) -> list[str]:
    return cells + [""] * (width - len(cells))
