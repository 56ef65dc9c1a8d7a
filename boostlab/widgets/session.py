"""The work that keeps the panel's state up to date: the fit first, then downloads, then what the view needs."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from operator import setitem
from threading import Event
from typing import TypeVar

from boostlab.charts.view_data import ViewOptions
from boostlab.charts.views import VIEWS
from boostlab.experiment.history import History, Work
from boostlab.experiment.pins import Pin
from boostlab.experiment.problem import make_problem
from boostlab.experiment.row_explanation import explain_row
from boostlab.experiment.run import Run
from boostlab.experiment.studies import STUDIES
from boostlab.learners.histogram import is_compiled
from boostlab.widgets.fitting import Cancelled, Fit, Report, message
from boostlab.widgets.state import QUIET_SECONDS, STARTING, State
from boostlab.widgets.worker import Job, Worker

T = TypeVar("T")
COMPILING = ("Compiling the tree kernels. This takes a few seconds, once", 0.0)
_PAUSE = 0.1  # seconds between updates; more of them trip the server's rate limit
_SLOW = 0.5  # a fit that ends sooner is sent only when it is whole


class Session(State):
    def __init__(self, work: Work, background: bool) -> None:
        super().__init__(work)
        self._good: Run | None = None  # the last one that ended with a model
        self._errands: list[tuple[str, Callable[[Report], None]]] = []
        self._prepared_view: str | None = None
        self._awaited: tuple[str, ...] = ()  # studies that go before those of the view
        self._cancel_study, self._cancel_errand = Event(), Event()
        self.worker = Worker(self._next_job, self.lock, background)

    @contextmanager
    def acting(self, notice: str = "") -> Iterator[None]:
        """A change that the user asked for: it takes the place of the last one's message, and may make work."""
        with self.changing():
            yield
            self.complaint, self.notice = None, notice
        self.worker.wake()

    def refuse(self, error: Exception) -> None:
        with self.acting():
            self.refusal = str(error)

    def move(self, move: Callable[[History], History], notice: str = "", view: str | None = None) -> None:
        """Go to another place in the history, and fit its settings."""
        with self.acting(notice):
            self.history = move(self.history)
            self.refusal, self.halted = None, False
            if view:
                self.look = replace(self.look, view=view)
            if self.settings is not self.fit.settings:
                self._start_fit()
            self._keep_pinned_runs()

    def ring(self, row: int | None) -> None:
        """Ring the plotted row at this position, or none."""
        run = self.shown_run()
        with self.changing():
            self.halted = False
            self.ringed = None if row is None else (run.settings.data, int(run.problem.positions[run.rows[row]]))
        self.worker.wake()

    def show(self, look: ViewOptions) -> None:
        with self.acting():
            if look.view != self.look.view:
                self._cancel_study.set()
                self.halted = False
            self.look = look

    def errand(self, label: str, work: Callable[[Report], None]) -> None:
        """Queue `work(progress)` for the worker, to follow the fit in flight."""
        with self.acting():
            self._errands.append((label, work))

    def stop(self) -> None:
        with self.changing():
            for event in (self._cancel_study, self._cancel_errand):
                event.set()
            if self.is_fitting:
                self.fit.stop.set()
            self.halted = self.halted or not self.worker.idle.is_set()

    def resume(self) -> None:
        with self.acting():
            self.halted = False
            if self.fit.is_incomplete:
                self._queue_fit()

    def wait(self, view: str | None = None) -> None:
        """Block until all work in flight has ended, and `view` has all that it needs."""
        try:
            if view:
                self._prepared_view, self.halted = view, False
                self.worker.wake()
            self._wait_until(self.worker.idle.wait)
        finally:
            self._prepared_view = None

    def wait_for_study(self, run: Run, name: str) -> None:
        """Block until the current `run` has this study, and no longer."""
        try:
            self._awaited, self.halted = (name,), False
            self.worker.wake()
            self._wait_until(lambda seconds: name in run.studies or self.worker.idle.wait(seconds))
        finally:
            self._awaited = ()

    def wait_for_fit(self) -> None:
        if self.fit.is_incomplete and not self.fit.stop.is_set():  # never begun, or released
            self.resume()
        self._wait_until(lambda seconds: self.fit.ended.wait(seconds))
        with self.lock:  # the worker may still be telling the listeners
            pass

    def _wait_until(self, has_ended: Callable[[float], bool]) -> None:
        try:
            while not has_ended(0.1):  # in short waits, which an interrupt can end on every platform
                pass
        except KeyboardInterrupt:
            self.stop()
            self.worker.idle.wait()
            raise

    def release(self) -> None:
        """Let go of the fitted runs. The history stays, so `resume` brings them back."""
        with self.lock:
            self.listeners.clear()
            self._replace_fit(Fit(self.settings))
            self.run = self._good = self.activity = None
            self._pinned = {}

    def _start_fit(self) -> None:
        known = [self._good, self._pinned.get(self.settings)]
        finished = [run for run in known if isinstance(run, Run) and run.finished and run.settings is self.settings]
        self._replace_fit(Fit(self.settings, *finished[:1]))
        if finished:
            self.run = self._good = finished[0]
        else:
            self._queue_fit()

    def _replace_fit(self, fit: Fit) -> None:
        self._cancel_study.set()
        if not self.is_fitting:
            self.fit.abandon()
        self.fit = fit

    def _queue_fit(self) -> None:
        self._cancel_study.set()
        self.fit.queue()
        self.activity = STARTING

    def _keep_pinned_runs(self) -> None:
        known = self._pinned | ({self._good.settings: self._good} if self._good and self._good.finished else {})
        self._pinned = {pin.settings: known[pin.settings] for pin in self.work.pins if pin.settings in known}

    def _next_job(self) -> Job | None:
        if self.fit.is_queued:
            self.fit.is_queued = False
            return partial(self._fit, self.fit)
        self._cancel_study, self._cancel_errand = Event(), Event()
        if self._errands:
            return partial(self._aside, *self._errands.pop(0), self._errand_done, self._cancel_errand)
        if job := None if self.halted else self._next_study():
            return job
        if self.activity:
            with self.changing():
                self.activity = None
        return None

    def _next_study(self) -> Job | None:
        view, run = self._prepared_view or self.look.view, self.run
        for name in (*self._awaited, *VIEWS[view].studies) if self.is_current else ():
            if run and name not in run.studies:
                label, study = STUDIES[name]
                return self._study(label, partial(study, run), partial(setitem, run.studies, name))
        row = self.ringed_row
        if run and row is not None and row not in run.explanations and VIEWS[view].spare is not None:
            return self._study(
                "Explaining the row", partial(explain_row, run, row), partial(setitem, run.explanations, row)
            )
        for pin in self.work.pins if run and view == "runs" else ():
            if pin.settings not in self._pinned:
                return self._study(f"Fitting {pin.name}", partial(self._fit_pin, pin), partial(self._pin_done, pin))
        return None

    def _study(self, label: str, work: Callable[[Report], T], done: Callable[[T | ValueError], None]) -> Job:
        return partial(self._aside, label, work, done, self._cancel_study)

    def _fit(self, fit: Fit) -> None:
        if not is_compiled() and fit.settings.learner in ("histogram_tree", "auto"):
            with self.changing():
                self.activity = COMPILING
        try:
            fit.advance(partial(self._report_fit, fit, time.monotonic()), self._good.problem if self._good else None)
        finally:
            self._fit_done(fit)
        if fit is not self.fit and fit.run:
            time.sleep(_PAUSE / 2)

    def _report_fit(self, fit: Fit, began: float, done: int, total: int) -> None:
        now = time.monotonic()
        # A quick fit ends even if overtaken, so that the charts follow a slider while it moves.
        if fit.stop.is_set() or (fit is not self.fit and now > began + _PAUSE):
            raise Cancelled
        if fit is self.fit and self.activity == COMPILING and not done and fit.run and fit.run.records:
            with self.changing():  # the base can be looked at while the first stage waits for the compiler
                self.run = fit.run
        elif fit is self.fit and now > max(began + QUIET_SECONDS, self._rested):
            with self.changing():
                has_stages = bool(fit.run and fit.run.records)
                label = f"Fitting stage {done} of {total}" if has_stages else "Auto is trying learners"
                self.activity = (label, done / max(total, 1))
                if has_stages and fit is self.fit and now > began + _SLOW:
                    self.run = fit.run

    def _fit_done(self, fit: Fit) -> None:
        with self.changing():
            if fit is self.fit:
                self.run = self._good = fit.run or self._good
                self.activity, self.halted = None, self.halted or fit.stop.is_set()
            elif self.is_fitting and fit.run and fit.run.finished:
                self.run = self._good = fit.run
            if fit is not self.fit:
                fit.abandon()
            self._keep_pinned_runs()
            fit.ended.set()

    def _aside(
        self, label: str, work: Callable[[Report], T], done: Callable[[T | ValueError], None], cancel: Event
    ) -> None:
        """Do work other than the fit. Unless it is cancelled, `done` gets its result or its error."""

        def report(count: int, total: int) -> None:
            if cancel.is_set():
                raise Cancelled
            if time.monotonic() > self._rested:
                with self.changing():
                    self.activity = (label, count / max(total, 1))

        with self.changing():
            self.activity = (label, 0.0)
        try:
            result: T | ValueError = work(report)
        except Cancelled:
            return
        except KeyboardInterrupt:
            with self.changing():
                self.halted, self.activity = True, None
            raise
        except Exception as error:
            result = ValueError(message(error))
        with self.changing():
            done(result)

    def _errand_done(self, result: ValueError | None) -> None:
        if result is not None:
            self.complaint = str(result)

    def _fit_pin(self, pin: Pin, report: Report) -> Run:
        run = Run(pin.settings, make_problem(pin.settings, self._good.problem if self._good else None))
        for _ in run.fit(report):
            report(run.last, pin.settings.n_stages)
        return run

    def _pin_done(self, pin: Pin, result: Run | ValueError) -> None:
        self._pinned[pin.settings] = result
        self._keep_pinned_runs()
