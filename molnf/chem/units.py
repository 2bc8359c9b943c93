"""Units of solubility. Models work in logS, the decimal logarithm of mol/L."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from molnf.errors import InputError

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Unit:
    name: str
    exponent: int  # the unit is 10**exponent of mol/L, or of g/L
    by_mass: bool
    is_log: bool

    @property
    def suffix(self) -> str:
        """The unit as part of a column's name."""
        return "logS_M" if self.name == "logS" else re.sub("[-/]", "_", self.name)

    def to_log_molar(self, values: ArrayLike, molar_masses: Floats) -> Floats:
        """NaN or -inf for a concentration that is not positive."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(values if self.is_log else np.log10(values)) + self._offset(molar_masses)

    def from_log_molar(self, values: Floats, molar_masses: Floats) -> Floats:
        logs = values - self._offset(molar_masses)
        return logs if self.is_log else 10**logs

    def _offset(self, molar_masses: Floats) -> Floats:
        return self.exponent - self.by_mass * np.log10(molar_masses)


_LINEAR = {
    "M": (0, False),
    "mM": (-3, False),
    "uM": (-6, False),
    "nM": (-9, False),
    "mg/mL": (0, True),
    "ug/mL": (-3, True),
}
LOG_S = Unit("logS", 0, by_mass=False, is_log=True)
UNITS = {"logS": LOG_S} | {
    prefix + name: Unit(prefix + name, *scale, is_log=bool(prefix))
    for prefix in ("", "log-")
    for name, scale in _LINEAR.items()
}
_SYNONYMS = {"mol/l": "m", "mmol/l": "mm", "umol/l": "um", "nmol/l": "nm", "g/l": "mg/ml", "mg/l": "ug/ml"}
_BY_LOWER_CASE = {name.lower(): unit for name, unit in UNITS.items()}


def unit_named(name: str) -> Unit:
    prefix, dash, base = re.sub("[µμ]", "u", name).replace(" ", "").lower().rpartition("-")
    unit = _BY_LOWER_CASE.get(prefix + dash + _SYNONYMS.get(base, base))
    if unit is None:
        raise InputError(f"{name!r} is not a known unit. Use logS, {', '.join(_LINEAR)}, or log- before one of those.")
    return unit


def quantity(text: str) -> tuple[float, Unit | None]:
    """Read `100uM` or `-4.5` as a number and its unit, if it has one."""
    match = re.fullmatch(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\W\d].*)?", text.replace("−", "-"))
    if match is None:
        raise InputError(f"{text!r} is not a threshold. Write a number, with or without a unit: 100uM, 0.5mg/mL, -4.")
    return float(match[1]), unit_named(match[2]) if match[2] else None
