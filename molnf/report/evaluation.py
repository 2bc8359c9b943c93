"""The report of `molnf evaluate`."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from molnf.chem.depict import structure_svg
from molnf.chem.units import LOG_S
from molnf.models.card import percent
from molnf.models.scores import errors
from molnf.report import plots
from molnf.report.page import base64, write_page
from molnf.scoring.evaluation import NEW, SEEN, Evaluation, by_interest

_WORST_SHOWN = 8


def write_evaluation_report(
    path: str | Path, evaluation: Evaluation, *, source: str, remedy: str | None = None
) -> None:
    """`source` names the measurements, and `remedy` is the command that would correct the intervals."""
    # Compounds that the model was trained on would flatter it, so they are drawn only where there are no others.
    are_new = NEW in evaluation.groups
    rows = evaluation.groups[NEW if are_new else SEEN].rows
    pairs = evaluation.distribution[rows], evaluation.data.values[rows], evaluation.data.bounds[rows]
    level = by_interest(evaluation.levels)[0]
    quantity = LOG_S.name if evaluation.data.unit else "value"
    write_page(
        path,
        "evaluation.html",
        source,
        evaluation=evaluation,
        remedy=remedy,
        are_new=are_new,
        level=percent(level),
        parity=_figure(lambda ax: plots.parity(*pairs, level=level, quantity=quantity, ax=ax)),
        calibration=_figure(lambda ax: plots.calibration(*pairs, ax=ax)),
        worst=_largest_errors(evaluation, rows, level),
    )


def _largest_errors(evaluation: Evaluation, rows: np.ndarray, level: float) -> list[dict[str, Any]]:
    data, distribution = evaluation.data, evaluation.distribution
    sizes = np.abs(errors(distribution[rows].median.double().numpy(), data.values[rows], data.bounds[rows]))
    return [
        {
            "drawing": structure_svg(data.mols[row]),
            "measured": f"{('< ', '', '> ')[data.bounds[row] + 1]}{data.values[row]:.3g}",
            "median": f"{distribution[row].median:.3g}",
            "interval": " to ".join(f"{end:.3g}" for end in distribution[row].interval(level)),
            "domain": evaluation.domains[row],
        }
        for row in rows[np.argsort(-sizes)[:_WORST_SHOWN]].tolist()
    ]


def _figure(draw: Callable[[Any], object]) -> str:
    """A plot as the address of an image."""
    figure, svg = Figure(figsize=(4.8, 4.8), layout="constrained"), io.BytesIO()
    draw(figure.add_subplot())
    figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64(svg.getvalue())}"
