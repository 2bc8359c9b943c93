"""Excel workbooks."""

import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from molnf.errors import InputError
from molnf.tables.cells import as_text, typed_row
from molnf.tables.layout import make_table, no_records
from molnf.tables.limits import MAX_COLUMNS
from molnf.tables.source import Source
from molnf.tables.structures import NoStructures
from molnf.tables.table import Column, Record, Row, Table, Write, by_record, fold, output_names, quoted
from molnf.tables.xlsx_size import check_size

_EXCEL_ROWS = 1_048_576
_EXCEL_CELL_LENGTH = 32_767


def read_xlsx(source: Source, smiles_column: str | None, sheet: str | None) -> Table:
    """The sheet named, or the first visible one that holds structures."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        check_size(source.rewound(), source.name)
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
