import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import molnf
from molnf.models.storage import FORMAT_VERSION, SHIPPED

SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.molnf")), ids=lambda path: path.stem)
def test_a_model_saved_by_a_release_gives_the_same_rows(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    frame = molnf.predict(expected["smiles"], model=path, above="100uM")
    for name, cells in expected.items():
        if isinstance(cells[0], float):
            np.testing.assert_allclose(frame[name], cells, atol=1e-3)
        else:
            assert frame[name].tolist() == cells


def test_every_format_has_a_saved_model():
    assert all((SAVED / f"format-{version}.molnf").exists() for version in range(1, FORMAT_VERSION + 1))


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: b"smiles\nCCO\n",
        lambda content: content[: len(content) // 2],
        lambda content: content[:-50] + bytes([content[-50] ^ 1]) + content[-49:],
        lambda content: content.replace(b"logS", b"logD", 1),
        lambda content: safetensors.numpy.save({"weight": np.zeros(3)}),
    ],
)
def test_a_damaged_file_is_refused(damage, tmp_path):
    (tmp_path / "m").write_bytes(damage(SHIPPED.read_bytes()))
    with pytest.raises(molnf.InputError, match="damaged"):
        molnf.load(tmp_path / "m")


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    safetensors.numpy.save_file({}, tmp_path / "m", {"molnf_format": str(FORMAT_VERSION + 1)})
    with pytest.raises(molnf.InputError, match="Upgrade"):
        molnf.load(tmp_path / "m")
