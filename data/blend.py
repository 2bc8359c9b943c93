"""One prediction from those of the teachers, with weights fitted on held-out values."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import nnls
from torch import Tensor

from data.ionisation import lift_terms
from data.measurements import ENDPOINTS, TrainingTable

_WATER, _INTRINSIC = map(ENDPOINTS.index, ("water", "intrinsic"))


@dataclass(frozen=True)
class Blend:
    """Candidates have shape (teachers, molecules, endpoints), and `constants` are their ionisation constants."""

    shares: NDArray  # of each teacher, for each endpoint
    lift_weights: NDArray

    @classmethod
    def fit(cls, candidates: NDArray, constants: NDArray, table: TrainingTable) -> "Blend":
        """Non-negative least squares on the exact values, with shares that sum to one."""
        shares = np.zeros((len(candidates), len(ENDPOINTS)))
        for index, endpoint in enumerate(ENDPOINTS):
            rows = table.measured(endpoint)
            rows = rows[table.labels.bounds[rows, index] == 0]
            errors = candidates[:, rows, index].T - table.labels.values[rows, index, None]
            total = np.full(len(candidates), 1e3)
            shares[:, index] = nnls(np.vstack([errors, total]), [*np.zeros(len(rows)), 1e3])[0]
        shares /= shares.sum(0)

        rows = table.measured("intrinsic")
        centres = cls(shares, np.zeros(2))(candidates, constants).numpy()[rows]
        excess = centres[:, _INTRINSIC] - table.labels.values[rows, _INTRINSIC]
        return cls(shares, nnls(lift_terms(centres[:, _WATER], constants[rows]), excess)[0])

    def __call__(self, candidates: NDArray, constants: NDArray) -> Tensor:
        centres = np.einsum("cne,ce->ne", candidates, self.shares)
        centres[:, _INTRINSIC] -= lift_terms(centres[:, _WATER], constants) @ self.lift_weights
        return torch.tensor(centres, dtype=torch.float32)
