"""The fit of one set of settings, from the request for it to its end."""

import inspect
from collections.abc import Callable, Generator
from threading import Event

from boostlab.experiment.problem import Problem, make_problem
from boostlab.experiment.run import Run
from boostlab.experiment.settings import Settings

Report = Callable[[int, int], None]  # takes how much is done of a total, and may raise Cancelled


class Cancelled(Exception):
    """Raised into work that is no longer wanted."""


def message(error: BaseException) -> str:
    return str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"


class Fit:
    """It ends with a run, with an error, or, if stopped before the first stage, with neither."""

    def __init__(self, settings: Settings, finished: Run | None = None) -> None:
        self.settings, self.run = settings, finished
        self.error: str | None = None
        self.is_queued = False
        self.stop, self.ended = Event(), Event()
        self.ended.set()
        self._stages: Generator[None, None, None] | None = None

    @property
    def is_incomplete(self) -> bool:
        """Whether it has more to do, and is not doing it."""
        return self.ended.is_set() and self.error is None and not (self.run and self.run.finished)

    def queue(self) -> None:
        self.is_queued = True
        self.stop.clear()
        self.ended.clear()

    def advance(self, report: Report, previous: Problem | None) -> None:
        """Fit until the end, an error or a stop. A paused fit goes on from its last stage."""
        try:
            if not (self.run and self.run.paused and self._stages):
                self.run = None
                self.run = Run(self.settings, make_problem(self.settings, previous))
                self._stages = self.run.fit(report)
            run = self.run
            run.stopped = run.paused = False
            run.explanations.clear()  # they, and the importances, end at the stage where it was stopped
            run.studies.pop("importances", None)
            for _ in self._stages:
                if run.last < self.settings.n_stages:
                    report(run.last, self.settings.n_stages)
        except Cancelled:
            self._keep_stages()
        except KeyboardInterrupt:
            self._keep_stages()
            raise
        except Exception as error:
            self.run, self.error = None, message(error)

    def _keep_stages(self) -> None:
        self.stop.set()
        if self.run and self.run.records and self._stages:
            self.run.stopped = True
            self.run.paused = inspect.getgeneratorstate(self._stages) == inspect.GEN_SUSPENDED
        else:
            self.run = None

    def abandon(self) -> None:
        """Free the working arrays of a paused fit."""
        if self.run and self.run.paused and self._stages:
            self.run.paused = False
            self._stages.close()
