"""The panel's state, and the work that keeps it up to date. It knows nothing of widgets."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Event, RLock
from typing import Any

from boostlab.charts.subject import Look, Subject
from boostlab.charts.views import VIEWS
from boostlab.experiment.pins import MAX_PINS, Pin
from boostlab.experiment.problem import make_problem
from boostlab.experiment.run import Run
from boostlab.experiment.settings import Settings
from boostlab.experiment.storage import Saved
from boostlab.experiment.studies import STUDIES
from boostlab.learners.histogram import is_compiled
from boostlab.widgets.worker import Job, Worker

_PAUSE = 0.1  # seconds between updates; more of them trip the server's rate limit
_QUIET = 0.25  # seconds between reports of progress
_SLOW = 0.5  # a fit that ends sooner is sent only when it is whole


class Cancelled(Exception):
    """Raised into work that is no longer wanted."""


@dataclass
class _Request:
    settings: Settings
    stopped: Event = field(default_factory=Event)
    started: bool = False


def message(error: BaseException) -> str:
    return str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"


class Session:
    """Every change happens under `lock`, and is followed by a call to `listener`."""

    def __init__(self, settings: Settings, background: bool) -> None:
        self.lock = RLock()
        self.settings, self.look = settings, Look()
        self.run: Run | None = None  # the one on screen, which may still be growing
        self.pins: list[Pin] = []
        self.wanted_stage: int | None = None  # None follows the last stage
        self.error: str | None = None
        self.notice = ""
        self.activity: tuple[str, float] | None = None  # what the worker is doing, and how far it has got
        self.halted = False
        self.listener: Callable[[], None] = lambda: None
        self._good: Run | None = None
        self._request: _Request | None = None
        self._errands: list[tuple[str, Callable[[Any], None]]] = []
        self._prepared_view: str | None = None
        self._side_cancel = Event()
        self._told = 0.0
        self.worker = Worker(self._next_job, self.lock, background)

    @property
    def stage(self) -> int:
        last = self.run.last if self.run else 0
        return last if self.wanted_stage is None else min(self.wanted_stage, last)

    @property
    def is_fitting(self) -> bool:
        return self._request is not None

    @property
    def is_stale(self) -> bool:
        """Whether the charts show other settings than the controls, with no fit on its way."""
        return not self.is_fitting and (self.run is None or self.run.settings is not self.settings)

    def subject(self, view: str | None = None) -> Subject:
        if self.run is None:
            raise ValueError(f"Nothing has been fitted yet. {self.error or 'Call wait() first.'}")
        return Subject(self.run, replace(self.look, view=view or self.look.view), list(self.pins))

    def saved(self) -> Saved:
        """The work on screen: after an error, that is the last good run."""
        return Saved(self.run.settings if self.run else self.settings, self.stage, self.pins)

    def set(self, **state: Any) -> None:
        with self.lock:
            for name, value in state.items():
                setattr(self, name, value)
            self._told = time.monotonic()
            try:
                self.listener()
            except Exception as error:  # a chart that cannot be drawn must not end the worker in silence
                self.error = f"This view could not be drawn. {message(error)}"
                with suppress(Exception):  # the status line is written before it can fail again
                    self.listener()

    def refit(self, settings: Settings, stage: int | None = None) -> None:
        with self.lock:
            self._side_cancel.set()
            state = {"settings": settings, "wanted_stage": stage, "error": None, "notice": "", "halted": False}
            self.set(**state, _request=_Request(settings), activity=("Fitting", 0.0))
        self.worker.wake()

    def show(self, look: Look) -> None:
        with self.lock:
            if look.view != self.look.view and not self._errands:
                self._side_cancel.set()
            self.set(look=look, notice="", halted=self.halted and look.view == self.look.view)
        self.worker.wake()

    def keep(self, pins: list[Pin]) -> None:
        if len(pins) > MAX_PINS:
            raise ValueError(f"At most {MAX_PINS} runs can be pinned. Clear the pins in the Runs view first.")
        self.set(pins=pins, halted=False)
        self.worker.wake()

    def errand(self, label: str, work: Callable[[Any], None]) -> None:
        """Queue `work(progress)` for the worker."""
        with self.lock:
            self._errands.append((label, work))
        self.worker.wake()

    def stop(self) -> None:
        with self.lock:
            self._side_cancel.set()
            if self._request:
                self._request.stopped.set()
            if not self.worker.idle.is_set():
                self.set(halted=True)

    def resume(self) -> None:
        if self.is_stale or (self.run and self.run.stopped):
            self.refit(self.settings)
        else:
            self.keep(self.pins)

    def wait(self, view: str | None = None) -> None:
        """Block until the work in flight has ended, and `view` has all that it needs."""
        try:
            if view:
                self.set(_prepared_view=view, halted=False)
                self.worker.wake()
            while not self.worker.idle.wait(0.1):  # in short waits, which an interrupt can end on every platform
                pass
        except KeyboardInterrupt:
            self.stop()
            self.worker.idle.wait()
            raise
        finally:
            self._prepared_view = None

    def release(self) -> None:
        """Let go of the fitted run. The settings stay, so `resume` brings it back."""
        with self.lock:
            self._side_cancel.set()
            self.set(listener=lambda: None, _request=None, run=None, _good=None, activity=None)

    def _next_job(self) -> Job | None:
        if self._request and not self._request.started:
            self._request.started = True
            return partial(self._fit, self._request)
        self._side_cancel = Event()
        if self._errands:
            return partial(self._aside, *self._errands[0], self._errand_done)
        view, run = self._prepared_view or self.look.view, self.run
        if run and not self.halted:
            for name in VIEWS[view].studies:
                if name not in run.studies:
                    label, study = STUDIES[name]
                    return partial(self._aside, label, partial(study, run), partial(self._study_done, run, name))
            for pin in self.pins if view == "runs" else ():
                if pin.run is None and pin.error is None:
                    return partial(
                        self._aside, f"Fitting {pin.name}", partial(self._fit_pin, pin), partial(self._pin_done, pin)
                    )
        if self.activity:
            self.set(activity=None)
        return None

    def _new_run(self, settings: Settings) -> Run:
        return Run(settings, make_problem(settings, self._good.problem if self._good else None))

    def _fit(self, request: _Request) -> None:
        began, run = time.monotonic(), None
        outcome: dict[str, Any] = {}

        def progress(done: int, total: int) -> None:
            # A quick fit ends even if overtaken, so that the charts follow a slider while it moves.
            if request.stopped.is_set() or (request is not self._request and time.monotonic() > began + _PAUSE):
                raise Cancelled
            if request is self._request and time.monotonic() > max(began, self._told) + _QUIET:
                label = f"Fitting stage {done} of {total}" if run and run.records else "Auto is trying learners"
                is_growing = run and run.records and time.monotonic() > began + _SLOW
                self.set(activity=(label, done / max(total, 1)), run=run if is_growing else self.run)

        try:
            if not is_compiled() and request.settings.learner in ("histogram_tree", "auto"):
                self.set(activity=("Compiling the tree kernels. This takes a few seconds, once", 0.0))
            run = self._new_run(request.settings)
            with closing(run.fit(progress)) as stages:
                for _ in stages:
                    if run.last < request.settings.n_stages:
                        progress(run.last, request.settings.n_stages)
        except (Cancelled, KeyboardInterrupt) as reason:
            if run and run.records and request is self._request:
                run.stopped, outcome = True, {"halted": True}
            else:
                run = None
            if isinstance(reason, KeyboardInterrupt):
                raise
        except Exception as error:
            run, outcome = None, {"error": message(error)}
        finally:
            self._fit_done(request, run, outcome)

    def _fit_done(self, request: _Request, run: Run | None, outcome: dict[str, Any]) -> None:
        with self.lock:
            if self._request is None:  # released meanwhile
                return
            is_latest = request is self._request
            self._good = run or self._good
            if is_latest:
                self.set(run=self._good, _request=None, activity=None, **outcome)
            elif run:
                self.set(run=run)
        if run and not is_latest:
            time.sleep(_PAUSE / 2)

    def _aside(self, label: str, work: Callable[[Any], Any], done: Callable[[Any], None]) -> None:
        """Do work other than the fit. `done` gets its result or its error, or None if it was cancelled."""
        cancel, result = self._side_cancel, None

        def progress(count: int, total: int) -> None:
            if cancel.is_set():
                raise Cancelled
            if time.monotonic() > self._told + _QUIET:
                self.set(activity=(label, count / max(total, 1)))

        self.set(activity=(label, 0.0))
        try:
            result = work(progress)
        except Cancelled:
            pass
        except KeyboardInterrupt:
            self.set(halted=True, activity=None)
            raise
        except Exception as error:
            result = ValueError(message(error))
        finally:
            with self.lock:
                done(result)
                self.set()

    def _errand_done(self, result: Any) -> None:
        self._errands.pop(0)
        if isinstance(result, Exception):
            self.error = str(result)

    def _study_done(self, run: Run, name: str, result: Any) -> None:
        if result is not None:
            run.studies[name] = result

    def _fit_pin(self, pin: Pin, progress: Any) -> Run:
        run = self._new_run(pin.settings)
        for _ in run.fit(progress):
            progress(run.last, pin.settings.n_stages)
        return run

    def _pin_done(self, pin: Pin, result: Any) -> None:
        pin.run, pin.error = (None, str(result)) if isinstance(result, Exception) else (result, None)
