"""What a report shows of a molecule beyond its columns. Workers make it, since it costs more than the scoring."""

from statistics import NormalDist
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from molnf.chem.depict import structure_svg

if TYPE_CHECKING:
    from molnf.models.model import Prediction

# A page rebuilds each CDF from its quantiles at these normal scores, which lie closest where the mass is.
PROBITS = 1.5 * np.sinh(np.linspace(-1.7, 1.7, 49))


class Picture(NamedTuple):
    svg: str
    quantiles: bytes  # float32, on the model's scale, at PROBITS
    molar_mass: float


def pictures(prediction: "Prediction") -> list[Picture | None]:
    quantiles = prediction.distribution.icdf([[NormalDist().cdf(probit)] for probit in PROBITS]).numpy().T.astype("<f4")
    prepared, masses = prediction.prepared, prediction.molar_masses.tolist()
    return [
        Picture(structure_svg(prepared.parents[row].mol), quantiles[row].tobytes(), masses[row])
        if status == "ok"
        else None
        for row, status in enumerate(prepared.status)
    ]
