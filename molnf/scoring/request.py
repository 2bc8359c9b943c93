"""What to compute for each molecule, and what the columns are called. No torch."""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from molnf.chem.units import LOG_S, Floats, Unit, quantity, unit_named
from molnf.errors import InputError
from molnf.models.card import Card, percent
from molnf.scoring.reference import Reference
from molnf.tables.table import Column

TEXT_COLUMNS = ("molnf_domain", "molnf_status", "molnf_note", "molnf_smiles")


class Threshold(NamedTuple):
    text: str
    value: float
    unit: Unit | None

    def on_model_scale(self, molar_masses: Floats) -> Floats | float:
        return self.value if self.unit is None else self.unit.to_log_molar(self.value, molar_masses)


@dataclass(frozen=True)
class Request:
    endpoint: str
    suffix: str
    levels: tuple[float, ...]
    unit: Unit | None  # of the output; None for a model of a plain number
    thresholds: tuple[Threshold, ...] = ()
    reference: Reference | None = None
    device: str = "cpu"
    # Each of these adds an entry after the columns. They are too slow to leave to the one process that writes.
    pictures: bool = False
    molblocks: bool = False

    @classmethod
    def of(
        cls,
        card: Card,
        *,
        level: float | Iterable[float] = 0.9,
        unit: str | None = None,
        above: str | float | Iterable[str | float] = (),
        endpoint: str | None = None,
        reference: Reference | None = None,
        device: str = "cpu",
    ) -> "Request":
        """Check a user's options against the model."""
        endpoint = card.endpoint(endpoint)
        levels = tuple(dict.fromkeys(map(float, level if isinstance(level, Iterable) else [level])))
        for each in levels:
            card.check_level(each, endpoint)
        if card.unit is None and unit is not None:
            raise InputError(f"This model predicts {card.target} as a plain number. Leave out --unit.")
        output_unit = None if card.unit is None else unit_named(unit) if unit else LOG_S
        suffix = output_unit.suffix if output_unit else card.target
        if endpoint != card.default_endpoint:
            suffix = f"{endpoint}_{suffix}"
        texts = map(str, [above] if isinstance(above, str) or not isinstance(above, Iterable) else above)
        thresholds = tuple(threshold(text, output_unit) for text in dict.fromkeys(texts))
        return cls(endpoint, suffix, levels, output_unit, thresholds, reference, device)

    @property
    def columns(self) -> list[Column]:
        numbers = [f"pred_{self.suffix}"]
        numbers += [f"{end}{percent(level)}_{self.suffix}" for level in self.levels for end in ("lo", "hi")]
        numbers += [f"p_above_{threshold.text}" for threshold in self.thresholds]
        return [
            *(Column(name, numeric=True) for name in numbers),
            *(Column(name, numeric=False) for name in TEXT_COLUMNS),
            *(self.reference.columns if self.reference else []),
        ]

    @property
    def probabilities(self) -> Floats:
        """The quantiles behind the first columns, as a column vector."""
        return np.array([0.5, *((1 + side * level) / 2 for level in self.levels for side in (-1, 1))])[:, None]

    def fingerprint(self) -> str:
        """The same for two requests only if they give the same cells."""
        reference = self.reference and replace(self.reference, fingerprints=[])
        return hashlib.sha256(repr(replace(self, reference=reference, device="")).encode()).hexdigest()

    def in_output_unit(self, values: Floats, molar_masses: Floats) -> Floats:
        return values if self.unit is None else self.unit.from_log_molar(values, molar_masses)


def threshold(text: str, output_unit: Unit | None) -> Threshold:
    """A bare number is in the unit of the output."""
    value, unit = quantity(text)
    if unit is not None and output_unit is None:
        raise InputError(f"This model predicts a plain number, so the threshold {text!r} can have no unit.")
    unit = unit or output_unit
    if not math.isfinite(value) or (unit is not None and not unit.is_log and value <= 0):
        raise InputError(f"The threshold {text!r} is out of range: a concentration is finite and above 0.")
    if unit is LOG_S and value > 3:
        raise InputError(f"The threshold {text!r} is not plausible as logS. Add its unit, as in {value:g}uM.")
    return Threshold(text, value, unit)
