"""Worker processes that use one core each."""

import gc
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import loky
import psutil

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# glibc would return each batch's memory to the system, and fault it in again for the next.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(128 << 20), "MALLOC_MMAP_THRESHOLD_": str(32 << 20)}
WORKER_ENVIRONMENT = dict.fromkeys(_THREAD_VARIABLES, "1") | _KEEP_MEMORY


def core_count(workers: int | None = None) -> int:
    """The cores to use: as many as asked for, or all that affinity and cgroups allow."""
    return workers or loky.cpu_count()


@contextmanager
def process_pool(workers: int) -> Iterator[loky.ProcessPoolExecutor]:
    """Fresh interpreters that never import the caller's `__main__`, so notebooks and unguarded scripts work.

    They are killed on leaving, so that Ctrl-C does not wait for their work.
    """
    pool = loky.ProcessPoolExecutor(workers, env=WORKER_ENVIRONMENT, initializer=_start_worker, initargs=(os.getpid(),))
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    gc.set_threshold(100_000)  # importing torch makes a million objects, and no garbage
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers."""
    while psutil.pid_exists(parent):
        time.sleep(1)
    os._exit(1)
