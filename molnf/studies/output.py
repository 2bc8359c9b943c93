"""A study's records as tables and figures, and reading them back."""

import json
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from molnf.errors import InputError
from molnf.files import atomic_path
from molnf.studies.study import Record, Study


def print_tables(study: Study, records: Sequence[Record]) -> None:
    """As Markdown, never wrapped, so that a table can be pasted into a page."""
    console = Console(width=1000, highlight=False)
    for title, frame in study.tables(pd.DataFrame(records)).items():
        table = Table(*frame.columns, box=box.MARKDOWN)
        for row in frame.astype(str).itertuples(index=False):
            table.add_row(*row)
        console.print(title, table)


def save_figures(study: Study, records: Sequence[Record], folder: Path) -> list[Path]:
    paths = []
    for name, figure in study.figures(pd.DataFrame(records)).items():
        paths.append(folder / f"{name}.png")
        with atomic_path(paths[-1]) as draft:
            figure.savefig(draft, dpi=90)
    return paths


def load_records(study: Study, path: Path, datasets: Sequence[str], methods: Sequence[str]) -> list[Record]:
    """The records that a study saved, for these data sets and methods if any are named."""
    try:
        records = [
            record
            for record in json.loads(path.read_text())
            if (not datasets or record["dataset"] in datasets)
            and (not methods or "all" in methods or record["method"] in methods)
        ]
        study.figures(pd.DataFrame(records))  # it needs the study's own fields
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} holds no such records of this study. Give a file that its --json wrote.") from error
    return records
