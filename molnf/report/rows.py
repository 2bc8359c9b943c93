"""What a prediction report keeps of each row. Every part has a limit, so that memory is bounded for any file."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Any

from molnf.chem.depict import structure_svg
from molnf.chem.parse import is_molfile, parse
from molnf.scoring.chunk import Scores, statuses
from molnf.scoring.pictures import Picture
from molnf.scoring.request import TEXT_COLUMNS, Request
from molnf.tables.table import Record, Table, unique_names

MOST_SCORED = 5_000
MOST_UNSCORED = 1_000
MOST_COLUMNS = 30
LONGEST_CELL = 300


class Rows:
    def __init__(self, request: Request, table: Table) -> None:
        self._request = request
        own = [index for index in range(len(table.columns)) if index != table.structure_column]
        self._own, self.columns_left_out = own[:MOST_COLUMNS], max(0, len(own) - MOST_COLUMNS)
        names = unique_names(table.columns)
        self.columns = [_clip(names[index]) for index in self._own]
        self.counts: Counter[str] = Counter()  # of every row, kept or not, by status
        self.scored: list[dict[str, Any]] = []
        self.unscored: list[dict[str, Any]] = []
        self.quantiles = bytearray()  # of each scored row in turn
        self.drawings: list[str] = []
        self.neighbours: list[dict[str, Any]] = []  # each measured compound once, however many rows it is near
        self._neighbour_index: dict[tuple[str, str, str], int] = {}

    @property
    def room(self) -> int:
        """How many more scored rows will be kept."""
        return MOST_SCORED - len(self.scored)

    def add(self, records: Sequence[Record], scores: Scores, pictures: Sequence[Picture | None]) -> None:
        """`pictures` may be empty once there is no room."""
        status, first_number = statuses(self._request, scores), self.counts.total() + 1
        self.counts.update(status)
        names = [column.name for column in self._request.columns]
        quantile_count, text_start = len(self._request.probabilities), names.index(TEXT_COLUMNS[0])
        text = {name: scores[names.index(name)] for name in TEXT_COLUMNS}

        def describe(row: int) -> dict[str, Any]:
            given = records[row].structure
            return {
                "number": first_number + row,
                "cells": [_clip(records[row].cells[index]) for index in self._own],
                "given": _clip(text["molnf_smiles"][row] if is_molfile(given) else given),
                "note": text["molnf_note"][row],
            }

        refused = (row for row, each in enumerate(status) if each != "ok")
        for row in islice(refused, MOST_UNSCORED - len(self.unscored)):
            self.unscored.append(describe(row) | {"status": status[row]})

        for row, picture in [(row, picture) for row, picture in enumerate(pictures) if picture][: self.room]:
            self.quantiles += picture.quantiles
            numbers = [float(f"{column[row]:.7g}") for column in scores[:text_start]]
            (median, *ends), above = numbers[:quantile_count], numbers[quantile_count:]
            near = [column[row] for column in scores[text_start + len(TEXT_COLUMNS) :]]
            self.scored.append(
                describe(row)
                | {
                    "drawing": self._keep(picture.svg),
                    "mass": round(picture.molar_mass, 3),
                    "median": median,
                    "intervals": list(zip(ends[::2], ends[1::2], strict=True)),
                    "above": above,
                    "domain": text["molnf_domain"][row],
                    "near": [self._neighbour(*near[start : start + 4]) for start in range(0, len(near), 4)],
                }
            )

    def _neighbour(self, name: str, structure: str, similarity: float, value: str) -> tuple[int, float]:
        index = self._neighbour_index.setdefault((name, structure, value), len(self.neighbours))
        if index == len(self.neighbours):
            drawing = self._keep(structure_svg(parse(structure)))
            self.neighbours.append({"name": _clip(name), "value": _clip(value), "drawing": drawing})
        return index, round(float(similarity), 3)

    def _keep(self, drawing: str) -> int:
        self.drawings.append(drawing)
        return len(self.drawings) - 1


def _clip(text: str) -> str:
    return text[:LONGEST_CELL] + "…" * (len(text) > LONGEST_CELL)
