"""Sharing the steps of one tree between threads. A step lasts microseconds, too short to wake a thread for it.

So helpers wait inside a kernel, giving way to any other thread, and leave when nothing has come for a while. The
caller does each share that no helper has claimed, so it never waits for one to arrive.
"""

import numpy as np
from numba import float64, int64

from boostlab.learners.histogram.compiler import array, kernel, part
from boostlab.learners.histogram.intrinsics import add_atomically, call, read_atomically, replace_atomically, signals_at
from boostlab.learners.histogram.layout import DONE, JOB, UNCLAIMED, Job, Whole

MOST_LOOKS = 200_000  # a helper that takes longer than these has probably lost its core, and needs the caller's


@part
def do_a_share(job: Job) -> bool:
    """Claim a share of the current task and do it, or return False if none is left."""
    worker = read_atomically(signals_at(job, UNCLAIMED))
    if worker == 0 or not replace_atomically(signals_at(job, UNCLAIMED), worker, worker - 1):
        return False
    call(job.task, job, worker)
    add_atomically(signals_at(job, DONE), 1)
    return True


@part
def run_shares(job: Job, task: int, n_shares: Whole) -> None:
    """Call ``task(job, worker)`` for each of `n_shares` workers, and wait for them all."""
    job.task, job.n_shares = task, n_shares
    if n_shares > 1:
        signals_at(job, DONE)[0] = 1
        add_atomically(signals_at(job, UNCLAIMED), n_shares - 1)
    call(task, job, 0)
    looks = 0
    while n_shares > 1 and read_atomically(signals_at(job, DONE)) < n_shares:
        looks += 1
        if not do_a_share(job) and looks > MOST_LOOKS:
            call(job.give_way, job, 0)


@kernel(array(JOB, written=True), int64, array("f8"), float64, float64)
def run(jobs: np.ndarray, task: int, values: np.ndarray, first: float, second: float) -> None:
    """Share a task that takes a value for each row, and up to two numbers."""
    job = jobs[0]
    job.values, job.first, job.second = values.ctypes.data, first, second
    run_shares(job, task, job.n_workers)
