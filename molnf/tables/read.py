"""Opening any supported file as a `Table`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from molnf.errors import InputError
from molnf.tables.jsonl import read_jsonl
from molnf.tables.parquet import read_parquet
from molnf.tables.sdf import is_sdf, read_sdf
from molnf.tables.source import Source
from molnf.tables.table import Table
from molnf.tables.text import read_text
from molnf.tables.xlsx import read_xlsx

_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected workbook. Save it as xlsx with no password, or as CSV",
    b"VjCD": "a ChemDraw drawing. Save it as SDF or MOL",
    b"%PDF": "a PDF. Give a table or an SDF",
    b"BZh9": "packed with bzip2. Unpack it, or use gzip",
    b"\xfd7zXZ": "packed with xz. Unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it, or use gzip",
}


@contextmanager
def open_table(
    source: str | Path,
    *,
    smiles_column: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
) -> Iterator[Table]:
    """Open a file, or `-` for standard input. The table has at least one record.

    Raises `InputError` here, or while the records are read if the fault lies further down.
    """
    with ExitStack() as stack:
        yield _read(Source(source, encoding, stack), smiles_column, separator, sheet)


def _read(source: Source, smiles_column: str | None, separator: str | None, sheet: str | None) -> Table:
    # Contents come before the extension: exports are often misnamed, and a pipe has no name.
    if source.start.startswith(b"PK\x03\x04"):
        return read_xlsx(source, smiles_column, sheet)
    if source.start.startswith(b"PAR1\x15"):
        return read_parquet(source, smiles_column)
    for magic, advice in _FOREIGN.items():
        if source.start.startswith(magic):
            raise InputError(f"{source.name} is {advice}.")
    if is_sdf(source):
        return read_sdf(source, smiles_column)
    if source.suffix in (".jsonl", ".ndjson") or source.start.startswith(b'{"'):
        return read_jsonl(source, smiles_column)
    return read_text(source, smiles_column, separator)
