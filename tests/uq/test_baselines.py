from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.distributions import Normal

from molnf.uq import metrics
from molnf.uq.baselines import Band, Spread, make_method
from molnf.uq.crossfit import CrossFitMCNF
from molnf.uq.mcnf import MCNF
from molnf.uq.recipe import RECIPES
from molnf.uq.tau import best_on_validation, fit_each_tau


class Narrow(nn.Module):
    """Knows that y is near x, but claims a tenth of the true spread."""

    def __init__(self, bias=0.0):
        super().__init__()
        self.output = nn.Linear(20, 3)
        nn.init.constant_(self.output.weight, 0.1 / 20)
        self.output.bias.data = torch.tensor([-0.16, 0, 0.16]) - 0.1 + bias

    def forward(self, x):
        return x + self.output(nn.functional.dropout(torch.ones(len(x), 20), 0.5, self.training))


@pytest.fixture
def rows():
    torch.manual_seed(0)
    x = torch.randn(4000, 1)
    return x, x[:, 0] + torch.randn(4000)


def coverage(prediction, y, level=0.9):
    return metrics.covered(y, *prediction.interval(level)).mean()


@pytest.mark.parametrize(("plain", "conformal"), [("dqr", "cqr"), ("mcqr", "mccp")])
def test_conformal_methods_repair_a_narrow_network(rows, plain, conformal):
    x, y = rows
    before, after = (
        make_method(name, Narrow()).fit(x[:1000], y[:1000]).predict(x[1000:]) for name in (plain, conformal)
    )
    assert coverage(before, y[1000:]) < 0.2
    for level in (0.5, 0.9):
        assert coverage(after, y[1000:], level) == pytest.approx(level, abs=0.05)
    with pytest.raises(ValueError, match=r"level of 0\.9"):
        before.interval(0.5)


def test_the_conformal_margin_has_rank_n_plus_one_times_the_level():
    band = Band(torch.zeros(1, 3), 0.9, scores=torch.arange(1.0, 20.0))
    assert band.interval(0.9)[1] == 18
    with pytest.raises(ValueError, match="19 calibration rows"):
        band.interval(0.96)


def test_the_ensembles_three_intervals():
    points = torch.arange(101.0)[None]
    assert [float(end) for end in Spread(points, "minmax").interval()] == [0, 100]
    assert [float(end) for end in Spread(points, "percentile").interval(0.95)] == pytest.approx([2.5, 97.5])
    spread = make_method("ensemble", [Narrow(-1), Narrow(1)], output=1).predict(torch.zeros(1, 1))
    assert [float(end) for end in spread.interval(0.95)] == pytest.approx([-1.96, 1.96], abs=1e-3)


def test_cross_fitting_judges_each_row_by_the_network_that_never_saw_it(rows):
    x, y = rows
    fold = torch.arange(300) % 3

    class Memorising(Narrow):
        def __init__(self, seen):
            super().__init__()
            self.seen = seen

        def forward(self, inputs):
            return super().forward(inputs) + (inputs == x[self.seen].T).float() @ (y[self.seen, None] - x[self.seen])

    nets = [Memorising((fold != k).nonzero()[:, 0]) for k in range(3)]
    model = CrossFitMCNF(nets, fold, replace(RECIPES["default"], max_steps=10, passes=6), output=1)
    assert coverage(model.fit(x[:300], y[:300]).predict(x[300:]), y[300:]) > 0.8


def test_a_small_tau_ignores_wide_errors_and_validation_rejects_it(rows):
    x, y = rows
    model = MCNF(Narrow(), recipe=replace(RECIPES["paper"], epochs=6, passes=8, learning_rate=0.01), output=1)
    small, large = fit_each_tau(model, x[:320], y[:320], taus=(10, 1e10))
    assert coverage(small.predict(x[:500]), y[:500]) < coverage(large.predict(x[:500]), y[:500]) - 0.2
    assert best_on_validation([small, large], x[500:800], y[500:800]) is large


def test_interval_scores_by_hand():
    summary = metrics.interval_summary([0, 3, -2], [-1] * 3, [0] * 3, [1] * 3, level=0.8)
    expected = {"coverage": 1 / 3, "width": 2, "median_ae": 2, "mean_ae": 5 / 3, "mae_q": 4, "interval_score": 12}
    assert {name: summary[name] for name in expected} == pytest.approx(expected)


@given(st.floats(-3, 3), st.floats(0.1, 10))
def test_crps_matches_the_normals_closed_form(z, scale):
    unit, point = Normal(0.0, 1.0), torch.tensor(z)
    exact = scale * float(z * (2 * unit.cdf(point) - 1) + 2 * unit.log_prob(point).exp() - np.pi**-0.5)
    dist = Normal(torch.zeros(1), torch.tensor([scale]))
    assert metrics.crps(dist, [z * scale]) == pytest.approx(exact, rel=0.02)
    samples = dist.icdf((torch.arange(2000)[:, None] + 0.5) / 2000)
    assert metrics.sample_crps(samples, [z * scale]) == pytest.approx(exact, rel=0.01)


def test_calibration_error():
    assert metrics.calibration_error(np.linspace(0, 1, 1001)) < 0.002
    assert metrics.calibration_error(np.ones(10)) == pytest.approx(0.5)
