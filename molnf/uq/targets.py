"""The checks on what a head is asked to fit."""

from typing import Any

import torch
from torch import Tensor

from molnf.uq.distribution import as_tensor
from molnf.uq.draws import Draws

MIN_ROWS = 20


def checked_targets(draws: Draws, y: Any, bound: Any) -> tuple[Tensor, Tensor]:
    """The targets and their bounds, one for each row, or a `ValueError` that says what is wrong."""
    y = _column(y, "target", len(draws))
    bound = torch.zeros_like(y) if bound is None else _column(bound, "bound", len(draws))
    if len(y) < MIN_ROWS:
        raise ValueError(f"Too few rows: the head needs at least {MIN_ROWS} to fit, but got {len(y)}.")
    if missing := int((~y.isfinite()).sum()):
        raise ValueError(f"{missing} of the {len(y)} targets are NaN or infinite. Drop those rows.")
    if not all(part is None or part.isfinite().all() for part in (draws.values, draws.embedding, draws.extras)):
        raise ValueError("The network gave NaN or infinite values for some rows. Check their inputs, or drop them.")
    if (draws.values == draws.values[:, :1]).all():
        raise ValueError("The draws have no variance: dropout does not change the network's output.")
    if not torch.isin(bound, torch.tensor([-1, 0, 1])).all():
        raise ValueError("A bound must be -1 (the true value is below), 0 (exact) or +1 (above).")
    if bound.all():
        raise ValueError("Every target is only a bound. The head needs some exact values.")
    return y, bound.long()


def _column(values: Any, name: str, rows: int) -> Tensor:
    column = as_tensor(values)
    if column.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"Expected one {name} for each of the {rows} rows, but got shape {tuple(column.shape)}.")
    return column.reshape(rows)
