"""Worker processes that use one core each."""

import loky

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
ONE_THREAD = dict.fromkeys(_THREAD_VARIABLES, "1")


def core_count(workers: int | None = None) -> int:
    """The cores to use: as many as asked for, or all that affinity and cgroups allow."""
    return workers or loky.cpu_count()


def process_pool(workers: int) -> loky.ProcessPoolExecutor:
    """Fresh interpreters that never import the caller's `__main__`, so notebooks and unguarded scripts work."""
    return loky.ProcessPoolExecutor(workers, env=ONE_THREAD)
