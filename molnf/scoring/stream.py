"""Scoring any number of rows in order and in bounded memory, on all cores where that pays."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from typing import Any, Protocol, TypeVar

from molnf.models.storage import ModelFile
from molnf.scoring.chunk import Scores, crashed_row, join_scores, score_chunk
from molnf.scoring.pool import LocalPool
from molnf.scoring.request import Request
from molnf.workers import core_count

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


class Scorer(ExitStack):
    """Scores on this machine. A pool serves later streams too, unless one of them can use a larger pool."""

    def __init__(self, file: ModelFile, workers: int | None = None) -> None:
        super().__init__()
        self._file, self._cores = file, core_count(workers)
        self._pool: LocalPool | None = None

    def stream(
        self, request: Request, items: Iterable[T], structure_of: Callable[[T], str]
    ) -> Iterator[tuple[list[T], Scores]]:
        """Yield each chunk of the items with its scores."""
        chunks, score = chunked(items, structure_of), partial(score_chunk, self._file, request)
        cores = min(self._cores, _MOST_WORKERS_ON_A_GPU) if request.device == "cuda" else self._cores
        running = self._pool.count if self._pool else 1
        if cores > running:
            enough = _CHUNKS_WORTH_A_POOL["warm" if "torch_geometric" in sys.modules else "cold"]
            first = list(islice(chunks, max(enough, cores)))
            chunks = chain(first, chunks)
            if len(first) >= enough and len(first) > running:
                self.close()
                self._pool = self.enter_context(LocalPool(min(cores, len(first))))
        if self._pool is None:
            return ((chunk, score([structure_of(item) for item in chunk])) for chunk in chunks)
        self._pool.assign(score)
        return score_on(self._pool, request, chunks, structure_of)


def score_all(file: ModelFile, request: Request, structures: Sequence[str], workers: int | None = None) -> Scores:
    with Scorer(file, workers) as scorer:
        parts = [scores for _, scores in scorer.stream(request, structures, str)]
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
