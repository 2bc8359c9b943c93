"""`molnf.predict`: structures in any Python container to a DataFrame."""

from collections.abc import Hashable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from molnf.chem.inputs import as_text, as_texts
from molnf.errors import InputError
from molnf.models.storage import ModelFile
from molnf.scoring.chunk import Scores
from molnf.scoring.reference import Reference
from molnf.scoring.request import Request
from molnf.scoring.stream import score_all
from molnf.tables.structures import find_structure_column
from molnf.tables.table import Record, Table, added_names


def predict(
    structures: Any,
    level: float | Iterable[float] = 0.9,
    *,
    above: str | float | Iterable[str | float] = (),
    unit: str | None = None,
    endpoint: str | None = None,
    model: Any = None,
    smiles_column: Hashable | None = None,
    reference: pd.DataFrame | None = None,
    reference_target: str | None = None,
    workers: int | None = None,
    device: str = "cpu",
) -> pd.DataFrame:
    """Score SMILES, RDKit molecules, a Series or a DataFrame. The index and the input's columns are kept.

    Args:
        level: The level of the central interval, or several.
        above: Thresholds such as "100uM". Each gets a column with the probability of exceeding it.
        unit: The unit of the output, for a solubility model.
        endpoint: "water", "intrinsic" or "buffer", for the shipped model.
        model: A path or a fitted `MoleculeRegressor`. The default is the shipped model.
        reference: Measured compounds to show as nearest neighbours, with values in `reference_target`.
        workers: Cores to use on a long list. The default is all.
    """
    file, endpoint = model_file(model), endpoint or getattr(model, "endpoint", None)
    neighbours = None if reference is None else Reference.of(_table(reference), reference_target, file.card.structures)
    request = Request.of(
        file.card, level=level, unit=unit, above=above, endpoint=endpoint, reference=neighbours, device=device
    )
    if isinstance(structures, pd.DataFrame):
        frame, texts = structures, as_texts(structures.iloc[:, structure_column(structures, smiles_column)])
    else:
        texts = as_texts(structures)
        frame = pd.DataFrame({"smiles": texts}, index=structures.index if isinstance(structures, pd.Series) else None)
    return with_scores(frame, request, score_all(file, request, texts, workers))


def model_file(model: Any) -> ModelFile:
    if model is None:
        return _shipped()
    return ModelFile.read(model) if isinstance(model, str | Path) else model.model_file()


def with_scores(frame: pd.DataFrame, request: Request, scores: Scores) -> pd.DataFrame:
    names = added_names([str(name) for name in frame.columns], [column.name for column in request.columns])
    added = {
        name: cells if column.numeric else pd.array(cells, dtype="str")
        for name, column, cells in zip(names, request.columns, scores, strict=True)
    }
    return pd.concat([frame, pd.DataFrame(added, index=frame.index)], axis=1)


def structure_column(frame: pd.DataFrame, name: Hashable | None = None) -> int:
    """The position of the column named or, as for a file, of the one that holds structures."""
    if name is not None:
        if list(frame.columns).count(name) != 1:
            raise InputError(f"smiles_column must name one of the columns {list(frame.columns)}, not {name!r}.")
        return list(frame.columns).index(name)
    if frame.shape[1] == 1:
        return 0
    sample = [[as_text(cell) for cell in row] for row in frame.head(200).itertuples(index=False)]
    try:
        return find_structure_column([str(name) for name in frame.columns], sample, "The DataFrame")
    except InputError as error:
        raise InputError(str(error).replace("--smiles-column", "smiles_column=")) from None


def _table(frame: pd.DataFrame) -> Table:
    column = structure_column(frame)
    rows = ([as_text(cell) for cell in row] for row in frame.itertuples(index=False))
    records = (Record(cells, cells[column], line) for line, cells in enumerate(rows))
    return Table("the reference", [str(name) for name in frame.columns], records, column)


@cache
def _shipped() -> ModelFile:
    return ModelFile.read()
