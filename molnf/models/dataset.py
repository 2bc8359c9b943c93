"""Structures with measured values, checked and converted for training, calibration or evaluation."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from rdkit import Chem

from molnf.chem.graph import Graphs, Ints
from molnf.chem.prepare import Policy, inchi_key, prepare, skeleton_of
from molnf.chem.units import LOG_S, Floats, Unit, unit_named
from molnf.errors import InputError
from molnf.models.card import Card
from molnf.tables.measured import Values

# No solubility in mol/L lies outside this, and no collection's median lies above 1 mol/L by chance.
_PLAUSIBLE = (-16.0, 3.5)
_HIGHEST_MEDIAN = 0.0


@dataclass(frozen=True)
class Dataset:
    """The usable rows. Replicates stay as rows of their own, sharing the weight of one."""

    rows: Ints  # their positions among the structures given
    mols: list[Chem.Mol]
    graphs: Graphs
    values: Floats  # in logS, where there is a unit
    bounds: Ints
    compounds: Ints  # the same for replicates; a salt is no replicate of its parent
    key_hashes: Ints  # the same for a parent, its salts and its stereoisomers
    salts: int
    unit: Unit | None  # of the values as given
    left_out: dict[str, list[int]]  # reason → lines

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def weights(self) -> Floats:
        return 1 / np.bincount(self.compounds)[self.compounds]

    def summary(self) -> list[str]:
        """What was used, and what was left out and why."""
        compounds = len(set(self.compounds))
        remarks = [
            (len(self) - compounds, "replicates, each kept with its compound"),
            (np.count_nonzero(self.bounds), "bounds (< or >), used as bounds"),
            (self.salts, "salts or ions, read as their parent but not as its replicates"),
        ]
        unit = f", read as {self.unit.name}" if self.unit else ""
        lines = [f"Used {len(self):,} values of {compounds:,} compounds{unit}."]
        lines += [f"  {count:,} are {what}" for count, what in remarks if count]
        for reason, where in sorted(self.left_out.items(), key=lambda item: -len(item[1])):
            shown = ", ".join(map(str, where[:5])) + (", …" if len(where) > 5 else "")
            lines.append(f"Left out {len(where):,}: {reason} (line {shown})")
        return lines

    def require(self, compounds: int, purpose: str) -> None:
        exact = len(set(self.compounds[self.bounds == 0]))
        if exact < compounds:
            raise InputError(
                f"{purpose} needs exact values for at least {compounds} compounds, and there are {exact}. "
                + " ".join(line.strip() for line in self.summary() if line.startswith("Left out"))
            )
        if compounds > 1 and np.ptp(self.values) == 0:
            raise InputError(f"Every value is {self.values[0]:g}, so there is nothing to learn. Check --target.")


def build_dataset(
    structures: Sequence[str],
    measured: Values,
    *,
    lines: Sequence[int] | None = None,
    unit: str | None = None,
    policy: Policy = "parent",
    card: Card | None = None,
) -> Dataset:
    """For a new model, give its `policy`; it is a solubility model if there is a `unit`. Otherwise give the `card`."""
    if len(structures) != len(measured.values):
        raise InputError(f"There are {len(structures)} structures but {len(measured.values)} values.")
    given_in, assumed = _unit(unit, measured, card)
    where = np.arange(len(structures)) if lines is None else np.array(lines)
    prepared = prepare(
        structures, card.structures if card else policy, card.allowed_elements if card else None, keep=True
    )
    left_out = {reason: list(at) for reason, at in measured.left_out.items()}
    for row, status in enumerate(prepared.status):
        if status != "ok" and not np.isnan(measured.values[row]):
            left_out.setdefault(prepared.notes[row], []).append(int(where[row]))

    typed = values = measured.values[prepared.rows]
    if given_in is not None:
        values = given_in.to_log_molar(typed, prepared.graphs.molar_masses())
        _check_plausible(typed, values, where[prepared.rows], given_in, assumed)
        if (not_positive := ~np.isfinite(values) & np.isfinite(typed)).any():
            left_out["a concentration of 0 or less (write a limit, such as <0.1)"] = where[prepared.rows][
                not_positive
            ].tolist()
    kept = np.flatnonzero(np.isfinite(values))
    rows = prepared.rows[kept]
    parents = [prepared.parents[row] for row in rows]
    keys = [inchi_key(parent.mol) for parent in parents]
    forms = [key + str(parent.notes) * parent.is_salt for key, parent in zip(keys, parents, strict=True)]
    return Dataset(
        rows,
        [parent.mol for parent in parents],
        prepared.graphs[kept],
        values[kept],
        measured.bounds[rows].astype(np.int64),
        np.unique(forms, return_inverse=True)[1],
        hash_keys(keys),
        sum(parent.is_salt for parent in parents),
        given_in,
        left_out,
    )


def hash_keys(inchi_keys: Iterable[str]) -> Ints:
    """One-way hashes of the keys' first blocks: all that a model keeps of which compounds it was trained on."""
    digests = (hashlib.blake2b(skeleton_of(key).encode(), digest_size=8).digest() for key in inchi_keys)
    return np.frombuffer(b"".join(digests), "<i8").copy()


def _unit(option: str | None, measured: Values, card: Card | None) -> tuple[Unit | None, bool]:
    """The unit of the values, and whether it is only assumed."""
    if card and not card.unit and option is not None:
        raise InputError("This model predicts a plain number, not a solubility. Leave out --unit.")
    if option is None and not (card and card.unit):
        return None, False
    unit = None if option is None else unit_named(option)
    if measured.unit is None:
        return unit or LOG_S, unit is None
    in_cells = unit_named(measured.unit)
    if unit is None and measured.without_unit:
        raise InputError(f"Some values are in {measured.unit}, and others have no unit. Give theirs with --unit.")
    if unit not in (None, in_cells):
        raise InputError(f"The file gives the unit as {measured.unit!r}, but --unit is {option}. Correct one of them.")
    return in_cells, False


def _check_plausible(typed: Floats, logs: Floats, lines: Ints, unit: Unit, assumed: bool) -> None:
    remedy = "Give the unit with --unit (logS, M, mM, uM, mg/mL, ug/mL, or log- before one), or correct the file."
    absurd = np.isfinite(logs) & ((logs < _PLAUSIBLE[0]) | (logs > _PLAUSIBLE[1]))
    if not unit.is_log and np.mean(typed < 0) > 0.1:
        absurd |= typed < 0
    if absurd.any():
        first = absurd.argmax()
        raise InputError(
            f"Line {lines[first]}: {typed[first]:g} is not a plausible solubility in {unit.name}. {remedy}"
        )
    if assumed and np.isfinite(logs).any() and (median := np.nanmedian(logs)) > _HIGHEST_MEDIAN:
        raise InputError(f"The median value, {median:g}, is not plausible as logS (log10 mol/L). {remedy}")
