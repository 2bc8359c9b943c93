import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem import Crippen

import molnf
from molnf.models.finetune import TRUNK
from molnf.models.storage import SHIPPED


@pytest.fixture(scope="module")
def model():
    return molnf.load()


@pytest.fixture(scope="module")
def together(model, drugs):
    return model.predict_interval(drugs)


def test_it_knows_basic_chemistry(model):
    methanol, butanol, octanol, octane, pyrene = model.predict(
        ["CO", "CCCCO", "CCCCCCCCO", "CCCCCCCC", "c1cc2ccc3cccc4ccc(c1)c2c34"]
    )
    assert methanol > butanol > octanol > octane > pyrene
    assert (butanol, octanol) == pytest.approx((0.0, -2.4), abs=0.5)
    lower, upper = model.predict_interval(["c1cc2ccc3cccc4ccc(c1)c2c34"])[0]
    assert lower < -6.2 < upper < -5


def test_an_acid_is_more_soluble_in_buffer_than_un_ionised():
    acid = ["OC(=O)Cc1ccc(Oc2ccc(Cl)cc2)cc1"]
    assert molnf.load(endpoint="buffer").predict(acid) > molnf.load(endpoint="intrinsic").predict(acid)


def test_strange_chemistry_is_outside_with_a_wider_interval():
    frame = molnf.predict(["CCCOc1ccccc1", "FS(F)(F)(F)(F)C#CP1(=S)N=NC(=[N+]=[N-])O1"])
    assert frame.molnf_domain.tolist() == ["inside", "outside"]
    widths = frame.hi90_logS_M - frame.lo90_logS_M
    assert widths[1] > 1.5 * widths[0]


def test_the_weights_fit_in_the_wheel():
    assert SHIPPED.stat().st_size + TRUNK.stat().st_size < 10_000_000


@settings(max_examples=40)
@given(st.lists(st.integers(0, 37), min_size=1, max_size=12), st.integers(1, 10**6))
def test_numbers_depend_on_neither_spelling_nor_batch(model, drugs, together, rows, seed):
    respelt = [Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(drugs[row]), 1, seed)[0] for row in rows]
    np.testing.assert_allclose(model.predict_interval([*respelt, "bad"])[:-1], together[rows], atol=2e-4)


def test_enantiomers_agree(model):
    left, right = model.predict(["C[C@H](N)c1ccccc1", "C[C@@H](N)c1ccccc1"])
    assert left == pytest.approx(right, abs=1e-5)


def test_the_distribution_is_the_one_behind_the_columns(model):
    distribution = model.predict_distribution(["CC(=O)Nc1ccccc1", "bad"])
    row = molnf.predict("CC(=O)Nc1ccccc1", above="10mM").iloc[0]
    assert distribution.cdf(row.hi90_logS_M)[0] == pytest.approx(0.95, abs=1e-4)
    assert 1 - distribution.cdf(-2.0)[0] == pytest.approx(row.p_above_10mM, abs=1e-5)
    assert distribution.median[1].isnan()


def test_calibration_corrects_the_centre_and_the_intervals(model, assay):
    smiles = assay.smiles.sample(frac=1, random_state=0).tolist()
    log_p = np.array([Crippen.MolLogP(Chem.MolFromSmiles(text)) for text in smiles])
    y = np.minimum(-4 - 0.9 * log_p, -5.8) + np.random.default_rng(0).normal(0, 0.15, len(smiles))
    before = model.predict(smiles[90:])
    adapted = model.calibrate(smiles[:90], y[:90])
    lower, upper = adapted.predict_interval(smiles[90:]).T

    assert np.abs(adapted.predict(smiles[90:]) - y[90:]).mean() < 0.3 < 2 < np.abs(before - y[90:]).mean()
    assert np.mean((lower < y[90:]) & (y[90:] < upper)) >= 0.8
    assert np.mean(upper - lower) < 1.5
    np.testing.assert_array_equal(model.predict(smiles[90:]), before)
    assert model.evaluate(smiles[90:], y[90:]).holds is False
    assert list(adapted.evaluate(smiles[80:], y[80:]).groups["trained on"].rows) == list(range(10))
    assert adapted.explain(smiles[0]).prediction == pytest.approx(adapted.predict(smiles[:1])[0], abs=1e-4)
    again = adapted.calibrate(smiles[:40], y[:40] + 1)
    assert again.predict(smiles[90:]).mean() == pytest.approx(y[90:].mean() + 1, abs=0.3)


def test_intervals_hold_on_values_drawn_from_the_model_even_as_bounds(model, assay):
    distribution = model.predict_distribution(assay.smiles)
    y = distribution.icdf(np.random.default_rng(0).permutation(np.linspace(0.003, 0.997, len(assay)))).numpy()
    limit = float(np.median(y))
    for cells in (y, [f">{limit}" if value > limit else value for value in y]):
        evaluation = model.evaluate(assay.smiles, cells)
        coverage = evaluation.groups["new compounds"].metrics["coverage_80"]
        assert evaluation.holds
        assert coverage.low < 0.8 < coverage.high
