import os
import signal
import subprocess
import sys
import time

import dask.dataframe as dd
import distributed
import pandas as pd
import pytest

import molnf

ROWS = 6_000


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def library(tmp_path, drugs):
    frame = pd.DataFrame({"id": [f"{row:05}" for row in range(ROWS)], "smiles": ([*drugs, "bad"] * ROWS)[:ROWS]})
    frame[:2_500].to_csv(tmp_path / "a.csv", index=False)
    frame[2_500:].to_csv(tmp_path / "b.csv", index=False)
    return frame


def wait_for_parts(folder, count, process):
    deadline = time.monotonic() + 200
    while len(list(folder.glob("part-*"))) < count:
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.01)


def test_every_row_comes_once_though_a_worker_and_the_client_are_killed(client, library, tmp_path, molnf_cli):
    out = tmp_path / "out"
    call = ["predict", tmp_path / "*.csv", "-o", out, "--scheduler", client.scheduler.address, "--part-rows", "100"]
    victim = next(iter(client.run(os.getpid).values()))
    with subprocess.Popen([sys.executable, "-m", "molnf", *call]) as process:
        wait_for_parts(out, 2, process)
        os.kill(victim, signal.SIGKILL)
        wait_for_parts(out, 20, process)
        process.kill()
    kept = {part: part.stat().st_mtime_ns for part in out.glob("part-*")}
    assert len(kept) < ROWS // 100

    status, _, messages = molnf_cli(*call)
    assert status == 0
    assert f"of {ROWS:,} rows" in messages
    assert all(part.stat().st_mtime_ns == written for part, written in kept.items())
    found, expected = pd.read_parquet(out), molnf.predict(library, workers=1)
    pd.testing.assert_frame_equal(found.fillna(dict.fromkeys(found.filter(like="molnf_"), "")), expected, atol=3e-4)

    status, _, messages = molnf_cli(*call, "--level", "0.8")
    assert (status, "options" in messages) == (2, True)
    library[:5].to_csv(tmp_path / "a.csv", index=False)
    status, _, messages = molnf_cli(*call)
    assert (status, "input" in messages) == (2, True)


def test_a_dask_frame_gets_the_local_numbers(client, library):
    frame = library[:200]
    scored = molnf.predict_dask(dd.from_pandas(frame, 3), above="1mM").compute()
    pd.testing.assert_frame_equal(scored, molnf.predict(frame, above="1mM"), atol=2e-4, check_dtype=False)


def test_local_starts_a_cluster_of_its_own(samples, tmp_path, molnf_cli):
    call = ["predict", samples / "compounds.csv", "-o", tmp_path / "out", "--scheduler", "local", "--workers", 1]
    assert molnf_cli(*call)[0] == 0
    assert pd.read_parquet(tmp_path / "out").pred_logS_M.count() == 38


def test_a_folder_in_use_and_unlike_inputs_are_refused(samples, tmp_path, molnf_cli):
    (tmp_path / "notes.txt").touch()
    assert "in use" in molnf_cli("predict", samples / "compounds.csv", "-o", tmp_path, "--scheduler", "local")[2]
    assert "other columns" in molnf_cli("predict", samples / "*.csv", "-o", tmp_path / "o", "--scheduler", "local")[2]
