"""Worker processes on this machine that score chunks, and are replaced if one dies."""

import pickle
import tempfile
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import Any

from molnf.errors import InputError
from molnf.scoring.chunk import Scores
from molnf.workers import process_pool


class LocalPool(ExitStack):
    death: type[BaseException] | tuple[type[BaseException], ...] = BrokenExecutor

    def __init__(self, count: int) -> None:
        super().__init__()
        self.count = count
        self._folder = self.enter_context(tempfile.TemporaryDirectory(prefix="molnf-"))
        self._processes = self.enter_context(ExitStack())
        self._pool = self._processes.enter_context(process_pool(count))

    def assign(self, score: Callable[[list[str]], Scores]) -> None:
        """Set what is done with each chunk. It holds megabytes, so each worker reads it once from a private file."""
        with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as stream:
            pickle.dump(score, stream)
        self._task = stream.name

    def capacity(self) -> int:
        return 2 * self.count + 1

    def submit(self, structures: list[str]) -> Future:
        try:
            return self._pool.submit(_run, self._task, structures)
        except BrokenExecutor as error:
            failed: Future = Future()
            failed.set_exception(error)
            return failed

    def recover(self) -> None:
        """One death breaks the whole pool."""
        if self._works():
            return
        self._processes.close()
        self._pool = self._processes.enter_context(process_pool(self.count))
        if not self._works():
            raise InputError("Worker processes die as they start. Free some memory, or use --workers 1.")

    def _works(self) -> bool:
        try:
            self.submit([]).result()
        except BrokenExecutor:
            return False
        return True


def _run(task: str, structures: list[str]) -> Scores:
    return _read(task)(structures)


@lru_cache(maxsize=1)
def _read(task: str) -> Any:
    return pickle.loads(Path(task).read_bytes())
