"""`molnf predict`."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Exit, Option

from molnf.cli import options as o
from molnf.errors import InputError

if TYPE_CHECKING:
    from molnf.models.storage import ModelFile
    from molnf.report.rows import Rows
    from molnf.scoring.request import Request
    from molnf.tables.table import Record, Table

_SHORTEST_STRETCH = 200


@o.also(o.reading)
def predict(
    context: Context,
    inputs: Annotated[list[str], Argument(metavar="FILE | --smiles S...", help="A file; - is standard input.")],
    smiles: Annotated[bool, Option("--smiles", help="The arguments are structures, not a file.")] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT", help=".csv, .tsv, .sdf, .xlsx, .parquet or .jsonl")
    ] = None,
    level: o.Levels = None,
    above: Annotated[
        list[str] | None, Option(metavar="100uM", help="Add the probability of exceeding this; may be repeated.")
    ] = None,
    unit: Annotated[str | None, Option(metavar="U", help=f"The unit of the output: {o.UNITS}.")] = None,
    endpoint: o.Endpoint = None,
    model: o.ModelPath = None,
    strict: Annotated[bool, Option("--strict", help="Exit 1 if any row has no number.")] = False,
    report: o.Report = None,
    reference: Annotated[str | None, Option(metavar="FILE", help="Measured compounds to show as neighbours.")] = None,
    reference_target: Annotated[str | None, Option(metavar="COL", help="Their values, if it cannot be told.")] = None,
    reference_smiles_column: Annotated[str | None, Option(metavar="COL", help="Their structures, likewise.")] = None,
    neighbours: Annotated[int, Option(min=1, max=20, metavar="N", help="How many of them for each row.")] = 3,
    workers: o.Workers = None,
    device: o.Device = "cpu",
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Score files or globs on Dask, into the folder -o; or local.")
    ] = None,
    part_rows: Annotated[int, Option(min=1, metavar="N", help="Rows in each Parquet part, on Dask.")] = 10_000,
) -> None:
    """Score structures, each with an interval."""
    from molnf.models.storage import ModelFile
    from molnf.scoring.reference import Reference
    from molnf.scoring.request import Request
    from molnf.tables.read import open_table

    file, reading, measured = ModelFile.read(model), o.table_options(context.params), None
    if reference is not None:
        with open_table(reference, smiles_column=reference_smiles_column, encoding=reading["encoding"]) as table:
            measured = Reference.of(table, reference_target, file.card.structures, neighbours)
    request = Request.of(
        file.card,
        level=level or 0.9,
        unit=unit,
        above=above or (),
        endpoint=endpoint,
        reference=measured,
        device=device,
    )
    if scheduler is not None:
        if smiles or report is not None or output is None:
            raise InputError("--scheduler takes files and -o FOLDER, and neither --smiles nor --report.")
        from molnf.scoring.parts import score_files

        counts = score_files(
            file,
            request,
            inputs,
            output,
            scheduler=scheduler,
            workers=workers,
            reading=reading,
            part_rows=part_rows,
            say=o.say,
        )
    else:
        o.check_output(output, *inputs, model, reference)
        o.check_output(report, *inputs, model, reference)
        if report is not None and output is not None and report.resolve() == output.resolve():
            raise InputError("-o and --report name the same file. Choose another name for one.")
        with _open_input(inputs, smiles, reading) as table:
            counts = _score_table(file, request, table, output, report, workers)
        o.say(*table.remarks)
    o.say(_summary(counts, request, output))
    raise Exit(int(not counts["ok"] or (strict and counts["ok"] < counts.total())))


def _open_input(inputs: list[str], are_smiles: bool, reading: dict[str, Any]) -> "AbstractContextManager[Table]":
    from molnf.chem.parse import is_structure
    from molnf.tables.read import open_table
    from molnf.tables.table import Table

    is_file = [text == "-" or os.path.exists(text) for text in inputs]  # noqa: PTH110 (Path raises on a long SMILES)
    if are_smiles:
        is_file = [exists and not is_structure(text) for exists, text in zip(is_file, inputs, strict=True)]
        if not any(is_file):
            return nullcontext(Table.from_smiles(inputs))
    elif not is_file[0] and is_structure(inputs[0]):
        raise InputError(f"There is no file {inputs[0]!r}. To score it as a structure, put --smiles before it.")
    if len(inputs) > 1:
        raise InputError("Give one file, or structures after --smiles. For several files, use --scheduler local.")
    return open_table(inputs[0], **reading)


def _score_table(
    file: "ModelFile", request: "Request", table: "Table", output: Path | None, report: Path | None, workers: int | None
) -> Counter[str]:
    from molnf.cli.terminal import terminal_writer
    from molnf.progress import progress_bar
    from molnf.report.rows import Rows
    from molnf.scoring.chunk import as_cells, statuses
    from molnf.scoring.stream import Scorer
    from molnf.tables.source import format_suffix
    from molnf.tables.write import open_writer

    rows = None if report is None else Rows(request, table)
    if output is not None and format_suffix(output) == ".sdf" and table.structure_column is not None:
        request = replace(request, molblocks=True)
    on_screen = output is None and sys.stdout.isatty()
    counts: Counter[str] = Counter()
    with (
        terminal_writer(table, request.columns) if on_screen else open_writer(output, table, request.columns) as writer,
        progress_bar("Scoring", show=not on_screen) as advance,
        Scorer(file, workers) as scorer,
    ):
        for stretch, pictured in _stretches(table.records, rows):
            for records, scores in scorer.stream(replace(request, pictures=pictured), stretch, attrgetter("structure")):
                if request.molblocks:
                    records = [each._replace(molblock=block) for each, block in zip(records, scores.pop(), strict=True)]
                pictures = scores.pop() if pictured else []
                writer.write(records, as_cells(scores))
                counts.update(statuses(request, scores))
                advance(len(records))
                if rows is not None:
                    rows.add(records, scores, pictures)
        if report is not None and rows is not None:
            from molnf.report.predictions import write_prediction_report

            write_prediction_report(report, file.card, request, rows, source=table.name)
    return counts


def _stretches(records: "Iterator[Record]", rows: "Rows | None") -> "Iterator[tuple[Iterable[Record], bool]]":
    """Runs of the records, and whether a report still wants their pictures."""
    while rows is not None and rows.room and (first := next(records, None)):
        yield chain([first], islice(records, max(rows.room, _SHORTEST_STRETCH) - 1)), True
    yield records, False


def _summary(counts: Counter[str], request: "Request", output: Path | None) -> str:
    what = f"{request.endpoint} solubility, {request.unit.name}" if request.unit else request.suffix
    refused = "".join(f", {count:,} {status}" for status, count in sorted(counts.items()) if status != "ok")
    return f"Scored {counts['ok']:,} of {counts.total():,} rows ({what}){refused}." + (
        f" Wrote {output}." * bool(output)
    )
