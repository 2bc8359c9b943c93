import copy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset

from molnf.uq.draws import dropout_draws, dropout_masks
from molnf.uq.mcnf import MCNF


def test_bimodal_density_is_close_to_the_truth(bimodal, fitted):
    test = bimodal.test
    dist = fitted["default"].predict(test.x)
    assert (test.log_density - dist.log_prob(test.y)).mean() < 0.2
    for level in (0.5, 0.8, 0.9, 0.95):
        lower, upper = dist.interval(level)
        assert ((lower <= test.y) & (test.y <= upper)).float().mean() == pytest.approx(level, abs=0.03)
    apart = test.gap > 1
    left, trough, right = dist.log_prob(torch.stack([test.centre + side * test.gap for side in (-1, 0, 1)])).exp()
    assert (left.minimum(right) > 3 * trough)[apart].float().mean() > 0.9


def test_the_network_and_random_state_are_left_alone(bimodal, quick_paper):
    net = nn.Sequential(nn.BatchNorm1d(2), copy.deepcopy(bimodal.net))
    net[1][2].eval()
    before, flags = copy.deepcopy(net.state_dict()), [module.training for module in net.modules()]
    state = torch.get_rng_state()
    loader = DataLoader(TensorDataset(bimodal.train.x[:64], bimodal.train.y[:64]), 32, shuffle=True)
    MCNF(net, "1.3", quick_paper).fit(loader).predict(bimodal.test.x[:5]).interval()
    assert all(torch.equal(value, before[name]) for name, value in net.state_dict().items())
    assert [module.training for module in net.modules()] == flags
    assert not any(module._forward_hooks for module in net.modules())
    assert torch.equal(torch.get_rng_state(), state)


def test_every_kind_of_input_gives_the_same_numbers(bimodal, fitted):
    model, x, y = fitted["default"], bimodal.test.x[:30], bimodal.test.y[:30]
    expected = model.predict(x).median
    pairs = TensorDataset(x, y)
    kinds = (x.double().numpy(), x.tolist(), pd.DataFrame(x.numpy()), pairs, DataLoader(pairs, 7), DataLoader(x, 1))
    for kind in kinds:
        torch.testing.assert_close(model.predict(kind).median, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("takes_batch", [True, False])
def test_graph_networks(takes_batch, quick_paper):
    from torch_geometric.data import Data
    from torch_geometric.loader import DataLoader as GraphLoader
    from torch_geometric.nn import GCNConv, MeanAggregation

    class ByField(nn.Module):
        def __init__(self):
            super().__init__()
            self.convolution, self.pool, self.output = GCNConv(3, 8), MeanAggregation(), nn.Linear(8, 1)

        def forward(self, x, edge_index, batch):
            states = F.dropout(self.convolution(x, edge_index), 0.2, self.training)
            return self.output(self.pool(states, batch)).squeeze()

    class Whole(ByField):
        def forward(self, data):
            return super().forward(data.x, data.edge_index, data.batch)

    torch.manual_seed(0)
    edges = torch.tensor([[0, 1], [1, 0]])
    graphs = [Data(torch.randn(2 + index % 4, 3), edges, y=torch.randn(1)) for index in range(25)]
    net = Whole() if takes_batch else ByField()
    model = MCNF(net, "pool", quick_paper).fit(GraphLoader(graphs, 8))
    together, apart = (model.predict(GraphLoader(graphs[:6], size)).median for size in (6, 1))
    torch.testing.assert_close(together, apart, atol=1e-4, rtol=0)
    with pytest.raises(ValueError, match="one row for each prediction"):
        MCNF(net, "convolution").fit(GraphLoader(graphs, 8))


def test_the_embedding_is_taken_before_an_in_place_relu():
    torch.manual_seed(0)
    net, x = nn.Sequential(nn.Linear(2, 6), nn.ReLU(inplace=True), nn.Dropout(0.5), nn.Linear(6, 1)), torch.randn(9, 2)
    torch.testing.assert_close(dropout_draws(net, x, layer="0").embedding, net[0](x))
    torch.testing.assert_close(dropout_draws(net, x).embedding, net[0](x).relu())


def test_masks_drop_each_unit_equally_often():
    assert ((dropout_masks([64], 0.1, 50, seed=3) == 0).sum(0) == 5).all()


def test_ordinary_masks_differ_between_rows_but_are_seeded(bimodal):
    first, second = (dropout_draws(bimodal.net, torch.ones(2, 2), shared_masks=False).values for _ in range(2))
    assert torch.equal(first, second)
    assert not torch.equal(first[0], first[1])


def test_clear_errors(bimodal):
    net, x, y = bimodal.net, bimodal.train.x[:40], bimodal.train.y[:40]
    dead = nn.Sequential(nn.Dropout(0.5), nn.Linear(2, 1))
    nn.init.zeros_(dead[1].weight)
    cases = {
        "no dropout": lambda: MCNF(nn.Linear(2, 1)).fit(x, y),
        "no variance": lambda: MCNF(dead).fit(x, y),
        "1 of the 40 targets are NaN": lambda: MCNF(net).fit(x, np.append(y[1:].numpy(), np.nan)),
        "NaN or infinite values": lambda: MCNF(net).fit(x / 0, y),
        "Too few rows": lambda: MCNF(net).fit(x[:5], y[:5]),
        "one target for each": lambda: MCNF(net).fit(x, y[:30]),
        "no targets": lambda: MCNF(net).fit(x),
        "no layer 'head'": lambda: MCNF(net, "head").fit(x, y),
        "no recipe": lambda: MCNF(net, recipe="best"),
        "not fitted": lambda: MCNF(net).predict(x),
        "3 outputs": lambda: MCNF(nn.Sequential(nn.Dropout(), nn.Linear(2, 3))).fit(x, y),
        "shuffles": lambda: MCNF(net).fit(DataLoader(x, 8, shuffle=True), y),
    }
    for message, call in cases.items():
        with pytest.raises(ValueError, match=message):
            call()


def test_importing_loads_nothing_heavy():
    heavy = {"rdkit", "torch_geometric", "sklearn", "matplotlib", "scipy.stats", "pandas"}
    code = f"import sys, molnf; molnf.MCNF; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
