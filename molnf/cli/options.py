"""Options that several commands share, and the reading that they control."""

import sys
from collections.abc import Callable
from functools import update_wrapper
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from molnf.chem.prepare import Policy
    from molnf.models.card import Card
    from molnf.models.dataset import Dataset

MeasuredFile = Annotated[str, Argument(metavar="FILE", help="Structures with measured values; - is standard input.")]
Target = Annotated[str, Option(metavar="COL", help="The column of measured values. <1 and >200 are bounds.")]
ModelOut = Annotated[Path, Option("--output", "-o", metavar="MODEL", help="Where to save the model.")]
ModelPath = Annotated[Path | None, Option(metavar="PATH", help="A saved model. Default: the shipped one.")]
Endpoint = Annotated[str | None, Option(metavar="E", help="Of the shipped model: water (default), intrinsic, buffer.")]
Levels = Annotated[list[float] | None, Option(metavar="0.9", help="The level of a central interval; may be repeated.")]
Report = Annotated[Path | None, Option(metavar="OUT.html", help="Also write a page that opens offline.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Seed = Annotated[int, Option(min=0, max=2**32, metavar="N", help="Seeds every random choice.")]
Workers = Annotated[int | None, Option(min=1, metavar="N", help="Cores to use in all. Default: all available.")]
Device = Annotated[str, Option(metavar="cpu|cuda", help="Where the network runs.")]

UNITS = "logS, M, mM, uM, mg/mL, ug/mL, or log- before one of the last five"
TargetUnit = Annotated[str | None, Option(metavar="U", help=f"The unit of a solubility --target: {UNITS}.")]


def reading(
    smiles_column: Annotated[str | None, Option(metavar="COL", help="The structures, if they cannot be told.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="Of text that is not UTF-8, such as cp1252.")] = None,
    separator: Annotated[str | None, Option(metavar="SEP", help="Between cells, if it cannot be told.")] = None,
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="Of a workbook. Default: the first with structures.")
    ] = None,
) -> None:
    """The options of a command that reads a table."""


def measuring(
    decimal: Annotated[str | None, Option(metavar="point|comma", help="The decimal mark, if unclear.")] = None,
    qualifier_column: Annotated[str | None, Option(metavar="COL|none", help="Holds < and >, if unclear.")] = None,
) -> None:
    """The options of a command that reads measured values."""


def also(*groups: Callable[..., None]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these groups of options too. It finds their values in its context."""
    added = {name: option for group in groups for name, option in signature(group).parameters.items()}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        def wrapper(**values: Any) -> None:
            command(**{name: value for name, value in values.items() if name not in added})

        options = [*signature(command).parameters.values(), *added.values()]
        update_wrapper(wrapper, command).__dict__["__signature__"] = Signature(options)
        return wrapper

    return decorate


def say(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr)


def table_options(options: dict[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in signature(reading).parameters}


def read_dataset(options: dict[str, Any], *, card: "Card | None" = None, policy: "Policy" = "parent") -> "Dataset":
    """Read the measured values that a command's options name, and say what was used."""
    from molnf.models.dataset import build_dataset
    from molnf.tables.measured import read_measurements
    from molnf.tables.read import open_table

    with open_table(options["file"], **table_options(options)) as table:
        measured = read_measurements(
            table, options["target"], decimal=options["decimal"], qualifier_column=options["qualifier_column"]
        )
    lines = [record.line for record in measured.records]
    data = build_dataset(measured.structures, measured, lines=lines, unit=options["unit"], policy=policy, card=card)
    qualifiers = [f"Bounds are marked in column {measured.qualifier_column!r}."] if measured.qualifier_column else []
    say(*table.remarks, *qualifiers, *data.summary())
    return data


def check_output(output: Path | None, *inputs: str | Path | None) -> None:
    """Fail before any work if the output cannot be written, or would replace an input or the shipped model."""
    from molnf.files import check_writable, refuse_overwrite
    from molnf.models.storage import SHIPPED

    if output is not None:
        refuse_overwrite(output, *inputs, SHIPPED)
        check_writable(output)
