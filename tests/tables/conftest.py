import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from rdkit import Chem

from molnf.tables.read import open_table
from molnf.tables.table import Column
from molnf.tables.write import open_writer


@pytest.fixture(scope="session")
def read():
    """Read a file whole: its columns, rows of cells, structures and records."""

    def read(path, **options):
        with open_table(path, **options) as table:
            records = list(table.records)
        rows, structures = [r.cells for r in records], [r.structure for r in records]
        return SimpleNamespace(table=table, columns=table.columns, records=records, rows=rows, structures=structures)

    return read


@pytest.fixture
def file(tmp_path):
    def file(content, name="in.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return file


@pytest.fixture
def pipe(monkeypatch):
    """Make standard input a pipe that holds these bytes."""
    streams = []

    def pipe(content):
        out, into = os.pipe()
        os.write(into, content)
        os.close(into)
        streams.append(os.fdopen(out))
        monkeypatch.setattr("sys.stdin", streams[-1])
        return "-"

    yield pipe
    for stream in streams:
        stream.close()


@pytest.fixture(scope="session")
def score():
    """Copy a file as `predict` would, adding a number (empty in every second row) and a note."""

    def score(source, destination: Path | None):
        with open_table(source) as table:
            records = list(table.records)
            numbers = ["" if i % 2 else "-1.25" for i in range(len(records))]
            with open_writer(destination, table, [Column("pred", True), Column("molnf_note", False)]) as writer:
                writer.write(records[:1], [numbers[:1], ["fine"]])
                writer.write(records[1:], [numbers[1:], ["fine"] * len(records[1:])])
        return destination

    return score


@pytest.fixture(scope="session")
def molblock():
    def molblock(smiles, title="", **options):
        mol = Chem.MolFromSmiles(smiles)
        mol.SetProp("_Name", title)
        return Chem.MolToMolBlock(mol, **options)

    return molblock
