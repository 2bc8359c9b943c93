"""One measured value as people type it: `<1`, `12,5`, `~5 µM`, `1.2×10⁻³`, `5 ± 1`."""

import math
import re
import unicodedata
from typing import NamedTuple

QUALIFIERS = {"<": -1, "<=": -1, "=<": -1, "<<": -1, "≤": -1, "≦": -1, "⩽": -1, "=": 0, "==": 0, "~": 0, "≈": 0}
QUALIFIERS |= {">": 1, ">=": 1, "=>": 1, ">>": 1, "≥": 1, "≧": 1, "⩾": 1}
QUALIFIERS |= {"lt": -1, "le": -1, "gt": 1, "ge": 1, "eq": 0, "less than": -1, "greater than": 1, "more than": 1}
QUALIFIERS |= {"ca": 0, "ca.": 0, "approx": 0, "approx.": 0, "about": 0}

_PLACEHOLDER = re.compile(r"[-–—?./]*|n[./]?[adt]\.?|nan|<na>|none|null|missing|tbd|not \w+|#[\w/]+[!?]?", re.I)
_SUPERSCRIPTS = re.compile("[⁻⁺]?[⁰¹²³⁴-⁹]+")
_PLAIN_SIGNS = str.maketrans("−–—‐‑’∼", "-----'~", "\u200b\ufeff\0")
_QUALIFIER = "|".join(map(re.escape, QUALIFIERS))
_UNIT = (
    r"[fpnuμm]?M|pp[mb]|%|°[CF]|h|min"
    r"|[a-zμ]{1,5} ?/ ?(?:100 ?)?[a-z]{1,3}(?:/[a-z]{1,3})?"  # mg/mL, g/100 mL, mL/min/kg
    r"|[a-zμ]{1,5}[ .·][a-z]{1,2}\^?-1"  # ug.mL-1
)
_VALUE = re.compile(
    rf"(?P<qualifier>{_QUALIFIER})? ?(?P<sign>[-+]?) ?(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)"
    r"(?:(?:e| ?[x×*·] ?10(?:\^|(?=-)))(?P<exponent>[-+]?\d{1,3}))?"
    r"(?: ?(?:±|\+/?-) ?[\d.,]+(?:e[-+]?\d+)?)?"
    rf" ?(?P<unit>{_UNIT})?",
    re.IGNORECASE,
)
# For each decimal mark, the digits that may go with it. Thousands come in threes and never start with a zero.
_DIGITS = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}([{other}' ])\d{{3}}(?:\1\d{{3}})*)(?:[{mark}]\d*)?")
    for mark, other in (".,", ",.")
}


class Value(NamedTuple):
    readings: dict[str, float]  # the number, for each decimal mark with which the text makes sense
    bound: int = 0
    unit: str = ""


def is_placeholder(cell: str) -> bool:
    """Whether the cell is blank or says that it is: `n/a`, `ND`, `-`, `#DIV/0!`."""
    return bool(_PLACEHOLDER.fullmatch(cell.strip()))


def parse_value(cell: str) -> Value | None:
    """None if the text is not one number."""
    if len(cell) > 100:
        return None
    # NFKC makes full-width digits and odd spaces plain, but would also turn 10² into 102.
    text = unicodedata.normalize("NFKC", _SUPERSCRIPTS.sub(r"^\g<0>", cell)).translate(_PLAIN_SIGNS)
    match = _VALUE.fullmatch(" ".join(text.split()).lstrip("'"))
    if match is None:
        return None
    readings = {}
    for mark, pattern in _DIGITS.items():
        if pattern.fullmatch(match["digits"]):
            digits = re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", ".")
            if math.isfinite(number := float(f"{match['sign']}{digits}e{match['exponent'] or 0}")):
                readings[mark] = number
    unit = cell.strip()[-len(match["unit"]) :] if match["unit"] else ""  # as typed, if it can be found so
    if unicodedata.normalize("NFKC", unit) != (match["unit"] or ""):
        unit = match["unit"]
    return Value(readings, QUALIFIERS[(match["qualifier"] or "=").casefold()], unit) if readings else None
