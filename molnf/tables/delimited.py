"""CSV and its kin, as rows of cells."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from molnf.errors import InputError
from molnf.tables.limits import MAX_RECORD_LENGTH
from molnf.tables.structures import holds_molecule
from molnf.tables.table import Column, Record, Row, Table, Write, by_record, output_names

csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_LENGTH))

_FORMULA = re.compile(
    r"""\s*(?: [=@]\s*\S
             | [-+][-+\s]*[^-+\s\d.,/]           # +SUM(A1) and -A1, but not -4.2, - or +/-
             | [-+][\d.]+[-+*/^&]\d              # -2+3
             | [-+].*(?:[|!]|\w\()               # a call or a link behind a number
           )""",
    re.VERBOSE | re.DOTALL,
)
_NEEDS_QUOTES = re.compile('["\r\n]')


def split_delimited(lines: Iterable[str], separator: str, name: str, *, spaced: bool = False) -> Iterator[Row]:
    """Rows as the csv module reads them, except that a stray quote is text and swallows no rows.

    `spaced` says that a space after the separator belongs to it.
    """
    numbered = enumerate(lines, 1)
    ahead: deque[tuple[int, str]] = deque()  # lines taken in search of a closing quote, to be read again
    dialect = csv.reader((), delimiter=separator, skipinitialspace=spaced, strict=True).dialect
    gap = separator + " " * spaced

    def following(taken: list[tuple[int, str]]) -> Iterator[str]:
        yield taken[0][1]
        size = 0
        while size < MAX_RECORD_LENGTH and (item := ahead.popleft() if ahead else next(numbered, None)):
            taken.append(item)
            size += len(item[1]) + 10  # so that short lines are bounded too
            yield item[1]

    while item := ahead.popleft() if ahead else next(numbered, None):
        number, line = item
        if '"' not in line and not spaced:
            yield number, line.rstrip("\r\n").split(separator), ()
            continue
        taken, rereading = [item], bool(ahead)
        try:
            cells = next(csv.reader(following(taken), dialect))
        except csv.Error:
            if rereading or (len(taken) > 1 and line.count('"') % 2 == 0):
                raise _unclosed(name, number) from None
            ahead.extend(taken[1:])
            cells = _split_loosely(line.rstrip("\r\n"), gap)
        else:
            if len(taken) > 1 and any(_holds_rows(cell, separator, line) for cell in cells):
                raise _unclosed(name, number)
        yield number, cells, ()


def _split_loosely(line: str, gap: str) -> list[str]:
    """Split a line in which some quotes enclose a cell and others are just text."""
    gap = re.escape(gap)
    cells = re.findall(f'(?:"((?:[^"]|"")*+)"|(.*?))(?:{gap}|\n)', line + "\n")
    return [enclosed.replace('""', '"') or bare for enclosed, bare in cells]


def _holds_rows(cell: str, separator: str, opening_line: str) -> bool:
    """Whether two stray quotes have made one cell of several rows."""
    lines = [line.split(separator) for line in cell.splitlines()]
    least = opening_line.count(separator) + 1
    whole_rows = any(len(cells) >= least and any(map(holds_molecule, cells)) for cells in lines[1:])
    # With quotes on neighbouring lines, the cell holds the end of one row and the start of the next.
    halves = len(lines) == 2 and len(lines[0]) + len(lines[1]) > least > 1
    return whole_rows or (halves and any(map(holds_molecule, lines[0][1:] + lines[1][:-1])))


def _unclosed(name: str, line: int) -> InputError:
    return InputError(
        f'{name}, line {line}: a quote (") is not closed, and would swallow the rows below. Close or remove it.'
    )


def guard(cell: str) -> str:
    """Keep a spreadsheet from running the cell. One that is guarded already no longer looks like a formula."""
    return "'" + cell if _FORMULA.match(cell) else cell


def delimited_writer(stream: IO[bytes], table: Table, added: Sequence[Column], *, separator: str) -> Write:
    # Not csv.writer: before Python 3.13 it leaves a carriage return unquoted unless lines end in one.
    def quote(cell: str) -> str:
        return '"' + cell.replace('"', '""') + '"' if separator in cell or _NEEDS_QUOTES.search(cell) else cell

    def line(cells: list[str]) -> str:
        cells = [cell if cell[:1].isalnum() else guard(cell) for cell in cells]
        text = separator.join(cells)
        plain = text.count(separator) < len(cells) and not ('"' in text or "\n" in text or "\r" in text)
        return (text if plain else separator.join(map(quote, cells))) + "\n"

    def write(records: Sequence[Record], values: Sequence[Sequence[str]]) -> None:
        stream.write("".join([line(record.cells + cells) for record, cells in by_record(records, values)]).encode())

    stream.write(line(output_names(table, added)).encode())
    return write
