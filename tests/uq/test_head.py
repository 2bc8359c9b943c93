import json
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load, save

from molnf.uq.conformal import correct, fit_correction, pooling_factor
from molnf.uq.draws import Draws
from molnf.uq.fit_folds import Folds, assign_folds
from molnf.uq.head import Head
from molnf.uq.recipe import RECIPES

BRIEF = replace(RECIPES["default"], max_steps=10)


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_a_saved_head_is_the_same_head(bimodal, fitted, recipe):
    head, draws = fitted[recipe].head, fitted[recipe].draws(bimodal.test.x[:5])
    rebuilt = Head(**json.loads(json.dumps(head.config)))
    rebuilt.load_state_dict(load(save(head.state_dict())))
    assert torch.equal(rebuilt(draws).median, head(draws).median)


def test_a_fit_is_seeded_and_follows_the_unit_of_y(make_draws):
    draws, means = make_draws(25)
    y, scaled = means + torch.randn(25), Draws(draws.values * 1000 - 50, draws.embedding)
    state = torch.get_rng_state()
    with torch.inference_mode():
        head = Head.fit(draws, y, BRIEF)
    other = Head.fit(scaled, y * 1000 - 50, BRIEF)
    assert torch.equal(torch.get_rng_state(), state)
    assert head.max_level == 25 / 26
    torch.testing.assert_close((other(scaled).interval()[1] + 50) / 1000, head(draws).interval()[1], atol=0.01, rtol=0)


def test_a_hundred_rows_teach_the_skew_and_no_false_shift(make_draws):
    (draws, means), (new, new_means) = make_draws(100, features=64), make_draws(500, features=64)
    head = Head.fit(draws, means - torch.empty(100).exponential_())
    lower, median, upper = head(new).icdf([[0.05], [0.5], [0.95]])
    assert ((median - lower) / (upper - median)).median() > 2  # the truth is 3.6
    assert (median - new_means).std() < 0.2


def test_the_location_moves_only_if_the_recipe_allows(make_draws):
    (draws, means), (new, new_means) = make_draws(400), make_draws(500)
    y = means + draws.embedding[:, 0] + 0.3 * torch.randn(400)
    free, fixed = (Head.fit(draws, y, replace(BRIEF, max_steps=50, shift=shift)) for shift in (True, False))
    assert (free(new).median - new_means - new.embedding[:, 0]).std() < 0.25
    assert (fixed(new).median - new_means).std() < 0.05


def test_extras_set_the_width(make_draws):
    draws, means = make_draws(500)
    log_scale = 0.6 * torch.randn(500, 1)
    draws = replace(draws, extras=log_scale)
    lower, upper = Head.fit(draws, means + log_scale[:, 0].exp() * torch.randn(500), BRIEF)(draws).interval()
    assert ((upper - lower).log() - log_scale[:, 0]).std() < 0.2


def test_bounds_are_not_taken_for_values(make_draws):
    (draws, means), (new, new_means) = make_draws(800), make_draws(3000)
    truth = means + torch.randn(800)
    bound = (truth > 1).long() - (truth < -1.5).long()
    pit = Head.fit(draws, truth.clamp(-1.5, 1), BRIEF, bound=bound)(new).cdf(new_means + torch.randn(3000))
    assert (pit < 0.05).float().mean() == pytest.approx(0.05, abs=0.03)
    assert (pit > 0.95).float().mean() == pytest.approx(0.05, abs=0.03)


def test_bad_bounds_and_groups_are_refused(make_draws):
    draws, y = make_draws(30)
    cases = {"must be -1": {"bound": [2] * 30}, "only a bound": {"bound": [1] * 30}, "two ids": {"groups": ["a"] * 30}}
    for message, options in cases.items():
        with pytest.raises(ValueError, match=message):
            Head.fit(draws, y, **options)


@given(st.lists(st.integers(0, 11), min_size=6, max_size=60).filter(lambda ids: len(set(ids)) >= 3))
def test_a_member_never_trains_on_a_group_that_it_holds_out(ids):
    groups, generator = torch.tensor(ids), torch.Generator().manual_seed(0)
    fold = assign_folds(groups, 3, generator)
    folds = Folds(fold, generator)
    for member, rows in enumerate(folds.batch(200)):
        assert not torch.isin(groups[rows], groups[fold == member]).any()
    # A stand-in for a stack, which reports the member that ran and the row it ran on.
    seen = folds.held_out(lambda rows: 100 * torch.arange(3)[:, None] + rows, torch.arange(len(ids)))
    assert torch.equal(seen, 100 * fold + torch.arange(len(ids)))


def test_the_correction_calibrates_many_rows_and_barely_moves_for_few():
    probits = 1.5 * torch.randn(5000, generator=torch.Generator().manual_seed(0), dtype=torch.float64) + 0.4
    corrected = correct(probits, fit_correction(probits, torch.zeros(5000)))[0]
    assert abs(corrected.mean()) < 0.02 and abs(corrected.std() - 1) < 0.03
    assert abs(correct(torch.zeros(1).double(), fit_correction(probits[:10], torch.zeros(10)))[0]) < 0.15


@given(st.lists(st.tuples(st.floats(-40, 40), st.integers(-1, 1)), min_size=1, max_size=30), st.integers(1, 200))
def test_the_correction_is_increasing_whatever_the_rows(rows, copies):
    probits, bound = torch.tensor(rows * copies, dtype=torch.float64).T
    corrected, log_slope = correct(torch.linspace(-10, 10, 201).double(), fit_correction(probits, bound))
    assert (corrected.diff() > 0).all() and log_slope.isfinite().all()


def test_the_pooling_factor_predicts_the_spread_of_the_average():
    generator = torch.Generator().manual_seed(0)
    each = 0.9 * torch.randn(5000, generator=generator) + 0.5 * torch.randn(5, 5000, generator=generator)
    assert pooling_factor(each[0], each) == pytest.approx(float(each.mean(0).std() / each[0].std()), abs=0.02)


def test_one_absurd_value_does_not_ruin_the_intervals(make_draws):
    draws, means = make_draws(100)
    y = means + torch.randn(100)
    y[0] = 1e6
    lower, upper = Head.fit(draws, y, BRIEF)(draws).interval()
    assert 2.5 < (upper - lower).median() < 6  # the truth is 3.3


def test_a_small_table_shows_which_features_matter(make_draws):
    (draws, means), (new, new_means) = make_draws(250, features=16), make_draws(500, features=16)
    head = Head.fit(draws, means + (2 * draws.embedding[:, 3]).sin() + 0.2 * torch.randn(250), BRIEF)
    truth = new_means + (2 * new.embedding[:, 3]).sin()
    assert (head(new).median - truth).abs().mean() < 0.15  # 0.64 without a shift

    rebuilt = Head(**json.loads(json.dumps(head.config)))
    rebuilt.load_state_dict(load(save(head.state_dict())))
    torch.testing.assert_close(rebuilt(new[:7]).interval(), head(new)[:7].interval())


def test_replicates_do_not_narrow_a_small_table(make_draws):
    (draws, means), (new, new_means) = make_draws(150, features=4), make_draws(1000, features=4)
    y, new_y = (m + d.embedding[:, 0] + 0.5 * torch.randn(len(m)) for d, m in ((draws, means), (new, new_means)))
    thrice = torch.arange(150).repeat(3)
    lower, upper = Head.fit(draws[thrice], y[thrice], BRIEF, groups=thrice)(new).interval()
    assert 0.84 < ((new_y > lower) & (new_y < upper)).float().mean() < 0.96
