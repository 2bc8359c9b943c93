import json

import numpy as np
import pandas as pd
import pytest
import torch

from molnf.models.learners import DQR, Examples
from molnf.models.mlp import MlpConfig, MlpStack
from molnf.studies import outliers, protocols
from molnf.studies.datasets import Split
from molnf.studies.methods import DEFAULT_METHODS, run_block
from molnf.studies.settings import Settings
from molnf.studies.study import Job, run_jobs

TOY = Settings(quick=True)


@pytest.fixture
def run_study(molnf_cli, tmp_path):
    def run(*arguments):
        output = tmp_path / "records.json"
        status, table, errors = molnf_cli("benchmark", *arguments, "--quick", "--workers", 1, "--json", output)
        assert status == 0, errors
        return pd.DataFrame(json.loads(output.read_text())), table, errors

    return run


@pytest.fixture
def boston(data_folder):
    x = np.random.default_rng(0).random((60, 13))
    np.savetxt(data_folder / "boston.csv", np.column_stack([x, 20 * x[:, 0] + 5]), delimiter=",")


def test_methods_gives_a_record_for_each_run_and_method(run_study, molnf_cli, tmp_path):
    records, table, _ = run_study("methods", "--dataset", "romano-mod", "--runs", 2, "--figures", tmp_path / "figures")
    pairs = sorted(zip(records["method"], records["run"], strict=True))
    assert pairs == sorted((method, run) for method in DEFAULT_METHODS for run in (0, 1))
    assert np.isfinite(records[["coverage", "width", "median_ae", "interval_score"]]).all(axis=None)
    assert "0.952" in table  # the published coverage
    assert (tmp_path / "figures" / "methods.png").stat().st_size > 1000
    assert molnf_cli("benchmark", "methods", "--results", tmp_path / "records.json")[1] == table
    assert molnf_cli("benchmark", "outliers", "--results", tmp_path / "records.json")[0] == 2


def test_methods_on_molecules(run_study, data_folder, drugs):
    table = pd.DataFrame({"smiles": drugs * 3, "logS0": [-len(smiles) / 10 for smiles in drugs] * 3})
    table.to_csv(data_folder / "lovric2021.csv")
    records, _, _ = run_study("methods", "--dataset", "solubility", "--runs", 1, "--method", "all")
    assert len(records) == len(DEFAULT_METHODS) + 2
    assert np.isfinite(records["interval_score"]).all()


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        (["base-model", "--dataset", "boston"], 12),
        (["ablations", "--dataset", "boston"], 11),
        (["outliers"], 10),
        (["ridge", "--dataset", "romano-mod"], 2),
        (["tutorial"], 3),
    ],
)
def test_each_side_study_runs_and_draws(run_study, boston, tmp_path, monkeypatch, arguments, count):
    monkeypatch.setattr(outliers, "_OUTLIER_SIZES", {0.1: 25})
    monkeypatch.setattr(Settings, "split", lambda *_, split=Settings.split: split(TOY, "romano-mod", 0))
    records, table, _ = run_study(*arguments, "--figures", tmp_path / "figures")
    assert len(records) == count and records["coverage"].between(0, 1).all()
    assert "coverage" in table and list((tmp_path / "figures").glob("*.png"))


def test_missing_data_is_skipped_unless_asked_for(run_study, molnf_cli):
    records, _, errors = run_study("methods", "--method", "dqr", "--runs", 1)
    assert set(records["dataset"]) == {"romano", "romano-mod"} and "Skipping wave" in errors
    for arguments, message in {
        ("methods", "--dataset", "wave"): "WEC_Perth_49.csv",
        ("methods", "--method", "best"): "no method 'best'",
        ("tutorial", "--dataset", "romano"): "no choice of data set",
        ("base-model",): "MOLNF_DATA",
        ("table-1",): "no study",
    }.items():
        status, _, errors = molnf_cli("benchmark", *arguments)
        assert status == 2 and message in errors


def test_an_interrupted_study_resumes():
    calls = []

    def work(number):
        calls.append(number)
        if calls == [0, 1]:
            raise KeyboardInterrupt
        return [{"run": number}]

    jobs = [Job(work, (number,)) for number in range(3)]
    with pytest.raises(KeyboardInterrupt):
        run_jobs(jobs, workers=1)
    assert run_jobs(jobs, workers=1) == [{"run": 0}, {"run": 1}, {"run": 2}]
    assert calls == [0, 1, 1, 2]


def test_workers_give_the_same_records():
    jobs = [Job(run_block, ("published", name, range(2), ("mcd",), TOY)) for name in ("romano", "romano-mod")]
    assert run_jobs(jobs, workers=2) == [record for job in jobs for record in job()]


def test_no_ranked_method_learns_from_test_targets():
    split = TOY.split("romano", 0)
    moved = Split(split.train, Examples(split.test.x, split.test.y + 100), split.scale)
    for protocol in (protocols.published, protocols.held_out, protocols.ensemble):
        before, after = (
            {method: scores["width"] for _, method, scores in protocol([each], DEFAULT_METHODS, TOY, 0)}
            for each in (split, moved)
        )
        assert {method for method in before if before[method] != after[method]} <= {"cqr-paper", "mccp-paper"}


def test_a_member_is_the_same_network_outside_its_stack():
    stack, x = MlpStack(MlpConfig(), features=4, members=3), torch.randn(3, 16, 4) * torch.arange(1.0, 4)[:, None, None]
    stack(x)  # gives each member running statistics of its own
    outputs = stack.eval()(x)
    for index in range(3):
        torch.testing.assert_close(stack.member(index)(x[index]), outputs[index])


def test_stacked_networks_learn_the_quantiles_of_their_own_rows():
    torch.manual_seed(0)
    sets = [
        Examples(x := torch.randn(size, 1), slope * x[:, 0] + torch.randn(size))
        for slope, size in ((2, 800), (-2, 700))
    ]
    nets = DQR.rescheduled(epochs=15, learning_rate=2e-3).fit(sets)
    for net, middle in zip(nets, (2, -2), strict=True):
        assert net(torch.ones(1, 1))[0].tolist() == pytest.approx([middle - 1.645, middle, middle + 1.645], abs=0.5)
