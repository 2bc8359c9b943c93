"""What a study is, and running one on all cores so that it can resume."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from matplotlib.figure import Figure

import molnf
from molnf.files import atomic_path
from molnf.progress import progress_bar
from molnf.studies.datasets import load
from molnf.studies.settings import Settings
from molnf.studies.sources import cache_folder
from molnf.workers import core_count, process_pool

Record = dict[str, Any]


@dataclass(frozen=True)
class Plan:
    """What to run. `runs` is None for the study's own number."""

    datasets: tuple[str, ...]
    methods: tuple[str, ...]
    runs: int | None
    settings: Settings


@dataclass(frozen=True)
class Job:
    """A piece of work whose records depend on nothing but its arguments and on `data`, which names its input."""

    function: Callable[..., list[Record]]
    arguments: tuple[Any, ...]
    data: str = ""

    def __call__(self) -> list[Record]:
        return self.function(*self.arguments)


@dataclass(frozen=True)
class Study:
    """`datasets` and `methods` are the defaults; a study without any has no such choice."""

    jobs: Callable[[Plan], list[Job]]
    tables: Callable[[pd.DataFrame], dict[str, pd.DataFrame]]
    figures: Callable[[pd.DataFrame], dict[str, Figure]]
    datasets: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()


def job_for_each_run(function: Callable[[str, int, Settings], list[Record]], plan: Plan) -> list[Job]:
    """The jobs of a side study."""
    return [
        Job(function, (dataset, run, plan.settings), f"{len(load(dataset))} rows")
        for dataset in plan.datasets
        for run in range(plan.settings.repeats(plan.runs))
    ]


def run_jobs(jobs: Sequence[Job], workers: int | None = None) -> list[Record]:
    """The records of all jobs, in order. Each is saved when it finishes, and is not run again."""
    folder = cache_folder() / "runs" / _code_digest()
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{_digest(repr((j.function.__name__, j.arguments, j.data)).encode())}.json" for j in jobs]
    waiting = {path: job for path, job in zip(paths, jobs, strict=True) if not path.exists()}
    with progress_bar("Running the study", len(jobs)) as advance:
        advance(len(jobs) - len(waiting))
        for path, records in _finished(waiting, core_count(workers)):
            save_records(records, path)
            advance(1)
    return [record for path in paths for record in json.loads(path.read_text())]


def save_records(records: Sequence[Record], path: Path) -> None:
    """A JSON list with one record a line."""
    with atomic_path(path) as draft:
        draft.write_text("[\n" + ",\n".join(json.dumps(record) for record in records) + "\n]\n")


def _finished(jobs: dict[Path, Job], workers: int) -> Iterator[tuple[Path, list[Record]]]:
    if min(workers, len(jobs)) <= 1:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # as in a worker, so that the numbers are the same
        try:
            yield from ((path, job()) for path, job in jobs.items())
        finally:
            torch.set_num_threads(threads)
        return
    with process_pool(min(workers, len(jobs))) as pool:
        futures = {pool.submit(job): path for path, job in jobs.items()}
        yield from ((futures[future], future.result()) for future in as_completed(futures))


def _code_digest() -> str:
    """Saved runs belong to the code that made them, so a changed method is never reported from stale results."""
    root = Path(molnf.__file__).parent
    sources = sorted(path for part in ("chem", "uq", "models", "studies") for path in (root / part).glob("*.py"))
    return _digest(b"".join(path.read_bytes() for path in sources))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
