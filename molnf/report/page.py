"""Reports: one HTML file each, which opens offline and makes no request."""

import gzip
import io
from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from molnf.chem.depict import structure_svg
from molnf.chem.units import LOG_S, UNITS
from molnf.files import atomic_path
from molnf.models.card import percent
from molnf.models.novelty import DOMAINS
from molnf.models.scores import errors
from molnf.models.storage import ModelFile
from molnf.report.rows import PROBITS, Rows
from molnf.scoring.chunk import Scores
from molnf.scoring.evaluation import NEW, SEEN, Evaluation
from molnf.scoring.request import Request
from molnf.tables.table import Record, Table

_TEMPLATES = Environment(loader=PackageLoader("molnf.report"), autoescape=True, undefined=StrictUndefined)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
_TEMPLATES.filters["thousands"] = "{:,}".format
_WORST_SHOWN = 8


class PredictionReport:
    """Takes each chunk as it is scored, and writes the page at the end."""

    def __init__(self, file: ModelFile, request: Request, table: Table) -> None:
        self._card, self._request, self._source = file.card, request, table.name
        self._rows = Rows(file, request, table)

    def add(self, records: Sequence[Record], scores: Scores) -> None:
        self._rows.add(records, scores)

    def write(self, path: str | Path) -> None:
        request, rows = self._request, self._rows
        data = {
            "unit": request.unit and request.unit.name,
            "units": {name: asdict(unit) for name, unit in UNITS.items()},
            "levels": [percent(level) for level in request.levels],
            "thresholds": [
                {"text": text, "value": value, "unit": unit and unit.name} for text, value, unit in request.thresholds
            ],
            "columns": rows.columns,
            "rows": rows.scored,
            "neighbours": rows.neighbours,
            "probits": PROBITS.tolist(),
            "quantiles": _base64(rows.quantiles),
            "drawings": _base64(gzip.compress("\n".join(rows.drawings).encode(), compresslevel=5, mtime=0)),
        }
        facts = {"card": self._card, "request": request, "rows": rows, "domains": DOMAINS}
        _write(path, "predictions.html", self._source, data=data, **facts)


def write_evaluation_report(
    path: str | Path, evaluation: Evaluation, *, source: str, remedy: str | None = None
) -> None:
    """`source` names the measurements, and `remedy` is the command that would correct the intervals."""
    from molnf.report import plots  # a prediction report does without matplotlib

    # Compounds that the model was trained on would flatter it, so they are drawn only where there are no others.
    are_new = NEW in evaluation.groups
    rows = evaluation.groups[NEW if are_new else SEEN].rows
    pairs = evaluation.distribution[rows], evaluation.data.values[rows], evaluation.data.bounds[rows]
    level = min(evaluation.levels, key=lambda level: abs(level - 0.9))
    quantity = LOG_S.name if evaluation.data.unit else "value"
    _write(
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
    from matplotlib.figure import Figure

    figure, svg = Figure(figsize=(4.8, 4.8), layout="constrained"), io.BytesIO()
    draw(figure.add_subplot())
    figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{_base64(svg.getvalue())}"


def _write(path: str | Path, template: str, source: str, **facts: Any) -> None:
    # Only the file's name: a page gets passed around, and the folders are nobody else's business.
    page = _TEMPLATES.get_template(template).render(source=Path(source).name, **facts)
    with atomic_path(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")  # a file's name need not be valid text


def _base64(data: bytes | bytearray) -> str:
    return b64encode(data).decode()
