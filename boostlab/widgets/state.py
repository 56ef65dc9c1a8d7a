"""What the panel holds, and whether what it shows belongs to its settings. It knows nothing of widgets."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from threading import RLock
from typing import ParamSpec, TypeVar

import numpy as np

from boostlab.charts.view_data import Predicted, ViewData, ViewOptions
from boostlab.experiment.history import History, Work
from boostlab.experiment.lessons import LESSONS
from boostlab.experiment.pins import Pin
from boostlab.experiment.run import Run
from boostlab.experiment.settings import Settings
from boostlab.experiment.source import Source
from boostlab.experiment.storage import Saved
from boostlab.experiment.studies import CLAIMS
from boostlab.widgets.fitting import Fit, message

P = ParamSpec("P")
T = TypeVar("T")
STOPPED_EARLY = "Stopped before there was a model. Press Resume, or call resume(), to start again."
STARTING = ("Fitting", 0.0)
QUIET_SECONDS = 0.25  # between reports of progress
_REST = 6  # times as long as the last report took, so that drawing a growing fit takes little from it


class State:
    """One history, whose present settings have one `Fit`. Every change is made inside `changing`."""

    def __init__(self, work: Work) -> None:
        self.lock = RLock()
        self.history, self.fit, self.look = History(work), Fit(work.settings), ViewOptions()
        self.run: Run | None = None  # the one on screen, which may be growing, or belong to earlier settings
        self.ringed: tuple[Source, int] | None = None  # a table, and the position of a row in it
        self.predicted: tuple[Settings, Predicted] | None = None  # the last file of new rows, under these settings
        self.refusal: str | None = None  # why the last change was not made
        self.complaint: str | None = None  # why the last action, such as a download, failed
        self.notice = ""
        self.activity: tuple[str, float] | None = None  # what the worker is doing, and how far it has got
        self.halted = False  # whether Stop has put off the work that the view needs
        self.listeners: list[Callable[[], None]] = []
        self._pinned: dict[Settings, Run | ValueError] = {}
        self._rested = 0.0  # when the listeners will have had their rest since they last heard

    @property
    def work(self) -> Work:
        return self.history.present

    @property
    def settings(self) -> Settings:
        return self.work.settings

    @property
    def stage(self) -> int:
        last = self.run.last if self.run else 0
        return last if self.work.stage is None else min(self.work.stage, last)

    @property
    def pins(self) -> list[Pin]:
        """The pins, each with its run or its error once it has one."""
        found = [(pin, self._pinned.get(pin.settings)) for pin in self.work.pins]
        return [
            replace(pin, error=str(each)) if isinstance(each, ValueError) else replace(pin, run=each)
            for pin, each in found
        ]

    @property
    def failure(self) -> str | None:
        """Why the last change has no result."""
        return self.refusal or self.fit.error

    @property
    def error(self) -> str | None:
        return self.complaint or self.failure

    @property
    def is_fitting(self) -> bool:
        return not self.fit.ended.is_set()

    @property
    def is_slow(self) -> bool:
        """Whether a fit has lasted long enough to report its progress."""
        return self.is_fitting and self.activity != STARTING

    @property
    def is_busy(self) -> bool:
        return self.activity is not None

    @property
    def is_current(self) -> bool:
        """Whether the run on screen is the one that the controls describe."""
        return self.run is not None and self.run is self.fit.run and not self.failure

    @property
    def can_resume(self) -> bool:
        return not self.is_busy and (self.halted or self.fit.is_incomplete)

    def shown_run(self) -> Run:
        if self.run is None:
            raise ValueError(f"Nothing has been fitted yet. {self.failure or 'Wait for the fit, or resume it.'}")
        return self.run

    def current_run(self) -> Run:
        """The run of the present settings. No other is handed out as their model."""
        if self.is_fitting:
            raise ValueError("The fit has not ended yet.")
        if not self.is_current:
            raise ValueError(self.failure or STOPPED_EARLY)
        return self.shown_run()

    def view_data(self, view: str | None = None) -> ViewData:
        """What to draw. Claims about an earlier model are left out, as the controls no longer describe it."""
        run = self.shown_run()
        if not self.is_current:
            run = run.withholding(CLAIMS, "These settings have no fitted model yet.")
        predicted = self.predicted[1] if self.predicted and self.predicted[0] is run.settings else None
        options = replace(self.look, view=view or self.look.view, row=self.ringed_row)
        lesson = LESSONS.get(self.work.lesson or "") if run.settings.data is self.settings.data else None
        return ViewData(run, options, self.pins, predicted, lesson)

    @property
    def ringed_row(self) -> int | None:
        """The ringed row's position among the plotted ones."""
        run = self.run
        if run is None or self.ringed is None or self.ringed[0] is not run.settings.data:
            return None
        found = np.flatnonzero(run.problem.positions[run.rows] == self.ringed[1])
        return int(found[0]) if found.size else None

    def saved(self) -> Saved:
        """The work to save. After a failed change, that is the last good run."""
        if self.fit.error and self.run:
            return Saved(self.run.settings, self.stage, list(self.work.pins))
        has_ended = self.fit.run is not None and not self.is_fitting
        return Saved(self.settings, self.stage if has_ended else self.work.stage, list(self.work.pins))

    def caveat(self, name: str, settings: Settings) -> str:
        """What to say of a file made from `settings`, if the controls show others."""
        if settings is self.settings and not self.failure:
            return ""
        return f"{name} holds the last good run, on {settings.data.name}, without the latest change."

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Hold the lock, then tell the listeners."""
        with self.lock:
            yield
            began = time.monotonic()
            for listener in list(self.listeners):
                try:
                    listener()
                except Exception as error:  # a chart that cannot be drawn must not end the worker in silence
                    self.complaint = f"This view could not be drawn. {message(error)}"
                    with suppress(Exception):  # the status line is written before it can fail again
                        listener()
            ended = time.monotonic()
            self._rested = ended + max(QUIET_SECONDS, _REST * (ended - began))

    def say(self, notice: str) -> None:
        with self.changing():
            self.complaint, self.notice = None, notice

    def guarded(self, act: Callable[P, T]) -> Callable[P, T | None]:
        """`act`, with its errors shown in the panel. From a widget's callback they would show nowhere."""

        def call(*arguments: P.args, **keywords: P.kwargs) -> T | None:
            try:
                return act(*arguments, **keywords)
            except Exception as error:
                with self.changing():
                    self.complaint = message(error)
                return None

        return call

    def scrub(self, stage: int) -> None:
        with self.changing():
            self.history = self.history.amended(replace(self.work, stage=stage))
