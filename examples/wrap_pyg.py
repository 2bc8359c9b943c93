"""Give your own PyTorch Geometric model a calibrated distribution."""

import torch
from torch import nn
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GraphConv, SumAggregation
from torch_geometric.utils import erdos_renyi_graph

import molnf


class Net(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolution, self.readout = GraphConv(1, 32), SumAggregation()
        self.dense = nn.Sequential(nn.Linear(32, 32), nn.ReLU(), nn.Dropout(0.1), nn.Linear(32, 1))

    def forward(self, batch: Batch) -> torch.Tensor:
        return self.dense(self.readout(self.convolution(batch.x, batch.edge_index).relu(), batch.batch))


def random_graph(size: int) -> Data:
    edges = erdos_renyi_graph(size, 0.3)
    return Data(x=torch.ones(size, 1), edge_index=edges, y=edges.shape[1] / 20 + size / 40 * torch.randn(1))


torch.manual_seed(0)
graphs = [random_graph(size) for size in torch.randint(4, 16, (900,)).tolist()]
training, held_out, test = (DataLoader(graphs[start : start + 300], batch_size=50) for start in (0, 300, 600))

net = Net()
optimiser = torch.optim.Adam(net.parameters(), 0.003)
for _ in range(30):
    for batch in training:
        optimiser.zero_grad()
        nn.functional.mse_loss(net(batch)[:, 0], batch.y).backward()
        optimiser.step()

# The embedding h(x) is the readout's output, and the batches carry the targets.
distribution = molnf.MCNF(net, layer="readout").fit(held_out).predict(test)
lower, upper = distribution.interval(0.9)
y = torch.cat([batch.y for batch in test])
print(f"The 90% interval covers {((lower <= y) & (y <= upper)).float().mean():.0%} of new graphs.")
