from pathlib import Path

import pandas as pd
import pytest
import torch
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)

SAMPLES = Path(__file__).parents[1] / "data" / "samples"


@pytest.fixture(scope="session")
def samples():
    return SAMPLES


@pytest.fixture(scope="session")
def drugs():
    """Structures that can all be scored."""
    return pd.read_csv(SAMPLES / "compounds.csv").smiles[:38].tolist()


@pytest.fixture(scope="session")
def assay():
    return pd.read_csv(SAMPLES / "measured.csv")


@pytest.fixture
def molnf_cli(capsys):
    """Run a command in this process, and return its status, output and messages."""
    from molnf.cli import run

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        return status, captured.out, captured.err

    return call
