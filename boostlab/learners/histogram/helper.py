"""The threads that wait to help with a job. `team` tells how."""

import ctypes
import sys
import weakref
from concurrent.futures import Future

import numpy as np

from boostlab.learners.histogram.compiler import array, kernel
from boostlab.learners.histogram.intrinsics import call, read_atomically, signals_at
from boostlab.learners.histogram.layout import DISMISSED, JOB
from boostlab.learners.histogram.team import do_a_share
from boostlab.learners.histogram.threads import start

PATIENCE = 4000  # times that a helper gives way before it leaves: about a millisecond on an idle core

if sys.platform == "win32":
    _GIVE_WAY = ctypes.windll.kernel32.SwitchToThread
else:
    _GIVE_WAY = ctypes.CDLL(None).sched_yield


@kernel(array(JOB, written=True))
def _wait_for_shares(jobs: np.ndarray) -> None:
    job, idle = jobs[0], 0
    while idle < PATIENCE and not read_atomically(signals_at(job, DISMISSED)):
        if do_a_share(job):
            idle = 0
        else:
            call(job.give_way, job, 0)
            idle += 1


class Helpers:
    """They leave at once when this is freed."""

    def __init__(self, jobs: np.ndarray, signals: np.ndarray) -> None:
        self.jobs, self.signals = jobs, signals
        self.present: list[Future[None]] = []
        self.wanted = int(jobs[0]["n_workers"]) - 1
        jobs[0]["give_way"] = ctypes.cast(_GIVE_WAY, ctypes.c_void_p).value
        weakref.finalize(self, signals.put, DISMISSED, 1)

    def summon(self) -> None:
        """Replace those that have left."""
        self.present = [helper for helper in self.present if not helper.done()]
        while len(self.present) < self.wanted:
            self.present.append(start(_help, self.jobs, self.signals))


def _help(jobs: np.ndarray, signals: np.ndarray) -> None:
    """Holding `signals` keeps them alive for a helper that outlasts its fit. It reads no other buffer then."""
    _wait_for_shares(jobs)
