"""What a model says about itself. No torch, so that commands can check a call before loading the network."""

from dataclasses import dataclass, field

from molnf.chem.prepare import Policy
from molnf.errors import InputError

DOMAINS = ("inside", "edge", "outside")


def percent(level: float) -> str:
    """A level as it appears in names: 90 for 0.9."""
    return f"{100 * level:.10g}"


@dataclass(frozen=True)
class Endpoint:
    """One kind of measurement that a model predicts."""

    meaning: str
    compounds: int  # that it was trained on
    calibration_rows: int
    scores: dict[str, dict[str, float]]  # by the set of rows that they were measured on


@dataclass(frozen=True)
class Card:
    target: str
    unit: str | None  # "logS", or None for a plain number
    structures: Policy
    elements: list[int]
    recipe: str
    endpoints: dict[str, Endpoint]  # the first is the default
    data: list[str] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)

    @property
    def default_endpoint(self) -> str:
        return next(iter(self.endpoints))

    @property
    def allowed_elements(self) -> list[int] | None:
        return self.elements if self.structures == "parent" else None

    def endpoint(self, name: str | None) -> str:
        """The endpoint of that name, or the default."""
        if name is not None and name not in self.endpoints:
            raise InputError(f"This model has no endpoint {name!r}. It has: {', '.join(self.endpoints)}.")
        return name or self.default_endpoint

    def check_level(self, level: float, endpoint: str) -> None:
        if not 0 < level < 1:
            raise InputError(f"A level lies between 0 and 1, such as 0.9 for 90%, but this one is {level:g}.")
        rows = self.endpoints[endpoint].calibration_rows
        if level > rows / (rows + 1):
            raise InputError(
                f"This model was calibrated on {rows} values, too few for a level of {level:g}. "
                f"Ask for at most {int(1e4 * rows / (rows + 1)) / 1e4:g}, or calibrate on more."
            )
