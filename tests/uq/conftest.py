import math
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from torch import nn
from torch.distributions import Normal

from molnf.uq.draws import Draws
from molnf.uq.mcnf import MCNF
from molnf.uq.recipe import RECIPES


def bimodal_rows(count, generator):
    """Two modes whose distance and width both depend on x, with the true density."""
    x = torch.rand(count, 2, generator=generator) * 4 - 2
    centre, gap, noise = x[:, 0].sin() + 0.5 * x[:, 1], 1 + 0.25 * x[:, 1], 0.25 + 0.05 * x[:, 0]
    side = torch.randint(2, (count,), generator=generator) * 2 - 1
    y = centre + side * gap + noise * torch.randn(count, generator=generator)
    log_density = Normal(centre + gap, noise).log_prob(y).logaddexp(Normal(centre - gap, noise).log_prob(y))
    return SimpleNamespace(x=x, y=y, centre=centre, gap=gap, log_density=log_density - math.log(2))


@pytest.fixture(scope="session")
def bimodal():
    """A plain dropout MLP trained on 2,000 rows, with 2,000 more for a head and 4,000 to test on."""
    generator = torch.Generator().manual_seed(0)
    train, held_out, test = (bimodal_rows(count, generator) for count in (2000, 2000, 4000))
    torch.manual_seed(0)
    net = nn.Sequential(
        nn.Linear(2, 64), nn.ReLU(), nn.Dropout(0.1), nn.Linear(64, 64), nn.ReLU(), nn.Dropout(0.1), nn.Linear(64, 1)
    )
    optimiser = torch.optim.Adam(net.parameters(), 3e-3)
    for rows in torch.randint(2000, (400, 128)):
        optimiser.zero_grad()
        (net(train.x[rows])[:, 0] - train.y[rows]).square().mean().backward()
        optimiser.step()
    return SimpleNamespace(net=net, train=train, held_out=held_out, test=test)


@pytest.fixture(scope="session")
def fitted(bimodal):
    """The same network under each recipe."""
    paper = replace(RECIPES["paper"], epochs=10, passes=20)
    return {
        "default": MCNF(bimodal.net).fit(bimodal.held_out.x, bimodal.held_out.y),
        "paper": MCNF(bimodal.net, recipe=paper).fit(bimodal.train.x[:640], bimodal.train.y[:640]),
    }


@pytest.fixture
def quick_paper():
    """A recipe that fits in a moment, for tests that are not about the fit."""
    return replace(RECIPES["paper"], epochs=1, passes=8)


@pytest.fixture
def make_draws():
    """Draws around standard normal means, with an embedding of noise. Seeds torch's generator first."""
    torch.manual_seed(1)

    def make(count, features=4):
        means = torch.randn(count)
        noise = 0.2 * torch.randn(count, 20)
        return Draws(means[:, None] + noise - noise.mean(1, keepdim=True), torch.randn(count, features)), means

    return make
