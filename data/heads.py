"""Heads whose intervals should survive a change of laboratory."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from data.teachers import WHOLE_SOURCES
from molnf.models.scores import card_scores
from molnf.uq.draws import Draws
from molnf.uq.head import Head

# Unwidened, the 90% intervals cover 0.85 of AqSolDB's hardest large source, and 0.95 of AstraZeneca's values.
# Water's factor takes that source to 0.9.
_WIDENING = {"water": 1.15, "intrinsic": 1.1, "buffer": 1.0}
_FEWEST_ROWS_TO_SCORE = 300


@dataclass(frozen=True)
class HeldOut:
    """Measured values, with the draws of teachers that did not see them."""

    draws: Draws
    values: NDArray
    bounds: NDArray
    clusters: NDArray
    sources: NDArray

    def __getitem__(self, rows: NDArray) -> "HeldOut":
        return HeldOut(*(part[rows] for part in vars(self).values()))

    def __add__(self, other: "HeldOut") -> "HeldOut":
        draws, *columns = zip(vars(self).values(), vars(other).values(), strict=True)
        return HeldOut(Draws.concatenate(draws), *map(np.concatenate, columns))

    def scores(self, head: Head) -> dict[str, dict[str, float]]:
        subsets = {"held-out clusters and sources": self}
        for source in WHOLE_SOURCES:
            if (own := self.sources == source).sum() >= _FEWEST_ROWS_TO_SCORE:
                subsets[f"of those, {source}"] = self[own]
        return {title: card_scores(head(rows.draws), rows.values, rows.bounds) for title, rows in subsets.items()}


def fit_head(endpoint: str, errors: dict[str, HeldOut]) -> Head:
    rows = errors[endpoint]
    if endpoint == "intrinsic":  # its one source cannot show a change of laboratory, so those in water stand in
        rows += errors["water"][np.isin(errors["water"].sources, WHOLE_SOURCES)]
    centres = rows.draws.values.mean(1).numpy()
    widened = centres + _WIDENING[endpoint] * (rows.values - centres)
    return Head.fit(rows.draws, widened, bound=rows.bounds, groups=rows.clusters)
