import subprocess
import sys

import pandas as pd

import molnf
from molnf.scoring import stream
from tests.scoring.faults import POISON, dying_chunk


def test_a_dying_worker_costs_only_the_row_that_killed_it(drugs, monkeypatch):
    smiles = [*drugs[:9], POISON, *drugs[9:]]
    expected = molnf.predict(smiles, workers=1)
    monkeypatch.setattr(stream, "CHUNK_ROWS", 4)
    monkeypatch.setattr(stream, "_CHUNKS_WORTH_A_POOL", {"cold": 2, "warm": 2})
    monkeypatch.setattr(stream, "score_chunk", dying_chunk)
    frame = molnf.predict(smiles, workers=2)
    pd.testing.assert_frame_equal(frame.drop(9), expected.drop(9), atol=2e-4)
    assert frame.molnf_status[9] == "unsupported"
    assert "crashed" in frame.molnf_note[9]


def test_a_script_needs_no_main_guard_even_where_processes_are_spawned(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import multiprocessing, sys, molnf\n"
        "multiprocessing.set_start_method('spawn')\n"
        "print(molnf.predict(['CCO'] * 4001, workers=2).pred_logS_M.count(), 'torch' in sys.modules)\n"
    )
    assert subprocess.run([sys.executable, script], capture_output=True, text=True).stdout == "4001 False\n"


def test_a_short_list_starts_no_pool(drugs, monkeypatch):
    monkeypatch.setattr(stream, "LocalPool", None)
    assert molnf.predict(drugs, workers=8).pred_logS_M.count() == len(drugs)
