"""Formats whose cells have types: xlsx, Parquet and JSON Lines."""

import datetime
import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from molnf.errors import InputError


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "in.xlsx")
        return tmp_path / "in.xlsx"

    return workbook


def test_sheet_reads_as_it_looks(read, workbook, pipe):
    path = workbook(
        stock=[
            [],
            [None, "Stock"],
            [None, "ID", "SMILES", "Other"],
            [None, 17, "CCN", datetime.date(2021, 6, 30)],
            [],
            [None, "0042", None, 0.1],
            [None, True, "CCCl", "#N/A"],
        ]
    )
    for found in (read(path), read(pipe(path.read_bytes()))):
        assert found.columns == ["ID", "SMILES", "Other"]
        assert found.rows == [["17", "CCN", "2021-06-30"], ["0042", "", "0.1"], ["TRUE", "CCCl", "#N/A"]]
        assert [record.line for record in found.records] == [4, 6, 7]


def test_first_sheet_with_structures_is_read_and_named(read, workbook):
    path = workbook(blank=[], notes=[["Read me"], ["Ask Kim"]], one=[["smiles"], ["CCN"]], two=[["smiles"], ["CCS"]])
    found = read(path)
    assert found.structures == ["CCN"]
    assert "'two'" in found.table.remarks[0] and "--sheet" in found.table.remarks[0]
    assert read(path, sheet="TWO").structures == ["CCS"]
    with pytest.raises(InputError, match="--sheet"):
        read(path, sheet="three")


def test_sheet_with_no_header_and_a_late_note(read, score, workbook, tmp_path, monkeypatch):
    monkeypatch.setattr("molnf.tables.layout.HEAD_ROWS", 2)
    source = workbook(one=[["CCN", 1], ["CCS", 2], ["CCCl", 3, "late"]])
    assert read(score(source, tmp_path / "out.xlsx")).rows[2] == ["CCCl", "3", "late", "-1.25", "fine"]


def test_damaged_files(read, file, workbook, tmp_path):
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("in.csv", "smiles\nCCN\n")
    cut = workbook(one=[["smiles"], ["CCN"]]).read_bytes()[:-200]
    for path in (tmp_path / "other.zip", file(cut, "cut.xlsx")):
        with pytest.raises(InputError, match="Save it as"):
            read(path)
    with pytest.raises(InputError, match="Parquet"):
        read(file(b"PAR1\x15 and no more", "in.parquet"))
    with pytest.raises(InputError, match="line 2"):
        read(file('{"smiles": "CCN"}\n[1]\n', "in.jsonl"))


def test_xlsx_output_has_numbers_and_no_formulas(score, file, workbook, tmp_path):
    texts = ["=1+1", "0042", "https://example.org", "{=A1}", "<r>x</r>"]
    source = file("smiles,id\n" + "".join(f"CCN,{text}\n" for text in texts))
    _, *rows = openpyxl.load_workbook(score(source, tmp_path / "out.xlsx")).active.rows
    assert [(row[1].value, row[1].data_type, row[1].hyperlink) for row in rows] == [(t, "s", None) for t in texts]
    assert [row[2].value for row in rows[:2]] == [-1.25, None]

    source = workbook(one=[["smiles", "mp", "id"], ["CCN", 12.5, "12.5"]])
    assert list(openpyxl.load_workbook(score(source, tmp_path / "out.xlsx")).active.values)[1][1:3] == (12.5, "12.5")


def test_what_xlsx_cannot_hold_is_refused(score, file, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"32,767 characters.*line 3"):
        score(file("smiles,note\nCCN,a\nCCS," + "x" * 40_000), tmp_path / "out.xlsx")
    monkeypatch.setattr("molnf.tables.xlsx._EXCEL_ROWS", 2)
    with pytest.raises(InputError, match="2 rows"):
        score(file("smiles\nCCN\nCCS\n"), tmp_path / "out.xlsx")
    assert not (tmp_path / "out.xlsx").exists()


def test_parquet_keeps_types_and_nulls(read, score, tmp_path):
    columns = {
        "smiles": pa.array(["CCN", None]).dictionary_encode(),
        "well": pa.array([2**60, None]),
        "mass": pa.array([0.1, 2], pa.float32()),
        "tags": pa.array([["a"], None]),
        "when": pa.array([10**18, None], pa.timestamp("ns")),
    }
    pq.write_table(pa.table(columns), tmp_path / "in.parquet")
    assert read(tmp_path / "in.parquet").rows == [
        ["CCN", str(2**60), "0.1", '["a"]', "2001-09-09 01:46:40"],
        ["", "", "2", "", ""],
    ]
    out = pq.read_table(score(tmp_path / "in.parquet", tmp_path / "out.parquet"))
    assert out["well"].chunk(0) == columns["well"] and out["mass"].chunk(0) == columns["mass"]
    assert (out["smiles"].to_pylist(), out["pred"].to_pylist()) == (["CCN", None], [-1.25, None])


def test_json_lines(read, score, file, tmp_path):
    source = file('{"smiles": "CCN", "id": "007"}\n\n{"smiles": "CCS", "late": 2}\n', "in.jsonl")
    assert read(source).rows == [["CCN", "007", ""], ["CCS", "", "2"]]
    first, second = map(json.loads, score(source, tmp_path / "out.jsonl").read_text().splitlines())
    assert (first["id"], first["pred"], second["late"], second["pred"]) == ("007", -1.25, 2, None)
