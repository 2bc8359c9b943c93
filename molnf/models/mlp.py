"""Dense networks for tables, many of them trained as one."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from molnf.uq.stacked import StackedLinear


@dataclass(frozen=True)
class MlpConfig:
    """The defaults are the deep quantile regressor of the MCNF paper."""

    hidden: tuple[int, ...] = (64, 64)
    outputs: int = 3
    dropout: float = 0.1
    batch_norm: bool = True  # on the inputs
    he_normal: bool = False  # Keras's he_normal for the hidden layers; otherwise torch's initialisation


class MlpStack(nn.Module):
    """Independent networks: (members, batch, features) -> (members, batch, outputs)."""

    def __init__(self, config: MlpConfig, features: int, members: int, seed: int = 0) -> None:
        super().__init__()
        self.config = config
        self.norm = nn.BatchNorm1d(members * features) if config.batch_norm else None
        widths = [features, *config.hidden, config.outputs]
        self._layers = [StackedLinear(members, *shape) for shape in pairwise(widths)]
        self.layers = nn.ModuleList(self._layers)
        generator = torch.Generator().manual_seed(seed)
        for layer, (inputs, outputs) in zip(self._layers, pairwise(widths), strict=True):
            if not config.he_normal:
                layer.randomise(generator)
            elif layer is self._layers[-1]:
                limit = (6 / (inputs + outputs)) ** 0.5
                nn.init.uniform_(layer.weight, -limit, limit, generator)
            else:
                spread = (2 / inputs) ** 0.5 / 0.8796  # a unit normal cut at ±2 has this standard deviation
                nn.init.trunc_normal_(layer.weight, 0, spread, -2 * spread, 2 * spread, generator)

    def forward(self, x: Tensor) -> Tensor:
        if self.norm is not None:
            by_row = x.transpose(0, 1)
            x = self.norm(by_row.flatten(1)).view(by_row.shape).transpose(0, 1)
        for layer in self._layers[:-1]:
            x = nn.functional.dropout(layer(x).relu_(), self.config.dropout, self.training)
        return self._layers[-1](x)

    def member(self, index: int) -> nn.Sequential:
        """One of the networks, made of ordinary layers."""
        net = nn.Sequential()
        if self.norm is not None:
            features = self._layers[0].weight.shape[1]
            state = self.norm.state_dict()
            net.append(nn.BatchNorm1d(features))
            net[0].load_state_dict({k: v.view(-1, features)[index] if v.ndim else v for k, v in state.items()})
        for layer in self._layers:
            linear = nn.Linear(layer.weight.shape[1], layer.weight.shape[2], device="meta")  # draws no random numbers
            linear.weight = nn.Parameter(layer.weight[index].T.detach().contiguous())
            linear.bias = nn.Parameter(layer.bias[index, 0].detach().clone())
            net.extend([linear, nn.ReLU(), nn.Dropout(self.config.dropout)])
        del net[-2:]
        return net.eval()
