"""The report of `molnf predict`."""

import gzip
from dataclasses import asdict
from pathlib import Path

from molnf.chem.units import UNITS
from molnf.models.card import DOMAINS, Card, percent
from molnf.report.page import base64, write_page
from molnf.report.rows import Rows
from molnf.scoring.pictures import PROBITS
from molnf.scoring.request import Request


def write_prediction_report(path: str | Path, card: Card, request: Request, rows: Rows, *, source: str) -> None:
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
        "quantiles": base64(rows.quantiles),
        "drawings": base64(gzip.compress("\n".join(rows.drawings).encode(), compresslevel=5, mtime=0)),
    }
    write_page(path, "predictions.html", source, data=data, card=card, request=request, rows=rows, domains=DOMAINS)
