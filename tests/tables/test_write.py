import csv
import io
import os
import signal
import sys

import pytest

from molnf.errors import InputError
from molnf.files import atomic_path, refuse_overwrite
from molnf.tables.delimited import guard
from molnf.tables.table import Column, Table, added_names, unique_names
from molnf.tables.write import check_destination, open_writer

FORMATS = ["csv", "TSV", "sdf", "jsonl", "xlsx", "parquet", "csv.gz", "sdf.gz"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_scoring_a_scored_file_loses_no_column(read, file, score, tmp_path, suffix):
    once = score(file("smiles,x,x,\nCCN,1,2,3\n"), tmp_path / f"once.{suffix}")
    found = read(score(once, tmp_path / f"twice.{suffix}"))
    assert found.columns[-4:] == ["pred", "molnf_note", "pred_2", "molnf_note_2"]
    assert found.rows[0][-8:] == ["CCN", "1", "2", "3", "-1.25", "fine", "-1.25", "fine"]


def test_names_never_clash():
    assert unique_names(["a", "a", "a_2", "", "column_4"]) == ["a", "a_3", "a_2", "column_4_2", "column_4"]
    assert added_names(["p", "p_2"], ["p", "q"]) == ["p_3", "q"]


@pytest.mark.parametrize("cell", ["=A1", "@SUM(1)", "+cmd|x!A0", "-2+3", "-A1", "\t=1", "-1*LOG(2)", "+(1)"])
def test_formulas_are_guarded_once(cell):
    assert guard(cell) == guard(guard(cell)) == "'" + cell


@pytest.mark.parametrize(
    "cell", ["-3.5", "-1e-5", "+2,5", "-", "=", "++", "+/-", "-20 °C", "(-)-menthol", "[Na+]", "a=b"]
)
def test_other_text_is_not(cell):
    assert guard(cell) == cell


def test_standard_output_is_utf8_csv(score, file, monkeypatch):
    out = io.BytesIO()
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(out, "ascii"))
    score(file('smiles;=head\nCCN;"µ,\r=x"\n'), None)
    assert list(csv.reader(io.StringIO(out.getvalue().decode(), newline=""))) == [
        ["smiles", "'=head", "pred", "molnf_note"],
        ["CCN", "µ,\r=x", "-1.25", "fine"],
    ]


def test_closed_pipe_surfaces(score, file, monkeypatch):
    out, into = os.pipe()
    os.close(out)
    with io.TextIOWrapper(io.FileIO(into, "w")) as stream, pytest.raises(BrokenPipeError):
        monkeypatch.setattr("sys.stdout", stream)
        score(file("smiles\nCCN\n"), None)


def write_many(path, *, then=None):
    table = Table.from_smiles("C" * (i % 7 + 1) + f" {i**5}" for i in range(1000))
    with open_writer(path, table, [Column("n", True)]) as writer:
        writer.write(list(table.records), [["1"] * 1000])
        if then:
            raise then


@pytest.mark.parametrize("suffix", FORMATS)
def test_interrupted_run_leaves_the_older_output(file, tmp_path, suffix):
    path = file("older", f"out.{suffix}")
    with pytest.raises(KeyboardInterrupt):
        write_many(path, then=KeyboardInterrupt)
    assert path.read_text() == "older" and list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(not hasattr(signal, "SIGXFSZ"), reason="needs a limit on file size")
@pytest.mark.parametrize("suffix", FORMATS)
def test_full_disk_leaves_the_older_output(file, tmp_path, suffix):
    import resource

    path = file("older", f"out.{suffix}")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError):
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
        try:
            write_many(path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_text() == "older" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "message"),
    [("out.xls", "format"), ("out.xlsx.gz", "format"), ("absent/out.csv", "no folder"), (".", "is a folder")],
)
def test_bad_destinations_fail_early(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        check_destination(tmp_path / name)


def test_replacing_keeps_links_and_permissions(file, tmp_path):
    real, link = file("older", "real.csv"), tmp_path / "link.csv"
    real.chmod(0o640)
    link.symlink_to(real)
    with atomic_path(link) as draft:
        draft.write_text("newer")
    assert link.is_symlink() and real.read_text() == "newer" and real.stat().st_mode & 0o777 == 0o640


def test_an_input_is_never_the_output(file, tmp_path, monkeypatch):
    source = file("smiles\nCCN\n")
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    with source.open() as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        for name in ("in.csv", "soft.csv", "hard.csv"):
            for given in (source, "-"):
                with pytest.raises(InputError, match="also an input"):
                    refuse_overwrite(tmp_path / name, None, given)
        refuse_overwrite(tmp_path / "new.csv", source, "-", None)
        refuse_overwrite(file("older", "other.csv"), source, "-")
