"""Parquet tables."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from molnf.errors import InputError
from molnf.tables.cells import as_number, as_text
from molnf.tables.layout import make_table
from molnf.tables.limits import check_packing, check_width
from molnf.tables.source import Source
from molnf.tables.table import Column, Record, Row, Table, Write, output_names, unique_names

_BATCH_BYTES = 1 << 29
_GROUP_BYTES = 1 << 23  # a row group for each chunk would make the file slow to read


def read_parquet(source: Source, smiles_column: str | None) -> Table:
    import pyarrow.parquet as pq

    stream = source.rewound()
    with _as_input_error(source.name):
        file = pq.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
        schema = file.schema_arrow
    check_width(len(schema), source.name)
    largest = max((file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups)), default=0)
    check_packing(largest, stream.seek(0, io.SEEK_END), source.name)
    # At worst one stored value is as large as its row group, and every row repeats it.
    batch_size = min(max(_BATCH_BYTES // (largest + 1), 8), 1024)
    table = make_table(source.name, _rows(file, batch_size, source.name), smiles_column, header=schema.names)
    table.schema = schema
    return table


def _rows(file: Any, batch_size: int, name: str) -> Iterator[Row]:
    number = 0
    with _as_input_error(name):
        for batch in file.iter_batches(batch_size, use_threads=False):
            columns = [_values(column) for column in batch.columns]
            for values in zip(*columns, strict=True):
                number += 1
                yield number, list(map(as_text, values)), values


def _values(column: Any) -> list[object]:
    import pyarrow as pa

    if pa.types.is_float32(column.type):  # 0.1, not 0.10000000149011612
        return column.cast(pa.string()).cast(pa.float64()).to_pylist()
    if getattr(column.type, "unit", None) == "ns" and not pa.types.is_duration(column.type):
        return [text and text.replace(".000000000", "") for text in column.cast(pa.string()).to_pylist()]
    return column.to_pylist()


@contextmanager
def _as_input_error(name: str) -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
        raise InputError(f"{name} cannot be read as Parquet ({str(error)[:100].strip()}). Export it again.") from None


@contextmanager
def parquet_writer(path: Path, table: Table, added: Sequence[Column]) -> Iterator[Write]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    text = pa.string()
    lossless = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal, pa.types.is_date)
    stored = table.schema.types if table.schema else [text] * len(table.columns)
    kinds = [kind if any(test(kind) for test in lossless) else text for kind in stored]
    names = unique_names(output_names(table, added))
    schema = pa.schema(zip(names, kinds + [pa.float64() if column.numeric else text for column in added], strict=True))
    batches: list[Any] = []

    def flush() -> None:
        if batches:
            file.write_table(pa.Table.from_batches(batches))
            batches.clear()

    def write(records: Sequence[Record], values: Sequence[Sequence[str]]) -> None:
        columns: list[Any] = [
            [r.cells[i] if not r.typed or r.typed[i] is not None else None for r in records]
            if kind == text
            else [r.typed[i] for r in records]
            for i, kind in enumerate(kinds)
        ]
        columns += [list(map(as_number, cells)) if c.numeric else cells for c, cells in zip(added, values, strict=True)]
        batches.append(pa.record_batch(columns, schema=schema))
        if sum(batch.nbytes for batch in batches) > _GROUP_BYTES:
            flush()

    with path.open("wb") as stream, pq.ParquetWriter(stream, schema) as file:
        yield write
        flush()
