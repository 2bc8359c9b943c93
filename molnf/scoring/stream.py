"""Scoring any number of rows in order and in bounded memory, on all cores where that pays."""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack
from itertools import chain, islice
from typing import Any, Protocol, TypeVar

from molnf.errors import InputError
from molnf.models.storage import ModelFile
from molnf.scoring.chunk import Scores, crashed_row, join_scores, score_chunk
from molnf.scoring.request import Request
from molnf.workers import core_count, process_pool

T = TypeVar("T")
CHUNK_ROWS = 1_000
_CHUNK_CHARACTERS = 4_000_000
# Each worker must import torch. That costs nothing extra if this process has yet to, and about 10,000 rows if it has.
_CHUNKS_WORTH_A_POOL = {"cold": 4, "warm": 20}
_MOST_WORKERS_ON_A_GPU = 4  # each loads its own copy of the CUDA runtime


class Workers(Protocol):
    """Processes that run `score_chunk`, any of which may die."""

    death: type[BaseException] | tuple[type[BaseException], ...]

    def capacity(self) -> int:
        """How many chunks to keep under way."""

    def submit(self, structures: list[str]) -> Any:
        """A future of the scores."""

    def recover(self) -> None:
        """Get ready for more work after a death."""


def score_stream(
    file: ModelFile, request: Request, items: Iterable[T], structure_of: Callable[[T], str], workers: int | None = None
) -> Generator[tuple[list[T], Scores], None, None]:
    """Yield each chunk of the items with its scores."""
    chunks = chunked(items, structure_of)
    enough = _CHUNKS_WORTH_A_POOL["warm" if "torch_geometric" in sys.modules else "cold"]
    cores = core_count(workers)
    if request.device == "cuda":
        cores = min(cores, _MOST_WORKERS_ON_A_GPU)
    first = list(islice(chunks, max(enough, cores) if cores > 1 else 0))
    chunks = chain(first, chunks)
    if len(first) < enough:
        for chunk in chunks:
            yield chunk, score_chunk(file, request, [structure_of(item) for item in chunk])
        return
    with ExitStack() as stack:
        yield from score_on(_LocalPool(file, request, min(cores, len(first)), stack), request, chunks, structure_of)


def score_all(file: ModelFile, request: Request, structures: Sequence[str], workers: int | None = None) -> Scores:
    parts = [scores for _, scores in score_stream(file, request, structures, str, workers)]
    return join_scores(parts) if parts else score_chunk(file, request, [])


def chunked(items: Iterable[T], structure_of: Callable[[T], str]) -> Iterator[list[T]]:
    chunk, characters = [], 0
    for item in items:
        chunk.append(item)
        characters += len(structure_of(item))
        if len(chunk) == CHUNK_ROWS or characters > _CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def score_on(
    workers: Workers, request: Request, chunks: Iterator[list[T]], structure_of: Callable[[T], str]
) -> Iterator[tuple[list[T], Scores]]:
    under_way: deque[tuple[list[T], list[str], Any]] = deque()
    while True:
        for chunk in islice(chunks, max(0, workers.capacity() - len(under_way))):
            structures = [structure_of(item) for item in chunk]
            under_way.append((chunk, structures, workers.submit(structures)))
        if not under_way:
            return
        chunk, structures, future = under_way.popleft()
        try:
            scores = future.result()
        except workers.death:
            for *_, other in under_way:  # so that no other chunk can be the cause of a second death
                other.exception()
            workers.recover()
            scores = _score_alone(workers, request, structures)
        yield chunk, scores


def _score_alone(workers: Workers, request: Request, structures: list[str]) -> Scores:
    """A death may have been another chunk's doing. If this one dies again, go row by row to find the culprit."""
    try:
        return workers.submit(structures).result()
    except workers.death:
        workers.recover()
    if len(structures) == 1:
        return crashed_row(request)
    return join_scores([_score_alone(workers, request, [structure]) for structure in structures])


class _LocalPool:
    death: type[BaseException] | tuple[type[BaseException], ...] = BrokenExecutor

    def __init__(self, file: ModelFile, request: Request, count: int, stack: ExitStack) -> None:
        self._task, self._count, self._stack = (score_chunk, file, request), count, stack
        self._pool = stack.enter_context(process_pool(count))

    def capacity(self) -> int:
        return 2 * self._count + 1

    def submit(self, structures: list[str]) -> Future:
        try:
            return self._pool.submit(*self._task, structures)
        except BrokenExecutor as error:
            failed: Future = Future()
            failed.set_exception(error)
            return failed

    def recover(self) -> None:
        """One death breaks the whole pool."""
        if self._works():
            return
        self._stack.close()
        self._pool = self._stack.enter_context(process_pool(self._count))
        if not self._works():
            raise InputError("Worker processes die as they start. Free some memory, or use --workers 1.")

    def _works(self) -> bool:
        try:
            self.submit([]).result()
        except BrokenExecutor:
            return False
        return True
