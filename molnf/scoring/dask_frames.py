"""Scoring a Dask DataFrame."""

from collections.abc import Hashable, Iterable
from typing import Any

import pandas as pd

from molnf.chem.inputs import as_texts
from molnf.errors import extra
from molnf.models.storage import ModelFile
from molnf.scoring.frames import model_file, structure_column, with_scores
from molnf.scoring.request import Request
from molnf.scoring.stream import score_all

with extra("dask", "molnf.predict_dask"):
    import dask
    import dask.dataframe as dd


def predict_dask(
    frame: dd.DataFrame,
    level: float | Iterable[float] = 0.9,
    *,
    smiles_column: Hashable | None = None,
    model: Any = None,
    **options: Any,
) -> dd.DataFrame:
    """`molnf.predict` for a Dask DataFrame, lazily. `options` are `above`, `unit`, `endpoint` and `device`."""
    file = model_file(model)
    options.setdefault("endpoint", getattr(model, "endpoint", None))
    request = Request.of(file.card, level=level, **options)
    column = structure_column(frame.head(200) if smiles_column is None else frame._meta, smiles_column)
    meta = _score_partition(frame._meta, file, request, column)
    # Delayed, the model is one task that each worker fetches once.
    return frame.map_partitions(_score_partition, dask.delayed(file, traverse=False), request, column, meta=meta)


def _score_partition(part: pd.DataFrame, file: ModelFile, request: Request, column: int) -> pd.DataFrame:
    return with_scores(part, request, score_all(file, request, as_texts(part.iloc[:, column]), workers=1))
