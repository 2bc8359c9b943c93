import csv
import io
import json
import os
import pty
import shlex
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest
import torch
from rdkit import Chem

MOLNF = [sys.executable, "-m", "molnf"]


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_smiles_are_scored_in_order_and_a_bad_one_keeps_its_row(molnf_cli):
    status, out, messages = molnf_cli("predict", "--smiles", "CCO", "C(C", "--smiles=CCN", "--above", "100uM")
    assert status == 0
    assert out.splitlines()[0] == (
        "smiles,pred_logS_M,lo90_logS_M,hi90_logS_M,p_above_100uM,molnf_domain,molnf_status,molnf_note,molnf_smiles"
    )
    assert [(row["smiles"], bool(row["pred_logS_M"])) for row in rows_of(out)] == [
        ("CCO", True),
        ("C(C", False),
        ("CCN", True),
    ]
    assert messages == "Scored 2 of 3 rows (water solubility, logS), 1 invalid.\n"


def test_exit_statuses(molnf_cli):
    assert molnf_cli("predict", "--smiles", "[He]")[0] == 1
    assert molnf_cli("predict", "--smiles", "CCO", "[He]", "--strict")[0] == 1
    assert molnf_cli("predict", "--smiles", "CCO", "--strict")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        ("predict CCO", "--smiles"),
        ("predict missing.csv", "missing.csv"),
        ("predict --smiles CCO -o out.doc", ".csv"),
        ("predict --smiles CCO -o no/out.csv", "no folder"),
        ("predict --smiles CCO --unit stone", "logS"),
        ("predict --smiles CCO --model missing", "no model file"),
        ("predict --smiles CCO --wrong", "--wrong"),
        ("explain --smiles [He]", "inorganic"),
        pytest.param(
            "predict --smiles CCO --device cuda",
            "no CUDA",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="GPU"),
        ),
    ],
)
def test_a_wrong_call_exits_2_with_its_cause(molnf_cli, arguments, word, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, _, messages = molnf_cli(*arguments.split())
    assert status == 2
    assert word in messages
    assert not list(tmp_path.iterdir())


def test_a_smiles_value_that_names_a_file_is_read(molnf_cli, samples):
    assert len(rows_of(molnf_cli("predict", "--smiles", samples / "compounds.csv")[1])) == 40


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "sdf", "xlsx", "parquet", "jsonl"])
def test_scoring_a_scored_file_loses_nothing_and_agrees(molnf_cli, samples, tmp_path, suffix):
    scored = tmp_path / f"scored.{suffix}"
    assert molnf_cli("predict", samples / "compounds.csv", "-o", scored)[0] == 0
    rows = rows_of(molnf_cli("predict", scored)[1])
    assert [row["id"] for row in rows] == [f"00{number}" for number in range(101, 141)]
    for row in rows[:38]:
        assert float(row["pred_logS_M_2"]) == pytest.approx(float(row["pred_logS_M"]), abs=1e-3)


def test_a_drawing_comes_out_as_smiles_with_its_stereochemistry(molnf_cli, tmp_path):
    smiles = Chem.CanonSmiles("C/C=C/[C@H](N)CO")
    Chem.MolToMolFile(Chem.MolFromSmiles(smiles), str(tmp_path / "one.mol"))
    assert rows_of(molnf_cli("predict", tmp_path / "one.mol")[1])[0]["molnf_smiles"] == smiles


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("call", ["predict -o", "predict --report", "train --target y -o", "calibrate --target y -o"])
def test_no_output_replaces_the_input(molnf_cli, tmp_path, link, call):
    (tmp_path / "in.csv").write_text("smiles,y\nCCO,1\n")
    link(tmp_path / "in.csv", tmp_path / "out.csv")
    status, _, messages = molnf_cli(*call.split(), tmp_path / "out.csv", tmp_path / "in.csv")
    assert (status, "never replaced" in messages) == (2, True)
    assert (tmp_path / "in.csv").read_text() == "smiles,y\nCCO,1\n"


def test_train_then_info_then_predict(molnf_cli, assay, tmp_path):
    table = pd.DataFrame({"SMILES": assay.smiles, "Sol": 1e6 * 10 ** pd.to_numeric(assay.logS, errors="coerce")})[:60]
    table.to_csv(tmp_path / "lab.csv", sep=";", decimal=",", na_rep=">3162", index=False)
    model = tmp_path / "m.molnf"
    status, _, messages = molnf_cli(
        "train", tmp_path / "lab.csv", "--target", "Sol", "--unit", "uM", "--epochs", 5, "-o", model
    )
    assert (status, "Used 60 values" in messages, "bounds" in messages) == (0, True, True)
    card = json.loads(molnf_cli("info", "--model", model, "--json")[1])
    assert (card["format_version"], card["target"], card["unit"]) == (1, "Sol", "logS")
    row = rows_of(molnf_cli("predict", "--smiles", assay.smiles[3], "--model", model)[1])[0]
    assert float(row["pred_logS_M"]) == pytest.approx(float(assay.logS[3]), abs=0.8)


def test_evaluate_names_a_calibrate_command_that_works(molnf_cli, samples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    call = ["evaluate", samples / "measured.csv", "--target", "logS", "--unit", "log-mM", "--json"]
    result = json.loads(molnf_cli(*call)[1])
    assert result["intervals_hold"] is False
    status, out, _ = molnf_cli(*shlex.split(result["calibrate_command"])[1:])
    assert (status, "before" in out, "after" in out) == (0, True, True)
    after = json.loads(molnf_cli(*call, "--model", "calibrated.molnf")[1])
    assert after["intervals_hold"] is None
    assert after["groups"]["trained on"]["mae"]["value"] < 0.4


def test_explain_prints_and_draws(molnf_cli, tmp_path):
    status, out, _ = molnf_cli("explain", "--smiles", "OCCc1ccccc1Cl", "-o", tmp_path / "why.svg")
    contributions = {row["element"]: float(row["contribution"]) for row in rows_of(out)}
    assert status == 0
    assert contributions["O"] > contributions["Cl"]
    assert "<svg" in (tmp_path / "why.svg").read_text()


def test_a_terminal_gets_a_table_whose_text_cannot_drive_it(tmp_path):
    (tmp_path / "in.csv").write_text("name,smiles\n[red]\x1b[2Jx,CCO\n")
    ours, theirs = pty.openpty()
    subprocess.run([*MOLNF, "predict", tmp_path / "in.csv"], stdout=theirs, check=True)
    screen = os.read(ours, 10_000).decode()
    assert ("pred_logS_M" in screen, "[red]" in screen, "," in screen, "\x1b[2J" in screen) == (
        True,
        True,
        False,
        False,
    )


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_the_older_output(tmp_path, interruption):
    (tmp_path / "in.smi").write_text("CCCCCCCCO\n" * 300_000)
    (tmp_path / "out.csv").write_text("older")
    call = [*MOLNF, "predict", "in.smi", "-o", "out.csv", "--workers", "2"]
    with subprocess.Popen(
        call, cwd=tmp_path, stderr=subprocess.PIPE, start_new_session=True, preexec_fn=_hear_ctrl_c
    ) as run:
        while not any(draft.stat().st_size for draft in tmp_path.glob(".molnf-*")):
            assert run.poll() is None
            time.sleep(0.05)
        os.killpg(run.pid, interruption)
        messages = run.communicate()[1]
    assert (run.returncode, messages.strip()) == (128 + interruption, b"")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.smi", "out.csv"]
    assert (tmp_path / "out.csv").read_text() == "older"


def _hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs inherit it ignored


def test_standard_input_and_a_closed_pipe(tmp_path):
    line = f"yes CCO | head -3000 | {shlex.join(MOLNF)} predict - | head -2"
    done = subprocess.run(line, shell=True, capture_output=True, text=True)
    assert (len(done.stdout.splitlines()), done.stderr) == (2, "")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
def test_a_full_disk_gives_one_message():
    done = subprocess.run(
        f"{shlex.join(MOLNF)} predict --smiles CCO > /dev/full", shell=True, capture_output=True, text=True
    )
    assert done.returncode == 2
    assert done.stderr.startswith("Error: No space left") and done.stderr.count("\n") == 1
