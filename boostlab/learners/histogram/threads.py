"""Sharing a kernel's work between threads."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVarTuple

import joblib
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

Arguments = TypeVarTuple("Arguments")
MOST_THREADS = 8  # beyond this, memory and the serial steps set the pace


def count_threads(n_jobs: int | None, n_parts: int) -> int:
    """How many threads to use on work that has `n_parts` parts large enough to be worth one."""
    if n_parts < 2:
        return 1
    if n_jobs is not None:
        return max(1, min(n_parts, n_jobs if n_jobs > 0 else _cores() + 1 + n_jobs))
    if get_active_backend()[0].nesting_level:  # a joblib worker: its siblings have the other cores
        return 1
    limits = [library.num_threads for library in _libraries().lib_controllers]
    return max(1, min(n_parts, MOST_THREADS, _cores(), *limits))


def share(work: Callable[[int], None], n_workers: int) -> None:
    """Call ``work(0)`` on this thread and ``work(1)``, ``work(2)``, ... on others, and wait for them all."""
    if n_workers == 1:
        work(0)
        return
    others = [start(work, worker) for worker in range(1, n_workers)]
    try:
        work(0)
    finally:
        for other in others:
            other.result()


def start(work: Callable[[*Arguments], None], *arguments: *Arguments) -> Future[None]:
    """Call `work` on another thread."""
    return _pool(os.getpid()).submit(work, *arguments)


_cores = functools.cache(joblib.cpu_count)


@functools.cache
def _libraries() -> ThreadpoolController:
    """OpenMP and BLAS, whose limits show OMP_NUM_THREADS and `threadpool_limits`."""
    return ThreadpoolController()


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, as threads do not survive a fork. It has room for several fits at once."""
    return ThreadPoolExecutor(4 * MOST_THREADS, thread_name_prefix="boostlab-tree")
