import gzip
import io
import itertools
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from molnf.errors import InputError
from molnf.tables.limits import MAX_COLUMNS, MAX_RECORD_LENGTH
from molnf.tables.read import open_table


@pytest.fixture
def endless(monkeypatch):
    """Make standard input repeat these bytes for ever."""

    class Endless(io.RawIOBase):
        def __init__(self, unit):
            self.block = unit * (4096 // len(unit))

        def readable(self):
            return True

        def readinto(self, buffer):
            buffer[: len(self.block)] = self.block
            return len(self.block)

    return lambda unit: monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(Endless(unit))))


def test_a_pipe_is_streamed(endless):
    endless(b"CCN amine\n")
    with open_table("-") as table:
        assert len(list(itertools.islice(table.records, 5000))) == 5000


@pytest.mark.parametrize(("unit", "message"), [(b"C", "too long"), (b"\n", "blank lines")])
def test_endless_input_without_records(read, endless, monkeypatch, unit, message):
    monkeypatch.setattr("molnf.tables.limits.MAX_BLANK_ROWS", 1000)
    endless(unit)
    with pytest.raises(InputError, match=message):
        read("-")


def test_large_cells_are_read_and_giant_ones_refused(read, file):
    assert len(read(file(f'smiles,note\nCCN,"{"x" * 500_000}"\n{"C" * 200_000},y\n')).rows) == 2
    with pytest.raises(InputError, match="line 3: the record is too long"):
        read(file("smiles\nCCN\n" + "C" * (MAX_RECORD_LENGTH + 1)))
    with pytest.raises(InputError, match="too long"):
        read(file("x\n" * MAX_RECORD_LENGTH, "in.sdf"))


def test_too_many_columns(read, file):
    with pytest.raises(InputError, match="too many columns"):
        read(file("smiles" + ",x" * MAX_COLUMNS + "\nCCN,1\n"))


def test_bombs(read, file, tmp_path, monkeypatch):
    monkeypatch.setattr("molnf.tables.limits.ANY_RATIO_BYTES", 1_000_000)
    filler = b"C\n" * 5_000_000
    with zipfile.ZipFile(tmp_path / "in.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", filler)
    pq.write_table(pa.table({"smiles": [filler]}), tmp_path / "in.parquet", compression="zstd")
    for path in (file(gzip.compress(filler), "in.smi.gz"), tmp_path / "in.xlsx", tmp_path / "in.parquet"):
        with pytest.raises(InputError, match="too large once unpacked"):
            read(path)


def test_one_far_cell_is_refused_but_far_formatting_is_not(read, tmp_path):
    for name, value in (("styled.xlsx", None), ("stray.xlsx", "x")):
        with xlsxwriter.Workbook(tmp_path / name) as book:
            sheet = book.add_worksheet()
            sheet.write_column(0, 0, ["smiles", "CCN"])
            sheet.write(5000, 16_000, value, book.add_format({"bold": True}))
    assert read(tmp_path / "styled.xlsx").structures == ["CCN"]
    with pytest.raises(InputError, match="row 5,001 and column 16,001"):
        read(tmp_path / "stray.xlsx")


def test_one_long_text_shared_by_many_cells(read, tmp_path, monkeypatch):
    monkeypatch.setattr("molnf.tables.xlsx_size.MAX_WORKBOOK_BYTES", 1_000_000)
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["smiles", *["C" * 30_000] * 100])
    with pytest.raises(InputError, match="too large"):
        read(tmp_path / "in.xlsx")
