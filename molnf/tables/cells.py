"""Between the typed values of xlsx, Parquet and JSON, and the text that records hold."""

import json
import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from molnf.tables.table import Column, Record


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(value).removesuffix(".0")  # a sheet stores the ID 1001 as 1001.0
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=as_text)
    return str(value)


def as_number(cell: str) -> float | None:
    return float(cell) if cell else None


def typed_row(record: Record, cells: Sequence[str], added: Sequence[Column]) -> list[str | float | None]:
    """An output row in which numbers are numbers, and text that only looks like one stays text."""
    row: list[Any] = [value if _is_exact(value) else text for text, value in zip_longest(record.cells, record.typed)]
    for cell, column in zip(cells, added, strict=True):
        number = as_number(cell) if column.numeric else math.nan
        row.append(number if number is None or math.isfinite(number) else cell)
    return row


def _is_exact(value: object) -> bool:
    """Whether the value is a number that spreadsheets and JSON readers keep whole: they have 15 digits."""
    return isinstance(value, int | float) and abs(value) < 1e15
