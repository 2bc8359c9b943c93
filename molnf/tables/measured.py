"""A column of measured values: numbers, bounds and units, and what had to be left out."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Real

import numpy as np

from molnf.errors import InputError
from molnf.tables.table import Record, Table, quoted
from molnf.tables.values import QUALIFIERS, Value, is_placeholder, parse_value

_DECIMAL_MARKS = {".": ".", "point": ".", ",": ",", "comma": ","}
_QUALIFIER_WORDS = {"relation", "qualifier", "qual", "operator", "op", "modifier", "mod", "prefix", "sign", "censor"}
_UNIT_WORDS = {"unit", "units", "uom", "einheit"}
_VALUE_WORDS = {"value", "values", "result"}


@dataclass
class Values:
    """One entry for each cell."""

    values: np.ndarray  # NaN where the cell gave no number
    bounds: np.ndarray  # -1 where the truth is below the value, +1 where above, 0 where it is the value
    left_out: dict[str, list[int]]  # reason → lines
    unit: str | None  # as typed
    without_unit: int  # how many of the numbers came with no unit


@dataclass
class Measurements(Values):
    """One entry for each record that gave a number."""

    structures: list[str] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    qualifier_column: str | None = None


def parse_values(cells: Sequence[object], *, decimal: str | None = None) -> Values:
    """Read numbers, None or NaN, and text such as "<1". The lines in `left_out` are positions, from 0."""
    return _column(list(map(_read, cells)), cells, range(len(cells)), decimal, "position")


def read_measurements(
    table: Table, target: str, *, decimal: str | None = None, qualifier_column: str | None = None
) -> Measurements:
    """Read the table's records. `qualifier_column` names the column of `<` and `>`, or is "none"."""
    column = table.column(target)
    records = list(table.records)
    qualifiers = _qualifier_column(table, records, column, qualifier_column)
    unit_columns = [i for i, name in enumerate(table.columns) if _UNIT_WORDS & _words(name) and i != column]
    units = _companion(table, records, column, unit_columns, _UNIT_WORDS)

    def read(record: Record) -> Value | str:
        if record.ragged:
            return "more cells than the header has (is a separator not quoted?)"
        stored = record.typed[column] if record.typed else None
        value = _read(stored if isinstance(stored, float) else record.cells[column])
        if isinstance(value, Value) and units is not None and not is_placeholder(record.cells[units]):
            value = value._replace(unit=value.unit or record.cells[units].strip())
        if isinstance(value, Value) and qualifiers is not None and not is_placeholder(record.cells[qualifiers]):
            bound = _qualifier(record.cells[qualifiers])
            if bound is None or bound * value.bound < 0:
                return "a qualifier that is not understood"
            value = value._replace(bound=bound or value.bound)
        return value

    cells, lines = [record.cells[column] for record in records], [record.line for record in records]
    found = _column(list(map(read, records)), cells, lines, decimal, f"{table.name}, line")
    used = ~np.isnan(found.values)
    if not used.any():
        reason, where = max(found.left_out.items(), key=lambda item: len(item[1]))
        raise InputError(
            f"{table.name} has no usable numbers in column {table.columns[column]!r}. Line {where[0]} holds "
            f"{cells[lines.index(where[0])][:40]!r}: {reason}. Check the file and --target."
        )
    kept = [record for record, keep in zip(records, used, strict=True) if keep]
    return Measurements(
        **vars(replace(found, values=found.values[used], bounds=found.bounds[used])),
        structures=[record.structure for record in kept],
        records=kept,
        qualifier_column=None if qualifiers is None else table.columns[qualifiers],
    )


def _read(cell: object) -> Value | str:
    """The value, or the reason why there is none."""
    if isinstance(cell, Real) and math.isfinite(cell):
        return Value(dict.fromkeys(".,", float(cell)))
    text = "" if cell is None else str(cell)
    return parse_value(text) or ("no value" if is_placeholder(text) else "not a number")


def _column(
    parsed: list[Value | str], cells: Sequence[object], lines: Sequence[int], decimal: str | None, place: str
) -> Values:
    if decimal is not None and decimal not in _DECIMAL_MARKS:
        raise InputError(f"--decimal takes point or comma, not {decimal!r}.")
    numbers = {i: value for i, value in enumerate(parsed) if isinstance(value, Value)}
    mark = _DECIMAL_MARKS[decimal] if decimal else _decimal_mark(numbers, cells, lines, place)
    values, bounds = np.full(len(parsed), np.nan), np.zeros(len(parsed), int)
    left_out: dict[str, list[int]] = {}
    units: dict[str, tuple[str, int]] = {}
    without_unit = 0
    for i, value in enumerate(parsed):
        if isinstance(value, Value) and decimal and mark not in value.readings:
            value = "not a number with that --decimal"
        if isinstance(value, str):
            left_out.setdefault(value, []).append(lines[i])
            continue
        values[i], bounds[i] = value.readings.get(mark, next(iter(value.readings.values()))), value.bound
        if value.unit:
            units.setdefault(re.sub("[μ]", "u", value.unit.casefold()).replace(" ", ""), (value.unit, lines[i]))
        else:
            without_unit += 1
    if len(units) > 1:
        (first, _), (second, line), *_ = units.values()
        raise InputError(
            f"{place} {line}: the unit is {second!r}, but {first!r} above. Convert the values to one unit."
        )
    return Values(values, bounds, left_out, next((unit for unit, _ in units.values()), None), without_unit)


def _decimal_mark(numbers: dict[int, Value], cells: Sequence[object], lines: Sequence[int], place: str) -> str:
    """The mark by which to read values such as 1,234, going by those that can be read only one way."""
    certain = {i: next(iter(value.readings)) for i, value in numbers.items() if len(value.readings) == 1}
    marks = set(certain.values())
    mark = "," if marks == {","} else "."
    grouped = any("." in str(cells[i]) and "," in str(cells[i]) for i in certain)  # 1.234,5 settles it
    for i, value in numbers.items():
        if len(set(value.readings.values())) == 2:
            if mark in str(cells[i]):
                sure = len(marks) < 2 or not grouped
            else:  # it would be thousands; or it was pasted from elsewhere, and is a thousand times smaller
                sure = len(marks) == 1 and (grouped or (mark == "." and value.readings[mark] > 0))
            if not sure:
                raise InputError(
                    f"{place} {lines[i]}: {str(cells[i])!r} may be {value.readings['.']:g} or {value.readings[',']:g}. "
                    "Say which with --decimal point or --decimal comma."
                )
    return mark


def _qualifier(cell: str) -> int | None:
    return QUALIFIERS.get(cell.strip("'\" ").casefold())  # ChEMBL writes '<' with the quotes


def _qualifier_column(table: Table, records: list[Record], target: int, option: str | None) -> int | None:
    if option is not None:
        return None if option.lower() == "none" else table.column(option)
    candidates = []
    for i in range(len(table.columns)):
        cells = [cell for cell in {record.cells[i] for record in records} if not is_placeholder(cell)]
        bounds = list(map(_qualifier, cells))
        if any(bounds) and 2 * bounds.count(None) <= len(bounds) and i != target:
            candidates.append(i)
    column = _companion(table, records, target, candidates, _QUALIFIER_WORDS)
    unclaimed = [table.columns[i] for i in candidates if not _owners(table, i, _QUALIFIER_WORDS)]
    if column is None and unclaimed:
        raise InputError(
            f"{table.name} has < or > in {quoted(unclaimed)}, which may or may not apply to "
            f"{table.columns[target]!r}. Name the column with --qualifier-column, or give --qualifier-column none."
        )
    return column


def _companion(table: Table, records: list[Record], target: int, candidates: list[int], role: set[str]) -> int | None:
    """Which of the candidates describes the target: by its name, by standing beside it, or for want of a rival."""
    if named := [i for i in candidates if target in _owners(table, i, role)]:
        return named[0]
    free = [i for i in candidates if not _owners(table, i, role)]
    # Qualifiers stand before their number and units after it.
    usual = target + 1 if role is _UNIT_WORDS else target - 1
    if usual in free:
        return usual
    rivals = [
        i for i in range(len(table.columns)) if i != target and any(parse_value(r.cells[i]) for r in records[:20])
    ]
    free = [i for i in free if not rivals or (abs(i - target) == 1 and 2 * i - target not in rivals)]
    return free[0] if len(free) == 1 else None


def _owners(table: Table, column: int, role: set[str]) -> list[int]:
    """The columns that this one is named after: `Standard Relation` goes with `Standard Value`."""
    stem = _words(table.columns[column]) - role
    names = {i: _words(name) for i, name in enumerate(table.columns) if i != column}
    exact = [i for i, words in names.items() if words and words - _VALUE_WORDS == stem]
    return exact or [i for i, words in names.items() if stem and stem <= words and not words & role]


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", name).casefold()))
