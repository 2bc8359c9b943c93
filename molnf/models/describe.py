"""The model card as text."""

import textwrap

from rdkit import Chem

from molnf.models.card import Card
from molnf.models.storage import ModelFile

_SCORES = {"rows": "rows", "mae": "MAE", "rmse": "RMSE", "coverage_90": "90% cover", "interval_score_90": "90% score"}
_POLICIES = {
    "parent": "the neutral parent, with salts and solvents removed",
    "as-drawn": "as drawn, whatever RDKit parses",
}


def describe(file: ModelFile, only: str | None = None) -> str:
    card = file.card
    symbols = [Chem.GetPeriodicTable().GetElementSymbol(element) for element in card.elements]
    lines = [
        _wrap("Target:      ", card.target),
        _wrap("Unit:        ", "logS, the decimal logarithm of mol/L" if card.unit else "that of the training values"),
        _wrap("Structures:  ", _POLICIES[card.structures]),
        _wrap("Elements:    ", " ".join(symbols)),
        _wrap("Format:      ", f"version {file.version}, {card.recipe} recipe, checksum {file.checksum[:12]}"),
    ]
    for name, endpoint in card.endpoints.items():
        if only not in (None, name):
            continue
        counts = f"{endpoint.compounds:,} compounds; intervals from {endpoint.calibration_rows:,} values."
        lines += ["", _wrap(f"Endpoint {name}: ", f"{endpoint.meaning}. {counts}", indent=2), *score_table(card, name)]
    for title, items in (("Data", card.data), ("Limits", card.limits)):
        if items:
            lines += ["", title, *(_wrap("  - ", item) for item in items)]
    return "\n".join(lines)


def score_table(card: Card, endpoint: str) -> list[str]:
    scores = card.endpoints[endpoint].scores
    width = max(map(len, scores), default=0) + 2
    lines = [" " * width + "".join(f"{title:>11}" for title in _SCORES.values())]
    for name, row in scores.items():
        cells = (f"{row[key]:>11,}" if key == "rows" else f"{row[key]:>#11.3g}" for key in _SCORES)
        lines.append(f"  {name}".ljust(width) + "".join(cells))
    return lines


def _wrap(label: str, text: str, indent: int | None = None) -> str:
    return textwrap.fill(text, 100, initial_indent=label, subsequent_indent=" " * (indent or len(label))) or label
