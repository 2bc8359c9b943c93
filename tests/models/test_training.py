import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from rdkit import Chem
from rdkit.Chem import Crippen, rdMolDescriptors
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import molnf
from molnf.chem.prepare import prepare
from molnf.models.dataset import build_dataset
from molnf.models.fit import holdout_groups
from molnf.models.gnn import Gnn, GnnConfig
from molnf.tables.measured import parse_values


def log_p(smiles):
    return np.array([Crippen.MolLogP(parent.mol) for parent in prepare(smiles, keep=True).parents.values()])


@pytest.fixture(scope="module")
def library(assay):
    smiles = assay.smiles.sample(frac=1, random_state=0).tolist()
    return smiles, log_p(smiles)


@pytest.fixture(scope="module")
def model(library):
    smiles, y = library
    noisy = y[:110] + np.random.default_rng(0).normal(0, 0.2, 110)
    return molnf.MoleculeRegressor(epochs=15, workers=1).fit(smiles[:110], pd.Series(noisy, name="logP"))


def dataset(smiles, cells, **options):
    return build_dataset(smiles, parse_values(cells), **options)


def test_a_new_property_is_learnt_with_intervals_that_cover(model, library):
    smiles, y = library[0][110:], library[1][110:] + np.random.default_rng(1).normal(0, 0.2, 40)
    lower, upper = model.predict_interval(smiles).T
    assert model.score(smiles, y) > 0.8
    assert np.mean((lower < y) & (y < upper)) >= 0.8
    assert np.mean(upper - lower) < 1.8 * y.std()


def test_columns_bear_the_target_and_unknown_chemistry_is_flagged(model, library):
    frame = molnf.predict([library[0][0], "CCCCCCCCCCCC(=O)OCC(O)CO", "CCI"], model=model)
    assert list(frame.columns[1:4]) == ["pred_logP", "lo90_logP", "hi90_logP"]
    assert frame.molnf_domain.tolist() == ["inside", "outside", ""]
    assert frame.molnf_status.tolist() == ["ok", "ok", "unsupported"]


def test_a_level_that_the_rows_cannot_support_is_refused(model):
    with pytest.raises(molnf.InputError, match="too few"):
        model.predict_interval(["CCO"], level=0.995)


def test_it_survives_saving_and_joblib(model, drugs, tmp_path):
    model.save(tmp_path / "m.molnf")
    joblib.dump(model, tmp_path / "m.joblib")
    for again in (molnf.load(tmp_path / "m.molnf"), joblib.load(tmp_path / "m.joblib")):
        np.testing.assert_array_equal(again.predict_interval(drugs), model.predict_interval(drugs))


def test_a_saved_model_holds_no_structures(model, library):
    assert not any(smiles.encode() in model.model_file().content for smiles in library[0])


def test_explanations_add_up_and_follow_the_known_contributions(model, library):
    found, known = [], []
    for smiles in library[0][110:125]:
        explanation = model.explain(smiles)
        assert explanation.prediction == pytest.approx(model.predict([smiles])[0], abs=1e-4)
        full = Chem.AddHs(explanation.mol)
        shares = [share for share, _ in rdMolDescriptors._CalcCrippenContribs(full)]
        for atom in list(full.GetAtoms())[: len(explanation.contributions)]:
            hydrogens = [other.GetIdx() for other in atom.GetNeighbors() if other.GetAtomicNum() == 1]
            known.append(sum(shares[index] for index in [atom.GetIdx(), *hydrogens]))
        found += explanation.contributions.tolist()
    assert np.corrcoef(found, known)[0, 1] > 0.7  # 110 noisy amides teach less than the benchmark's 1,000 compounds


def test_a_seed_fixes_the_model_on_any_number_of_workers(library, monkeypatch):
    monkeypatch.setattr("molnf.models.fit._WORTH_A_POOL", 0)
    smiles, y = library[0][:40], library[1][:40]
    state = torch.random.get_rng_state()
    fits = [
        molnf.MoleculeRegressor(epochs=2, seed=seed, workers=n).fit(smiles, y) for seed, n in ((0, 1), (0, 2), (1, 1))
    ]
    one, two, other = (fit.predict(smiles) for fit in fits)
    np.testing.assert_allclose(one, two, atol=1e-4)
    assert np.abs(one - other).max() > 1e-3
    assert torch.equal(state, torch.random.get_rng_state())


def test_bounds_are_neither_dropped_nor_read_as_exact(library):
    smiles, y = library
    limit = np.quantile(y, 0.6)
    high = y > limit + 0.5
    cells = [f">{limit}" if value > limit else value for value in y]
    model = molnf.MoleculeRegressor(epochs=15, ensemble=1, workers=1).fit(smiles, cells)
    assert "Used 150 values" in model.summary_[0]
    assert model.predict(smiles)[high].mean() > limit + 0.25


def test_the_paper_recipe_trains(library):
    smiles, y = library[0][:40], library[1][:40]
    model = molnf.MoleculeRegressor(recipe="paper", epochs=10, workers=1).fit(smiles, y)
    assert model.card.recipe == "paper"
    assert np.corrcoef(model.predict(smiles), y)[0, 1] > 0.8


def test_scikit_learn_can_drive_it(library):
    smiles, y = library[0][:70], library[1][:70]
    base = molnf.MoleculeRegressor(epochs=4, ensemble=1, workers=1)
    assert clone(base).get_params() == base.get_params()
    pipeline = make_pipeline(FunctionTransformer(lambda frame: frame[["smiles"]]), base)
    assert (cross_val_score(pipeline, pd.DataFrame({"id": 1, "smiles": smiles}), y, cv=2) > 0).all()
    search = GridSearchCV(base, {"epochs": [1, 8]}, cv=KFold(2), refit=False).fit(smiles, y)
    assert search.best_params_ == {"epochs": 8}


@pytest.mark.parametrize(
    ("options", "y", "word"),
    [
        ({}, range(10), "at least 30"),
        ({}, [1.0] * 40, "nothing to learn"),
        ({"ensemble": 0}, range(40), "1 to 25"),
        ({"structures": "raw"}, range(40), "parent or as-drawn"),
        ({"unit": "logS"}, range(100, 140), "not a plausible"),
        ({"unit": "uM"}, range(-40, 0), "not a plausible"),
    ],
)
def test_bad_training_input_is_refused(library, options, y, word):
    with pytest.raises(molnf.InputError, match=word):
        molnf.MoleculeRegressor(**options).fit(library[0][: len(y)], list(y))


def test_replicates_and_salts_are_held_out_together_but_not_merged(library):
    smiles = [*library[0][:40], "CN(C)CCc1ccco1", "o1cccc1CCN(C)C", "CN(C)CCc1ccco1.Cl", "CN(C)CCc1ccco1.Br"]
    data = dataset(smiles, range(44))
    assert data.weights[-4:].tolist() == [0.5, 0.5, 1, 1]
    assert all(len(set(holdout_groups(data, seed)[-4:])) == 1 for seed in range(5))


def test_the_summary_says_what_was_left_out_and_why():
    data = dataset(["CCO", "CCN", "xx", "CCC", "[Na+].[Cl-]", "CCCl"], ["1,5", "", "3", "0", "2", "<10"], unit="mM")
    assert data.values == pytest.approx([np.log10(1.5e-3), -2])
    assert data.bounds.tolist() == [0, -1]
    assert sorted(data.left_out.values()) == [[1], [2], [3], [4]]


def test_units_in_cells_must_agree_with_the_option():
    card = molnf.load().card
    assert dataset(["CCO"], ["10 µM"], card=card).values == pytest.approx([-5])
    for cells, unit in ((["10 µM", "1 µM"], "mM"), (["10 µM", "-3"], None), ([1.2, 1.6], None)):
        with pytest.raises(molnf.InputError, match="--unit"):
            dataset(["CCO", "CCN"], cells, unit=unit, card=card)


def test_the_sparse_product_has_the_gradient_of_a_dense_one(drugs, monkeypatch):
    graphs = prepare(drugs[:3]).graphs
    torch.manual_seed(0)
    network = Gnn(GnnConfig(width=8, dense=(8,))).eval()
    fast = torch.autograd.grad(network(graphs).sum(), network.atoms.weight)[0]
    monkeypatch.setattr("molnf.models.gnn._SymmetricProduct.apply", lambda matrix, states: matrix.to_dense() @ states)
    torch.testing.assert_close(fast, torch.autograd.grad(network(graphs).sum(), network.atoms.weight)[0])
