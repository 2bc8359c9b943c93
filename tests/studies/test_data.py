import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest

from molnf.errors import InputError
from molnf.studies.datasets import load, romano, split
from molnf.studies.sources import SOURCES, Source, cache_folder, fetch

CONTENT = b"1,2\n3,4\n"
DIGEST = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Register boston.csv at a path on a loopback server that holds table.csv and tables.zip."""
    (tmp_path / "table.csv").write_bytes(CONTENT)
    with zipfile.ZipFile(tmp_path / "tables.zip", "w") as archive:
        archive.writestr("folder/train.csv", CONTENT)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def register(path, **fields):
            source = Source("", "", f"http://127.0.0.1:{server.server_port}/{path}", **fields)
            monkeypatch.setitem(SOURCES, "boston.csv", source)

        yield register
        server.shutdown()


def test_a_download_is_cached_and_a_damaged_copy_replaced(publish, tmp_path):
    publish("table.csv", sha256=DIGEST)
    fetch("boston.csv").write_bytes(b"damaged")
    assert fetch("boston.csv").read_bytes() == CONTENT
    (tmp_path / "table.csv").unlink()
    assert fetch("boston.csv") == cache_folder() / "boston.csv"


def test_a_file_is_taken_from_an_archive(publish):
    publish("tables.zip", member="train.csv")
    assert fetch("boston.csv").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("path", "fields"), [("table.csv", {"sha256": "0" * 64}), ("gone.csv", {}), ("tables.zip", {"member": "test.csv"})]
)
def test_a_failed_download_says_which_file_to_put_where(publish, path, fields):
    publish(path, **fields)
    with pytest.raises(InputError, match=rf"{path}.*boston\.csv.*MOLNF_DATA"):
        fetch("boston.csv")
    assert not list(cache_folder().iterdir())


def test_molnf_data_comes_first_and_is_checked(publish, data_folder):
    publish("gone.csv", sha256=DIGEST)
    (data_folder / "boston.csv").write_bytes(CONTENT)
    assert fetch("boston.csv") == data_folder / "boston.csv"
    (data_folder / "boston.csv").write_bytes(b"other")
    with pytest.raises(InputError, match="SHA-256"):
        fetch("boston.csv")


def write_table(path, columns, rows, header=True):
    table = pd.DataFrame(np.random.default_rng(0).random((rows, len(columns))), columns=columns)
    table.to_csv(path, index=False, header=header)
    return table


def test_wave_joins_its_two_files(data_folder):
    buoys = range(1, 50)
    columns = [f"{axis}{i}" for i in buoys for axis in "XY"] + [f"Power{i}" for i in buoys] + ["qW", "Total_Power"]
    perth = write_table(data_folder / "WEC_Perth_49.csv", columns, 6)
    write_table(data_folder / "WEC_Sydney_49.csv", columns, 4)
    wave = load("wave")
    assert wave.x.shape == (10, 148)
    np.testing.assert_allclose(wave.y[:6], perth["Total_Power"], rtol=1e-6)
    write_table(data_folder / "WEC_Sydney_49.csv", columns[:-1], 4)
    with pytest.raises(InputError, match="Total_Power"):
        load("wave")


def test_superconductivity_prefers_the_whole_table(data_folder):
    columns = [*map(str, range(81)), "critical_temp"]
    write_table(data_folder / "superconductivity_fifth.csv", columns, 4)
    assert load("superconductivity").x.shape == (4, 81)
    write_table(data_folder / "superconductivity.csv", columns, 20)
    assert load("superconductivity").x.shape == (20, 81)


def test_abalone_is_one_hot_and_proteins_target_is_first(data_folder):
    (data_folder / "abalone.csv").write_text("M,0.4,15\nF,0.5,7\nI,0.2,9\n")
    (data_folder / "protein.csv").write_text('"RMSD","F1"\n17,1\n6,2\n')
    assert load("abalone").x.shape == (3, 4) and load("abalone").y.tolist() == [15, 7, 9]
    assert load("protein").y.tolist() == [17, 6]


def test_a_split_is_disjoint_and_scaled_by_its_training_rows():
    parts = split(romano(0, slope=2), seed=0)
    assert (len(parts.train), len(parts.test)) == (1600, 400)
    assert not np.isin(parts.test.x, parts.train.x).any()
    assert parts.train.y.abs().mean() == pytest.approx(1)
    assert (romano(0, 0, outlier_size=25).y != romano(0, 0).y).float().mean() == pytest.approx(0.01, abs=0.006)
