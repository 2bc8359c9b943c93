"""JSON Lines: one object a line."""

import json
from collections.abc import Iterator, Sequence
from typing import IO

from molnf.errors import InputError
from molnf.tables.cells import as_text, typed_row
from molnf.tables.layout import make_table
from molnf.tables.limits import check_blanks, check_width
from molnf.tables.source import Source
from molnf.tables.table import Column, Record, Row, Table, Write, by_record, output_names, unique_names


def read_jsonl(source: Source, smiles_column: str | None) -> Table:
    # Any line may bring a new key, so a first pass collects them.
    keys: dict[str, object] = {}
    for _, item in _objects(source):
        keys.update(item)
        check_width(len(keys), source.name)

    def rows() -> Iterator[Row]:
        for number, item in _objects(source):
            values = [item.get(key) for key in keys]
            yield number, list(map(as_text, values)), values

    return make_table(source.name, rows(), smiles_column, header=list(keys))


def _objects(source: Source) -> Iterator[tuple[int, dict[str, object]]]:
    source.rewound()
    last = 0
    for number, line in enumerate(source.lines(), 1):
        if line.isspace():
            check_blanks(number - last, source.name)
            continue
        last = number
        try:
            item = json.loads(line)
            if "\\ud" in line.lower():
                json.dumps(item, ensure_ascii=False).encode()  # half a surrogate pair could not be written
        except (ValueError, RecursionError):
            item = None
        if not isinstance(item, dict):
            raise InputError(f"{source.name}, line {number}: not a JSON object. Give one object a line, or a CSV file.")
        yield number, item


def jsonl_writer(stream: IO[bytes], table: Table, added: Sequence[Column]) -> Write:
    names = unique_names(output_names(table, added))
    encode = json.JSONEncoder(ensure_ascii=False).encode

    def write(records: Sequence[Record], values: Sequence[Sequence[str]]) -> None:
        rows = (typed_row(record, cells, added) for record, cells in by_record(records, values))
        stream.write("".join([encode(dict(zip(names, row, strict=True))) + "\n" for row in rows]).encode())

    return write
