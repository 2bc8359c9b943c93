"""Scoring files on a Dask cluster, into Parquet parts that a rerun can finish.

The client reads the inputs and writes the parts, so workers need no shared file system.
"""

import glob
import hashlib
import json
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice
from operator import attrgetter
from pathlib import Path
from typing import Any

import pyarrow.parquet

from molnf.errors import InputError
from molnf.files import atomic_path
from molnf.models.storage import ModelFile
from molnf.progress import progress_bar
from molnf.scoring.chunk import as_cells
from molnf.scoring.cluster import dask_workers
from molnf.scoring.request import Request
from molnf.scoring.stream import chunked, score_on
from molnf.tables.read import open_table
from molnf.tables.table import Record, Table, added_names
from molnf.tables.write import open_writer

MANIFEST = "_molnf.json"  # Parquet readers skip names that start with an underscore
_structure_of = attrgetter("structure")


def score_files(
    file: ModelFile,
    request: Request,
    patterns: Sequence[str],
    folder: Path,
    *,
    scheduler: str,
    workers: int | None = None,
    reading: dict[str, Any],
    part_rows: int,
    say: Callable[[str], None],
) -> Counter[str]:
    """Write the parts that are missing, and count the statuses in all of them."""
    sources = _expand(patterns, folder)
    columns = _shared_columns(sources, reading)
    job = {
        "input": [_digest(source) for source in sources],
        "model": file.checksum,
        "options": [request.fingerprint(), reading, part_rows],
    }
    _claim(folder, job)
    if done := len(list(folder.glob("part-*.parquet"))):
        say(f"Keeping the {done:,} parts already in {folder}.")

    parts: deque[tuple[Path, Table, int]] = deque()

    def chunks() -> Iterator[list[Record]]:
        for path, table, records in _missing_parts(sources, folder, reading, part_rows):
            own = list(chunked(records, _structure_of))
            parts.append((path, table, len(own)))
            yield from own

    with dask_workers(file, request, scheduler, workers) as cluster, progress_bar("Scoring") as advance:
        finished = []
        for result in score_on(cluster, request, chunks(), _structure_of):
            finished.append(result)
            advance(len(result[0]))
            if len(finished) == parts[0][2]:
                path, table, _ = parts.popleft()
                with open_writer(path, table, request.columns) as writer:
                    for records, scores in finished:
                        writer.write(records, as_cells(scores))
                finished = []

    (status,) = added_names(columns, ["molnf_status"])
    counts: Counter[str] = Counter()
    for part in folder.glob("part-*.parquet"):
        counts.update(pyarrow.parquet.read_table(part, columns=[status])[status].to_pylist())
    return counts


def _expand(patterns: Sequence[str], folder: Path) -> list[Path]:
    sources: dict[Path, None] = {}
    for pattern in patterns:
        names = [pattern] if Path(pattern).is_file() else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
        found = [path for name in names if (path := Path(name).resolve()).is_file() and path.parent != folder.resolve()]
        if not found:
            raise InputError(
                f"No file outside {folder} matches {pattern!r}. --scheduler reads files, and writes apart."
            )
        sources |= dict.fromkeys(found)
    return list(sources)


def _shared_columns(sources: Sequence[Path], reading: dict[str, Any]) -> list[str]:
    """Readers of a Parquet folder take its columns from the first part, and would silently drop any others."""
    layouts = []
    for source in sources:
        with open_table(source, **reading) as table:
            layouts.append(table.columns)
        if layouts[-1] != layouts[0]:
            raise InputError(f"{source} has other columns than {sources[0]}. Score them into separate folders.")
    return layouts[0]


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _claim(folder: Path, job: dict[str, Any]) -> None:
    manifest = folder / MANIFEST
    if manifest.is_file():
        try:
            earlier = json.loads(manifest.read_bytes())
        except ValueError:
            earlier = {}
        if changed := [name for name in job if earlier.get(name) != job[name]]:
            raise InputError(
                f"The parts in {folder} were not made from the same {' or '.join(changed)}. "
                "Choose another folder, or delete this one."
            )
        for draft in folder.glob(".molnf-*.part*"):  # left by a client that was killed
            draft.unlink()
        return
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use. With --scheduler, -o names a new or empty folder.")
    folder.mkdir(exist_ok=True)
    with atomic_path(manifest) as draft:
        draft.write_text(json.dumps(job, indent=2))


def _missing_parts(
    sources: Sequence[Path], folder: Path, reading: dict[str, Any], part_rows: int
) -> Iterator[tuple[Path, Table, list[Record]]]:
    for number, source in enumerate(sources):
        with open_table(source, **reading) as table:
            for index in count():
                if not (records := list(islice(table.records, part_rows))):
                    break
                if not (path := folder / f"part-{number:06}-{index:07}.parquet").exists():
                    yield path, table, records
