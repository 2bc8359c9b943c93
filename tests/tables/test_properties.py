import contextlib
import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from molnf.errors import InputError
from molnf.tables.delimited import guard
from molnf.tables.measured import parse_values
from molnf.tables.table import Record, Table, unique_names
from molnf.tables.write import open_writer

repeatable = settings(max_examples=60, derandomize=True, deadline=None, database=None)
PIECES = [*",;\t|\"' \r\n#=-<>\0\x1b\ufeff\u2028é", "$$$$", "> <a>", "_x0041_", "<r>", "</r>", "007", "1.5", "CO", "x"]
texts = st.one_of(st.text(max_size=12), st.lists(st.sampled_from(PIECES), max_size=8).map("".join))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet", "jsonl", "sdf"])
@repeatable
@given(cells=st.lists(st.tuples(texts, texts), min_size=1, max_size=3))
def test_what_is_written_is_read_back(read, folder, suffix, cells):
    rows = [[before, "CCCN", after] for before, after in cells]
    records = [Record(row, "CCCN", 0) for row in rows]
    with open_writer(folder / f"out.{suffix}", Table("", ["a", "smiles", "b"], iter(records), 1), []) as writer:
        writer.write(records, [])
    found = [row[-3:] for row in read(folder / f"out.{suffix}").rows]
    if suffix == "sdf":  # a field cannot hold an empty line, or one that looks like the format's own
        found, rows = ([[cell.split() for cell in row] for row in each] for each in (found, rows))
    assert found == ([list(map(guard, row)) for row in rows] if suffix in ("csv", "tsv") else rows)


@repeatable
@given(cells=st.lists(texts, min_size=1, max_size=4), separator=st.sampled_from(",;\t"))
def test_any_text_in_the_structure_cell_is_a_row(read, folder, cells, separator):
    with (folder / "in.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=separator).writerows([("id", "smiles"), *enumerate(cells)])
    assert read(folder / "in.csv").structures == cells


@pytest.mark.parametrize("name", ["any.csv", "any.smi", "any.sdf", "any.jsonl"])
@repeatable
@given(parts=st.lists(st.one_of(texts, st.sampled_from(["smiles", "CCCN", "\n", ",", "  1  0 V2000\n"])), max_size=12))
def test_any_file_gives_a_table_or_a_refusal(read, folder, name, parts):
    (folder / name).write_bytes("".join(parts).encode())
    with contextlib.suppress(InputError):
        found = read(folder / name)
        assert found.rows and all(len(row) == len(found.columns) for row in found.rows)


@repeatable
@given(cell=st.one_of(texts, st.text("0123456789.,' -+e<±", max_size=9)))
def test_any_measured_cell_is_used_left_out_or_refused(cell):
    with contextlib.suppress(InputError):
        found = parse_values([cell])
        assert bool(found.left_out) != (abs(found.values[0]) < float("inf"))


@repeatable
@given(number=st.floats(allow_nan=False, allow_infinity=False), mark=st.sampled_from(".,"))
def test_any_number_is_read_back(number, mark):
    assert parse_values([repr(number).replace(".", mark)], decimal=mark).values[0] == number


@repeatable
@given(names=st.lists(st.sampled_from(["", "a", "a_2", "a_3", "column_1", "column_2"])))
def test_unique_names_keep_every_name(names):
    unique = unique_names(names)
    assert len(set(unique)) == len(names)
    assert all(unique[names.index(name)] == name for name in names if name)
