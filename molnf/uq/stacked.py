"""Independent networks side by side. Small batches are bound by Python overhead, which a stack pays only once."""

import torch
from torch import Tensor, nn


class StackedLinear(nn.Module):
    """One linear layer for each member: (members, n, inputs) -> (members, n, outputs). It starts at zero."""

    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(members, inputs, outputs, dtype=torch.float32))
        self.bias = nn.Parameter(torch.zeros(members, 1, outputs, dtype=torch.float32))

    def randomise(self, generator: torch.Generator) -> None:
        """Initialise as `nn.Linear` does."""
        limit = self.weight.shape[1] ** -0.5
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -limit, limit, generator)

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, x.expand(len(self.weight), -1, -1), self.weight)
