"""Writing a table with added columns, in the format that the file's name asks for."""

import gzip
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from molnf.errors import InputError
from molnf.files import atomic_path, check_writable
from molnf.tables.delimited import delimited_writer
from molnf.tables.jsonl import jsonl_writer
from molnf.tables.parquet import parquet_writer
from molnf.tables.sdf import sdf_writer
from molnf.tables.source import format_suffix
from molnf.tables.table import Column, Record, Table, Write
from molnf.tables.xlsx import xlsx_writer

_TEXT: dict[str, Callable[..., Write]] = {
    ".csv": partial(delimited_writer, separator=","),
    ".tsv": partial(delimited_writer, separator="\t"),
    ".sdf": sdf_writer,
    ".jsonl": jsonl_writer,
}
_BINARY = {".xlsx": xlsx_writer, ".parquet": parquet_writer}


class Writer(NamedTuple):
    write: Write  # write(records, values): `values[j][i]` is added column j of record i, "" if empty


def check_destination(path: Path | None) -> None:
    """Fail now, before any work, if the result could not be written there."""
    if path is None:
        return
    check_writable(path)
    if format_suffix(path) not in _TEXT and path.suffix.lower() not in _BINARY:
        raise InputError(
            f"Cannot tell a format from the name {path.name!r}. End it in {', '.join(_TEXT)} "
            f"(each may add .gz), {' or '.join(_BINARY)}."
        )


@contextmanager
def open_writer(destination: Path | None, table: Table, added: Sequence[Column]) -> Iterator[Writer]:
    """Write to a file that appears only if the block succeeds; with None, write CSV to standard output."""
    if destination is None:
        yield Writer(_to_standard_output(table, added))
        return
    check_destination(destination)
    suffix = format_suffix(destination)
    with atomic_path(destination) as draft, ExitStack() as stack:
        if suffix in _BINARY:
            yield Writer(stack.enter_context(_BINARY[suffix](draft, table, added)))
            return
        stream: Any = stack.enter_context(draft.open("wb"))
        if destination.suffix.lower() == ".gz":
            # No name or time in the header, so that the same result gives the same bytes.
            stream = stack.enter_context(gzip.GzipFile("", "wb", compresslevel=4, fileobj=stream, mtime=0))
        yield Writer(_TEXT[suffix](stream, table, added))


def _to_standard_output(table: Table, added: Sequence[Column]) -> Write:
    sys.stdout.flush()
    stream = sys.stdout.buffer  # UTF-8 whatever the locale
    write = _TEXT[".csv"](stream, table, added)

    def write_now(records: Sequence[Record], values: Sequence[Sequence[str]]) -> None:
        write(records, values)
        stream.flush()  # a closed pipe is noticed here, and not as Python exits

    return write_now
