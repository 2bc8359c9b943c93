"""Scoring files on a Dask cluster, into Parquet parts that a rerun can finish.

The client reads the inputs and writes the parts, so workers need no shared file system.
"""

import glob
import hashlib
import json
import logging
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from itertools import count, islice
from operator import attrgetter
from pathlib import Path
from typing import Any

import pyarrow.parquet

from molnf.errors import InputError, extra
from molnf.files import atomic_path
from molnf.models.storage import ModelFile
from molnf.progress import progress_bar
from molnf.scoring.chunk import as_cells, score_chunk
from molnf.scoring.request import Request
from molnf.scoring.stream import chunked, score_on
from molnf.tables.read import open_table
from molnf.tables.table import Record, Table, added_names
from molnf.tables.write import open_writer
from molnf.workers import ONE_THREAD, core_count

with extra("dask", "Scoring on Dask"):
    import dask
    import distributed

MANIFEST = "_molnf.json"  # Parquet readers skip names that start with an underscore
_LOST = "The cluster was lost, or its workers die. Rerun to finish the missing parts."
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

    with _client(scheduler, workers) as client, progress_bar("Scoring") as advance:
        finished = []
        for result in score_on(_Cluster(client, file, request), request, chunks(), _structure_of):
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


class _Cluster:
    death: type[BaseException] | tuple[type[BaseException], ...] = (distributed.KilledWorker, CancelledError)

    def __init__(self, client: distributed.Client, file: ModelFile, request: Request) -> None:
        self._client = client
        # As tasks rather than scattered data, these reach each worker once, and outlive the loss of any.
        self._shared = [client.submit(_identity, value, pure=False) for value in (file, request)]

    def capacity(self) -> int:
        return 2 * max(2, sum(self._client.nthreads().values())) + 1

    def submit(self, structures: list[str]) -> distributed.Future:
        return self._client.submit(score_chunk, *self._shared, tuple(structures), pure=False)

    def recover(self) -> None:
        """Nannies restart their workers. If even an empty chunk fails, the fault is in no row."""
        try:
            self.submit([]).result()
        except self.death:
            raise InputError(_LOST) from None


def _identity(value: Any) -> Any:
    return value


@contextmanager
def _client(scheduler: str, workers: int | None) -> Iterator[distributed.Client]:
    with ExitStack() as stack:
        if scheduler == "local":
            settings = {
                "distributed.nanny.pre-spawn-environ": ONE_THREAD | {"MALLOC_TRIM_THRESHOLD_": None},
                "distributed.worker.profile.enabled": False,
            }
            stack.enter_context(dask.config.set(settings))
            cluster = distributed.LocalCluster(
                n_workers=core_count(workers),
                threads_per_worker=1,  # parsing holds the GIL
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
                silence_logs=logging.CRITICAL,
            )
            scheduler = stack.enter_context(cluster).scheduler_address
        try:
            client = distributed.Client(scheduler, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {scheduler}. Check the address, or use local.") from error
        stack.callback(client.close)
        try:
            yield client
        except Exception as error:
            if client.status == "running":
                raise
            raise InputError(_LOST) from error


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
