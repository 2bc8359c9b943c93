"""Give your own PyTorch regressor a calibrated distribution. It needs dropout, and is not changed."""

import torch
from torch import nn

import molnf

torch.manual_seed(0)
x = 4 * torch.rand(3000, 1) - 2
y = x[:, 0].sin() + (0.05 + 0.2 * x[:, 0].abs()) * torch.randn(3000)  # noisier away from zero
training, held_out, test = torch.arange(3000).split(1000)

net = nn.Sequential(nn.Linear(1, 64), nn.ReLU(), nn.Dropout(0.1), nn.Linear(64, 1))
optimiser = torch.optim.Adam(net.parameters(), 0.01)
for _ in range(300):
    optimiser.zero_grad()
    nn.functional.mse_loss(net(x[training])[:, 0], y[training]).backward()
    optimiser.step()

head = molnf.MCNF(net).fit(x[held_out], y[held_out])  # rows that the network has not seen
lower, upper = head.predict(x[test]).interval(0.9)
print(f"The 90% interval covers {((lower <= y[test]) & (y[test] <= upper)).float().mean():.0%} of new rows.")

lower, upper = head.predict(torch.tensor([[0.0], [1.8]])).interval(0.9)
print("Its width is {:.2f} at x = 0, and {:.2f} at x = 1.8.".format(*(upper - lower)))
