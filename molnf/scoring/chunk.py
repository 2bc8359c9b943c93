"""The one function that scores a chunk, wherever it runs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from molnf.models.storage import ModelFile
from molnf.scoring.pictures import pictures
from molnf.scoring.request import Request
from molnf.tables.sdf import draw

# One entry for each of a request's columns: an array of numbers, NaN where there is none, or a list of text.
Scores = list[Any]


def score_chunk(file: ModelFile, request: Request, structures: Sequence[str]) -> Scores:
    from molnf.models.model import loaded  # a process that only hands out chunks never pays for torch
    from molnf.models.runtime import one_thread

    with one_thread():
        model = loaded(file, request.device)
        prediction = model.predict(structures, request.endpoint, keep=request.pictures or bool(request.reference))
        distribution, masses, prepared = prediction.distribution, prediction.molar_masses, prediction.prepared
        quantiles = distribution.icdf(request.probabilities).double().numpy()
        above = [1 - distribution.cdf(each.on_model_scale(masses)).double().numpy() for each in request.thresholds]
        extras: Scores = [pictures(prediction)] if request.pictures else []
    scores = [*request.in_output_unit(quantiles, masses), *above]
    scores += [prediction.domains, prepared.status, prepared.notes, prepared.changed_smiles]
    if request.reference is not None:
        mols = {row: parent.mol for row, parent in prepared.parents.items()}
        scores += request.reference.nearest(mols, len(structures))
    if request.molblocks:
        extras.append([draw(structure) for structure in structures])
    return scores + extras


def crashed_row(request: Request) -> Scores:
    """The result for a row that killed the process scoring it."""
    verdict = {"molnf_status": "unsupported", "molnf_note": "this structure crashed the process that was scoring it"}
    scores = [np.full(1, np.nan) if column.numeric else [verdict.get(column.name, "")] for column in request.columns]
    return scores + [[None]] * request.pictures + [[draw("")]] * request.molblocks


def statuses(request: Request, scores: Scores) -> list[str]:
    return scores[[column.name for column in request.columns].index("molnf_status")]


def join_scores(parts: Sequence[Scores]) -> Scores:
    return [
        np.concatenate(pieces) if isinstance(pieces[0], np.ndarray) else [cell for piece in pieces for cell in piece]
        for pieces in zip(*parts, strict=True)
    ]


def as_cells(scores: Scores) -> list[list[str]]:
    """The text of each column. Numbers have four decimals, or four significant digits where that is more."""
    return [list(map(_format, column.tolist())) if isinstance(column, np.ndarray) else column for column in scores]


def _format(number: float) -> str:
    if abs(number) >= 0.1:
        return f"{number:.4f}"
    return f"{number:#.4g}" if number == number else ""
