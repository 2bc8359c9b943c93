import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from molnf.uq.conformal import fit_correction
from molnf.uq.distribution import PredictiveDistribution
from molnf.uq.draws import Draws
from molnf.uq.flow import Flow, parameter_count


@pytest.fixture(params=["default", "paper"])
def dist(request, bimodal, fitted):
    return fitted[request.param].predict(bimodal.test.x[:3])


def test_density_cdf_moments_and_samples_agree(dist):
    grid = torch.linspace(-12, 12, 2401)[:, None]
    density = dist.log_prob(grid).exp()
    area = torch.cumulative_trapezoid(density, dx=0.01, dim=0)
    torch.testing.assert_close(area[-1], torch.ones(3), atol=1e-3, rtol=0)
    torch.testing.assert_close(area, dist.cdf(grid[1:]), atol=2e-3, rtol=0)
    mean = (grid * density).sum(0) * 0.01
    torch.testing.assert_close(dist.mean, mean, atol=0.01, rtol=0)
    torch.testing.assert_close(dist.variance, ((grid - mean).square() * density).sum(0) * 0.01, atol=0, rtol=0.02)
    torch.manual_seed(0)
    pit = dist.cdf(dist.sample((2000,))).sort(0).values
    assert (pit - torch.linspace(0, 1, 2000)[:, None]).abs().max() < 0.045


@given(
    seed=st.integers(0, 10**6),
    wildness=st.floats(0, 2),
    flows=st.sampled_from([1, 4]),
    probability=st.floats(1e-6, 1 - 1e-6),
)
def test_icdf_inverts_cdf_for_any_flow(seed, wildness, flows, probability):
    generator = torch.Generator().manual_seed(seed)
    offsets, parameters, probits = (
        torch.randn(shape, generator=generator, dtype=torch.float64)
        for shape in ((6, 4), (6, flows, parameter_count(1, 8)), (200,))
    )
    correction = fit_correction(probits * (0.5 + wildness), torch.zeros(200))
    centre = torch.zeros(6, dtype=torch.float64)
    dist = PredictiveDistribution(
        centre, offsets, wildness * parameters, unit=2.0, splines=1, correction=correction, max_level=0.99
    )
    np.testing.assert_allclose(dist.cdf(dist.icdf(probability)), probability, atol=2e-4)


def test_zero_parameters_are_the_identity():
    error = torch.linspace(-5, 5, 21)
    z, log_slope = Flow(torch.zeros(1, parameter_count(2, 8)), splines=2).to_normal(error)
    torch.testing.assert_close(z, error)
    torch.testing.assert_close(log_slope, torch.zeros(21))


def test_shapes_and_rows(dist):
    assert isinstance(dist, torch.distributions.Distribution)
    assert len(dist) == 3 and "rows=3" in repr(dist)
    assert dist.cdf(0.0).shape == dist.cdf([0, 1, 2]).shape == dist.sample().shape == (3,)
    assert dist.icdf(np.array([[0.1], [0.9]])).shape == dist.log_prob(torch.zeros(2, 3)).shape == (2, 3)
    assert dist[1].cdf([0, 1]).shape == (2,) and dist[1].mean.shape == ()
    assert dist[:0].median.shape == (0,)
    torch.testing.assert_close(dist[np.array([2, 0])].median, dist.median[[2, 0]])
    with pytest.raises(ValueError, match="does not fit 3 rows"):
        dist.cdf([0, 1])


def test_the_ends(dist):
    assert dist[0].cdf([-np.inf, -1e20, 1e20, np.inf]).tolist() == [0, 0, 1, 1]
    assert dist[0].icdf([0, 1]).tolist() == [-np.inf, np.inf]
    assert dist.log_prob(1e3).isfinite().all()
    with pytest.raises(ValueError, match="between 0 and 1"):
        dist.interval(90)
    with pytest.raises(ValueError, match="support no level above"):
        dist.interval(0.9999)


def test_a_row_depends_on_nothing_else_in_its_batch(bimodal, fitted):
    head, draws = fitted["default"].head, fitted["default"].draws(bimodal.test.x[:200])
    values = draws.values.clone()
    values[1] = torch.nan
    crowded, alone = head(Draws(values, draws.embedding)), head(draws[0])
    for read in (lambda d: d.interval()[1], lambda d: d.cdf(0.3), lambda d: d.log_prob(0.3), lambda d: d[:2].mean):
        assert read(crowded)[0] == pytest.approx(float(read(alone)[0]), abs=1e-4)
        assert read(crowded).isnan().nonzero().flatten().tolist() == [1]
