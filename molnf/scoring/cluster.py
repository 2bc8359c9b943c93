"""The workers of a Dask cluster, as `Workers` that score chunks."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

from molnf.errors import InputError, extra
from molnf.models.storage import ModelFile
from molnf.scoring.chunk import score_chunk
from molnf.scoring.request import Request
from molnf.scoring.stream import Workers
from molnf.workers import WORKER_ENVIRONMENT, core_count

with extra("dask", "Scoring on Dask"):
    import dask
    import distributed

_LOST = "The cluster was lost, or its workers die. Rerun to finish the missing parts."


@contextmanager
def dask_workers(file: ModelFile, request: Request, scheduler: str, workers: int | None) -> Iterator[Workers]:
    """The scheduler `local` is started here, with so many `workers`."""
    with _client(scheduler, workers) as client:
        yield _Cluster(client, file, request)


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
                "distributed.nanny.pre-spawn-environ": WORKER_ENVIRONMENT,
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
