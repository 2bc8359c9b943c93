"""What every reader gives and every writer takes."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from molnf.errors import InputError


class Record(NamedTuple):
    cells: list[str]  # one for each column, as typed
    structure: str  # the text to parse
    line: int  # where it starts: the line of a text file, the row of a sheet
    ragged: bool = False  # it had more cells than the header, so some may stand in the wrong column
    typed: Sequence[object] = ()  # the cells as stored, where the format has types
    molblock: str = ""  # the drawing that came with it


class Column(NamedTuple):
    """A column added to the output."""

    name: str
    numeric: bool


@dataclass
class Table:
    name: str  # for messages
    columns: list[str]  # as typed, so they may be empty or repeated
    records: Iterator[Record]  # can be read once
    structure_column: int | None  # None where the structures are an SDF's drawings
    title_column: int | None = None  # holds an SDF's titles
    schema: Any = None  # the Arrow schema of a Parquet file
    remarks: list[str] = field(default_factory=list)  # choices made in reading that the user should hear of

    @classmethod
    def from_smiles(cls, smiles: Iterable[str], name: str = "--smiles") -> "Table":
        # Bytes of a command line that are not text arrive as surrogates, which no writer can encode.
        texts = (text.encode(errors="replace").decode() for text in smiles)
        return cls(name, ["smiles"], (Record([text], text, line) for line, text in enumerate(texts, 1)), 0)

    def column(self, name: str) -> int:
        return find_column(self.columns, name, self.name)


# What a reader finds before columns have a meaning: the line, the cells, and the cells as stored.
Row = tuple[int, list[str], Sequence[object]]
# Takes records and, for each added column, its cells.
Write = Callable[[Sequence[Record], Sequence[Sequence[str]]], None]


def fold(name: str) -> str:
    """A name without what people do not notice: case, spacing, and which of the two letters mu it has."""
    return " ".join(name.casefold().split())


def find_column(columns: Sequence[str], name: str, source: str) -> int:
    """The index of the column with this name or, failing that, this number counted from 1."""
    found = [i for i, column in enumerate(columns) if column == name]
    found = found or [i for i, column in enumerate(columns) if fold(column) == fold(name)]
    if len(found) > 1:
        numbers = " or ".join(str(i + 1) for i in found)
        raise InputError(f"{source} has {len(found)} columns called {name!r}. Give its number instead: {numbers}.")
    if found:
        return found[0]
    if name.isdecimal() and 1 <= int(name) <= len(columns):
        return int(name) - 1
    raise InputError(f"{source} has no column {name!r}. Choose one of {quoted(columns)}.")


def quoted(names: Sequence[str], most: int = 30) -> str:
    """Names for a message."""
    shown = ", ".join(repr(name[:60]) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def unique_names(names: Sequence[str]) -> list[str]:
    """Name blank columns by their position, and number repeats. The first to bear a name keeps it."""
    reserved, repeats, unique = set(names), Counter[str](), dict[str, None]()
    for position, name in enumerate(names, 1):
        stem = new = name if name.strip() else f"column_{position}"
        while new in unique or (new != name and new in reserved):
            repeats[stem] += 1
            new = f"{stem}_{repeats[stem] + 1}"
        unique[new] = None
    return list(unique)


def added_names(columns: Sequence[str], added: Sequence[str]) -> list[str]:
    """Names for added columns that replace none of the input's: a second `molnf_note` is `molnf_note_2`."""
    return unique_names([*columns, *added])[len(columns) :]


def output_names(table: Table, added: Sequence[Column]) -> list[str]:
    return [*table.columns, *added_names(table.columns, [column.name for column in added])]


def by_record(records: Sequence[Record], values: Sequence[Sequence[str]]) -> Iterator[tuple[Record, list[str]]]:
    """Each record with its added cells."""
    return ((record, cells) for record, *cells in zip(records, *values, strict=True))
