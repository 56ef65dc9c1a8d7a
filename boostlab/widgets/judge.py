"""The verdict, worked out unasked while the user pauses, so that it can stand beside every view."""

import time
from functools import partial
from threading import RLock
from weakref import WeakSet

from boostlab.experiment.run import Run
from boostlab.experiment.studies import STUDIES
from boostlab.widgets.fitting import Cancelled, message
from boostlab.widgets.session import Session
from boostlab.widgets.worker import Job, Worker

PAUSE_SECONDS = 0.5
MAX_SECONDS = 10.0  # a verdict that would take longer waits to be asked for
MAX_CELLS = 500_000


class Judge:
    """It has a thread of its own, so that nothing waits for it, and it gives way to any other work."""

    def __init__(self, session: Session, is_on: bool) -> None:
        self.session, self.is_on = session, is_on
        self._too_slow: WeakSet[Run] = WeakSet()
        self._worker = Worker(self._next_job, RLock(), background=True)

    def will_judge(self, run: Run) -> bool:
        is_small = run.problem.X.size <= MAX_CELLS and not run.settings.is_auto
        is_due = run.finished and "verdict" not in run.studies and not self.session.halted
        return self.is_on and is_small and is_due and run not in self._too_slow

    def wake(self) -> None:
        if self._due():
            self._worker.wake()

    def _due(self) -> Run | None:
        session, run = self.session, self.session.run
        return run if run and session.is_current and not session.is_busy and self.will_judge(run) else None

    def _next_job(self) -> Job | None:
        run = self._due()
        return partial(self._judge, run) if run else None

    def _judge(self, run: Run) -> None:
        time.sleep(PAUSE_SECONDS)
        report = partial(self._report, run, time.thread_time())
        try:
            report(0, 1)
            run.studies.setdefault("verdict", STUDIES["verdict"][1](run, report))
        except Cancelled:
            if run not in self._too_slow:
                return
        except Exception as error:
            run.studies.setdefault("verdict", ValueError(message(error)))
        with self.session.changing():
            pass

    def _report(self, run: Run, began: float, done: int, total: int) -> None:
        spent = time.thread_time() - began  # not the clock's, as the first picture is being drawn meanwhile
        if done and spent > MAX_SECONDS / 5 and spent * total / done > MAX_SECONDS:
            self._too_slow.add(run)
        if self._due() is not run:
            raise Cancelled
