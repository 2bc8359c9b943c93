"""Results as a table that fits a terminal."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from molnf.tables.table import Column, Record, Table
from molnf.tables.write import Writer

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_LONGEST_CELL = 300


@contextmanager
def terminal_writer(table: Table, added: Sequence[Column]) -> Iterator[Writer]:
    """Shows the structure and the first other column of the input, and leaves out columns that say nothing."""
    others = [index for index in range(len(table.columns)) if index != table.structure_column]
    shown = [index for index in range(len(table.columns)) if index not in others[1:]]
    console = Console()

    def write(records: Sequence[Record], values: Sequence[Sequence[str]]) -> None:
        columns = [(Column(table.columns[i], False), [record.cells[i] for record in records]) for i in shown]
        columns += [
            (c, list(cells)) for c, cells in zip(added, values, strict=True) if set(cells) not in ({""}, {"ok"})
        ]
        view = rich.table.Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
        for column, _ in columns:
            title = Text(_printable(column.name))
            view.add_column(
                title, justify="right" if column.numeric else "left", no_wrap=column.numeric, overflow="fold"
            )
        for row in zip(*([_cell(cell, column.numeric) for cell in cells] for column, cells in columns), strict=True):
            view.add_row(*row)
        console.print(view)

    yield Writer(write)


def _cell(text: str, numeric: bool) -> Text:
    return Text(f"{float(text):.3f}" if numeric and text and abs(float(text)) >= 0.001 else _printable(text))


def _printable(text: str) -> str:
    """A file's text must not be able to drive the terminal."""
    return _CONTROL.sub(" ", text[:_LONGEST_CELL]) + "…" * (len(text) > _LONGEST_CELL)
