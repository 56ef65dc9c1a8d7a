"""Running tasks through joblib, with progress that can cancel them."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event
from typing import TYPE_CHECKING, Literal, TypeAlias, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from boostlab.options import check_number

if TYPE_CHECKING:
    from tqdm import tqdm

Progress: TypeAlias = Callable[[int, int], object] | Literal[False] | None  # what the function returns is ignored
Result = TypeVar("Result")

QUIET_SECONDS = 2.0  # a call that ends sooner shows no bar
PULSE_SECONDS = 0.1

_current: ContextVar["Tracker | None"] = ContextVar("tracker", default=None)


class _Cancelled(BaseException):
    """Carries what a progress callback raised past the handlers that report a failed fit."""


class Tracker:
    """Counts the finished tasks of one call, which may run several batches of them. Get one from `track`."""

    def __init__(self, total: int, progress: Progress, label: str, outer: "Tracker | None") -> None:
        self.done, self.total, self.label, self.outer = 0, total, label, outer
        # Only the outermost call draws a bar, and never in a worker.
        in_charge = outer is None and not get_active_backend()[0].nesting_level
        self.report = self._draw if progress is None and in_charge else progress
        self.started = self.reported = time.monotonic()
        self.bar: tqdm | None = None

    def run(self, tasks: Sequence[Callable[[], Result]], n_jobs: int | None) -> list[Result]:
        """Each task's result, in order."""
        if n_jobs is not None:
            check_number("n_jobs", n_jobs, whole=True)
        self.advance(0)
        nested = n_jobs is None and self.outer is not None  # the outer call already fills the workers
        if tasks and not nested and effective_n_jobs(n_jobs) > 1:
            return self._spread(tasks, n_jobs)
        results = []
        for task in tasks:
            results.append(task())
            self.advance(1)
        return results

    def advance(self, n_tasks: int) -> None:
        self.done += n_tasks
        self.reported = time.monotonic()
        if self.report:
            try:
                self.report(self.done, self.total)
            except Exception as error:
                raise _Cancelled(self, error) from None
        if self.outer:
            self.outer.advance(0)

    def _spread(self, tasks: Sequence[Callable[[], Result]], n_jobs: int | None) -> list[Result]:
        """A second thread waits for the workers, so that this one is free to report and to cancel."""
        # Made here, as joblib's settings belong to a thread. Its multiprocessing backend gives all results at once.
        return_as = "generator" if get_active_backend()[0].supports_return_generator else "list"
        pool = Parallel(n_jobs, return_as=return_as, batch_size=1, pre_dispatch="n_jobs")
        results: list[Result] = []
        ended, before = Event(), self.done

        def collect() -> None:  # after a cancel, tasks already sent run to their end and no more are sent
            for result in pool(delayed(_quietly)(task) for task in tasks if not ended.is_set()):
                results.append(result)

        waiter = ThreadPoolExecutor(1, "boostlab-jobs")
        try:
            collecting = waiter.submit(collect)
            while wait([collecting], PULSE_SECONDS).not_done:
                self.advance(before + len(results) - self.done)
            collecting.result()
        finally:
            ended.set()
            waiter.shutdown(wait=False)
        self.advance(before + len(results) - self.done)
        return results

    def _draw(self, done: int, total: int) -> None:
        if self.bar is None and done < total and time.monotonic() - self.started > QUIET_SECONDS:
            from boostlab.progress_bar import open_bar  # most calls end before they need one

            self.bar = open_bar(self.label, done, total)
        if self.bar is not None:
            self.bar.update(done - self.bar.n)


@contextmanager
def track(total: int, progress: Progress, label: str) -> Iterator[Tracker]:
    """One count of progress over `total` tasks."""
    if not (progress is None or progress is False or callable(progress)):
        raise ValueError(f"progress must be None, False or a function of (done, total), not {progress!r}.")
    tracker = Tracker(total, progress, label, _current.get())
    token = _current.set(tracker)
    try:
        yield tracker
    except _Cancelled as cancelled:
        owner, error = cancelled.args
        raise (error if owner is tracker else cancelled) from None
    finally:
        _current.reset(token)
        if tracker.bar is not None:
            tracker.bar.close()


def run_jobs(
    tasks: Sequence[Callable[[], Result]], n_jobs: int | None = None, progress: Progress = None, label: str = ""
) -> list[Result]:
    """Call each task through joblib, and return the results in order.

    With `progress=None` a long call shows a bar, and with False nothing. A function ``progress(done, total)`` is
    called often, on the calling thread, and cancels the rest by raising.

    >>> from functools import partial
    >>> run_jobs([partial(pow, 2, 3), partial(pow, 3, 2)])
    [8, 9]
    """
    with track(len(tasks), progress, label) as tracker:
        return tracker.run(tasks, n_jobs)


def pulse(*_: object) -> None:
    """Let the caller of the running task report progress or cancel. It also serves as a fit's `monitor`."""
    tracker = _current.get()
    if tracker is not None and time.monotonic() - tracker.reported > PULSE_SECONDS:
        tracker.advance(0)


def _quietly(task: Callable[[], Result]) -> Result:
    with track(1, False, ""):
        return task()
