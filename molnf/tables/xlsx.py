"""Excel workbooks."""

import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from molnf.errors import InputError
from molnf.tables.cells import as_text, typed_row
from molnf.tables.layout import make_table, no_records
from molnf.tables.limits import MAX_COLUMNS, MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, check_packing
from molnf.tables.source import Source
from molnf.tables.structures import NoStructures
from molnf.tables.table import Column, Record, Row, Table, Write, by_record, fold, output_names, quoted

_EXCEL_ROWS = 1_048_576
_EXCEL_CELL_LENGTH = 32_767

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s(?:[^<>]*\s)?r=["']([A-Z]+)(\d{1,12})["'][^<>]*(?<!/)>""")
_UNPLACED_CELL = re.compile(rb"<(?:\w+:)?c(?=[\s>])(?![^<>]*\sr=)")
_ROW = re.compile(rb"""<(?:\w+:)?row\b(?:[^<>]*\sr=["'](\d{1,12}))?""")
_SHARED_STRING = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,12})""")


def read_xlsx(source: Source, smiles_column: str | None, sheet: str | None) -> Table:
    """The sheet named, or the first visible one that holds structures."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        _check_size(source.rewound(), source.name)
        book = source.stack.enter_context(CalamineWorkbook.from_filelike(source.rewound()))
        visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        names = visible if sheet is None else [name for name in book.sheet_names if fold(name) == fold(sheet)]
        if not names and sheet is not None:
            raise InputError(f"{source.name} has no sheet {sheet!r}. Give --sheet one of {quoted(book.sheet_names)}.")
        failures = []
        for name in names:
            rows = _rows(book.get_sheet_by_name(name, load_merged_cells=False))
            try:
                table = make_table(source.name + f", sheet {name!r}" * (len(visible) > 1), rows, smiles_column)
            except InputError as error:
                if smiles_column is None and not isinstance(error, NoStructures):
                    raise
                failures.append(error)
                continue
            if others := [other for other in names if other != name]:
                table.remarks.append(f"Read sheet {name!r}, and not {quoted(others)}; --sheet chooses another.")
            return table
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError):
        raise InputError(
            f"{source.name} is damaged, or is a zip file but no workbook. Save it as xlsx or CSV."
        ) from None
    raise next(iter(failures), no_records(source.name))


def _rows(sheet: Any) -> Iterator[Row]:
    from python_calamine import CellError

    if sheet.start is not None:
        for number, values in enumerate(sheet.iter_rows(preserve_errors=True), 1):
            yield number, [each.value if type(each) is CellError else as_text(each) for each in values], values


def _check_size(stream: IO[bytes], name: str) -> None:
    """Calamine lays a sheet out whole, empty cells included, and aborts the process if it cannot."""
    with zipfile.ZipFile(stream) as archive:
        parts = [part for part in archive.infolist() if "/media/" not in part.filename]
        size = sum(part.file_size for part in parts)
        check_packing(size, sum(part.compress_size for part in parts), name)
        lengths: list[int] = []
        for part in sorted(parts, key=lambda part: "sharedstrings" not in part.filename.lower()):
            if size > MAX_WORKBOOK_BYTES:
                break
            with archive.open(part) as xml:
                if "sharedstrings" in part.filename.lower():
                    lengths = [len(text) for piece in _pieces(xml, b"si>") for text in _shared_strings(piece)]
                else:
                    size += _check_sheet(xml, lengths, name)
    if size > MAX_WORKBOOK_BYTES:
        raise InputError(
            f"{name} is too large (the limit is {MAX_WORKBOOK_BYTES // 10**6} MB unpacked). Save it as CSV."
        )


def _shared_strings(xml: bytes) -> list[bytes]:
    return re.split(rb"<(?:\w+:)?si[\s>/]", xml)[1:]


def _check_sheet(xml: IO[bytes], lengths: list[int], name: str) -> int:
    """Refuse a sheet that spans too many cells. Returns how much shared text its cells stand for."""
    height = width = text = 0
    for piece in _pieces(xml, b"row>"):
        if places := _FILLED_CELL.findall(piece):
            height = max(height, *map(int, {row for _, row in places}))
            width = max(width, *map(_column_number, {letters for letters, _ in places}))
        if _UNPLACED_CELL.search(piece):  # such a cell follows the one before it
            parts = _ROW.split(piece)
            for number in parts[1::2]:
                height = max(height, int(number)) if number else height + 1
            width = max(width, *(len(re.findall(rb"[<:]c[\s>/]", row)) for row in parts[::2]))
        text += sum(lengths[i] for i in map(int, _SHARED_STRING.findall(piece)) if i < len(lengths))
        if height * width > MAX_SHEET_CELLS:
            raise InputError(
                f"{name} has a sheet that is too large: its values reach row {height:,} and column {width:,} (the "
                f"limit is {MAX_SHEET_CELLS:,} cells). Delete stray cells far from the table, or save it as CSV."
            )
    return text


def _pieces(xml: IO[bytes], end: bytes) -> Iterator[bytes]:
    """The XML in pieces that are cut only after `end`."""
    rest: list[bytes] = []
    while chunk := xml.read(1 << 20):
        whole, found, tail = chunk.rpartition(end)
        if found:
            yield b"".join([*rest, whole, found])
            rest = []
        rest.append(tail)
    yield b"".join(rest)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters[-6:])))


@contextmanager
def xlsx_writer(path: Path, table: Table, added: Sequence[Column]) -> Iterator[Write]:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    names = output_names(table, added)
    if len(names) > MAX_COLUMNS:
        raise _beyond_excel(f"{MAX_COLUMNS:,} columns")
    with tempfile.TemporaryDirectory() as scratch:
        book = Workbook(path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(names) - 1, 16)
        rows = iter(range(_EXCEL_ROWS))

        def write_row(values: Sequence[str | float | None], line: int) -> None:
            if (row := next(rows, None)) is None:
                raise _beyond_excel(f"{_EXCEL_ROWS:,} rows")
            for column, value in enumerate(values):
                if isinstance(value, str):
                    if len(value) > _EXCEL_CELL_LENGTH:
                        raise _beyond_excel(
                            f"{_EXCEL_CELL_LENGTH:,} characters in a cell (see line {line} of the input)"
                        )
                    _write_text(sheet, row, column, value)
                else:
                    sheet.write(row, column, value)

        def write(records: Sequence[Record], values: Sequence[Sequence[str]]) -> None:
            for record, cells in by_record(records, values):
                write_row(typed_row(record, cells, added), record.line)

        try:
            write_row(names, 1)
            yield write
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError that it wraps
        finally:
            sheet.row_data_fh.close()


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would paste this in as XML
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    elif text:
        sheet.write_string(row, column, text)


def _beyond_excel(limit: str) -> InputError:
    return InputError(f"An xlsx sheet cannot hold more than {limit}. Write to .csv or .parquet instead.")
