import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem

import molnf


def test_every_kind_of_input_gives_the_same_numbers(drugs):
    smiles = drugs[:7]
    expected = molnf.predict(smiles).pred_logS_M.to_numpy()
    mols = [Chem.MolFromSmiles(text) for text in smiles]
    frames = [pd.DataFrame({"n": range(7), "x": column}) for column in (smiles, mols)]
    for given in (tuple(smiles), np.array(smiles), iter(smiles), mols, [Chem.AddHs(m) for m in mols], *frames):
        np.testing.assert_allclose(molnf.predict(given).pred_logS_M, expected, atol=2e-4)


def test_index_and_columns_are_kept_and_the_input_is_untouched():
    frame = pd.DataFrame({"smiles": ["CCO", None, "CCN"], "pred_logS_M": [1, 2, 3]}, index=["b", "a", "b"])
    before = frame.copy()
    scored = molnf.predict(frame)
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(scored.iloc[:, :2], before)
    assert scored.pred_logS_M_2.isna().tolist() == [False, True, False]
    assert molnf.predict(frame.smiles).index.tolist() == ["b", "a", "b"]


@pytest.mark.parametrize("smiles", [[], ["bad"]])
def test_nothing_to_score_still_gives_the_columns(smiles):
    frame = molnf.predict(smiles, above="1mg/mL")
    assert len(frame) == len(smiles)
    assert frame.columns.tolist() == molnf.predict("CCO", above="1mg/mL").columns.tolist()


def test_units_levels_and_thresholds_agree():
    logs = molnf.predict("Clc1ccccc1", [0.5, 0.95]).iloc[0]
    assert logs.lo95_logS_M < logs.lo50_logS_M < logs.pred_logS_M < logs.hi50_logS_M < logs.hi95_logS_M
    expected = 10**logs.hi50_logS_M * 112.559
    mass = molnf.predict("Clc1ccccc1.O", 0.5, unit="mg/mL", above=[expected, f"{1000 * expected}ug/mL"]).iloc[0]
    assert mass.hi50_mg_mL == pytest.approx(expected, rel=1e-4)
    assert mass.filter(like="p_above").tolist() == pytest.approx([0.25, 0.25], abs=1e-3)


def test_another_endpoint_is_named_in_the_columns():
    assert "lo90_intrinsic_logS_M" in molnf.predict("CCO", endpoint="intrinsic")


def test_reference_gives_the_nearest_with_its_value_as_typed():
    known = pd.DataFrame(
        {"name": ["a", "b", "c"], "smiles": ["CCCCO", "Nc1ccccc1.Cl", "Nc1ccccc1C"], "uM": ["5", ">200", ""]}
    )
    frame = molnf.predict(["c1ccccc1N", "bad"], reference=known)
    assert frame.loc[0, ["ref1_name", "ref1_similarity", "ref1_uM", "ref2_name"]].tolist() == ["b", 1, ">200", "a"]
    assert frame.ref1_name[1] == ""


@pytest.mark.parametrize(
    ("structures", "options", "word"),
    [
        (5, {}, "Expected SMILES"),
        ("CCO", {"level": 90}, "0.9 for 90%"),
        ("CCO", {"above": 100}, "100uM"),
        ("CCO", {"above": "0uM"}, "above 0"),
        ("CCO", {"endpoint": "blood"}, "water, intrinsic, buffer"),
        (pd.DataFrame({"a": ["CCCCO", "c1ccccc1"], "b": ["CCCCN", "c1ccncc1"]}), {}, "smiles_column="),
    ],
)
def test_a_wrong_call_names_the_remedy(structures, options, word):
    with pytest.raises(molnf.InputError, match=word):
        molnf.predict(structures, **options)


@pytest.mark.parametrize(
    ("code", "absent"), [("import molnf; molnf.MCNF", "rdkit"), ("import molnf.cli, molnf.scoring.stream", "torch")]
)
def test_slow_imports_wait_until_needed(code, absent):
    assert (
        subprocess.run([sys.executable, "-c", f"{code}; import sys; sys.exit({absent!r} in sys.modules)"]).returncode
        == 0
    )
