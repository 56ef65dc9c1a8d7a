"""Lab: the panel, as Python sees it."""

import copy
import time
import warnings
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from boostlab.boosting.bases import OneBase
from boostlab.charts import exports
from boostlab.charts.pages import class_page
from boostlab.charts.view_data import ViewData
from boostlab.charts.views import build_scene
from boostlab.evaluation.compare import Comparison
from boostlab.evaluation.intervals import BandedModel
from boostlab.experiment import final, results, storage
from boostlab.experiment.build import Model
from boostlab.experiment.changes import change, check_names
from boostlab.experiment.code import to_code
from boostlab.experiment.history import Work
from boostlab.experiment.lessons import LESSONS
from boostlab.experiment.pins import Pin, differences
from boostlab.experiment.run import BAND_COVERAGE, Run
from boostlab.experiment.source import Data, File, Keywords
from boostlab.experiment.studies import verdict_of
from boostlab.experiment.suggestions import suggestions_of
from boostlab.names import canonical
from boostlab.options import check_number
from boostlab.tables import OptionNeeded
from boostlab.widgets.commands import Commands
from boostlab.widgets.front_end import can_use_threads, note_display
from boostlab.widgets.picture import picture
from boostlab.widgets.session import COMPILING, Session

if TYPE_CHECKING:
    from ipywidgets import Box
    from matplotlib.figure import Figure

    from boostlab.widgets.display import Bundle, Display
    from boostlab.widgets.panel import Panel

_FIRST_FIT_SECONDS = 1.5
_SMALL_TABLE = 1_000_000  # cells. With more, the panel shows its progress at once instead of waiting for a picture


class _Omitted(Enum):
    BASE = "None is a base too: the best constant"


class Lab(Commands):
    """A live panel for base boosting. Whatever can be clicked in it can also be scripted.

    Parameters
    ----------
    data : DataFrame, path, example name or None
    target : column, list of columns or None
        None is the example's target, or the table's last column of numbers.
    base : as for `BoostedRegressor`
        Left out, it is the example's base, or the best constant.
    controls : list of setting names or None
        Show only these controls.
    lesson : name or None
        Start from a preset: "mean", "overfitting", "outliers", "base", "line_search", "leak" or "missing_term".
    view : name or None
        The view to open on.
    background : bool or None
        Fit on a worker thread. None does so in Jupyter, but not in scripts or Colab.
    **settings
        As for `update`.

    Examples
    --------
    >>> lab = Lab("concrete", n_stages=20)
    >>> lab.update(learner="ridge", loss="lad").model.n_stages_
    20
    >>> lab.stage = 5
    >>> lab.model.n_stages_
    5
    """

    def __init__(
        self,
        data: Data | None = None,
        target: Hashable | list[Hashable] = None,
        *,
        base: OneBase | list[OneBase] | _Omitted = _Omitted.BASE,
        controls: list[str] | None = None,
        lesson: str | None = None,
        view: str | None = None,
        background: bool | None = None,
        **settings: Any,
    ) -> None:
        settings |= {name: value for name, value in (("data", data), ("target", target)) if value is not None}
        settings |= {} if base is _Omitted.BASE else {"base": base}
        check_names(set(controls or ()) - {"lesson", "files"})
        lesson = None if lesson is None else canonical("lesson", lesson, LESSONS)
        preset = LESSONS[lesson] if lesson else None
        try:
            start = change(change(None, **preset.settings) if preset else None, **settings)
        except OptionNeeded as error:
            raise ValueError(error.worded("read_options")) from None
        work = Work(start, start, preset.stage if preset else None, lesson=lesson, is_preset=preset is not None)
        self._open(work, controls, view or (preset.view if preset else None), background)

    def _open(self, work: Work, controls: list[str] | None, view: str | None, background: bool | None) -> None:
        session = Session(work, can_use_threads() if background is None else background)
        super().__init__(session, None if controls is None else list(controls))
        self._panel: Panel | None = None
        self._display: Display | None = None
        self.show(view)
        self._first_fit()

    def _first_fit(self) -> None:
        with suppress(KeyboardInterrupt):  # it acts as Stop, or the stages already fitted would be out of reach
            self.session.resume()
            deadline = time.monotonic() + (_FIRST_FIT_SECONDS if self._is_small else 0)
            while time.monotonic() < deadline and not self.session.worker.idle.wait(0.02):
                if self.session.run and self.session.activity == COMPILING:  # the base is all there will be for now
                    break

    @property
    def _is_small(self) -> bool:
        return bool(self.session.settings.data.frame.size <= _SMALL_TABLE)

    def wait(self) -> Self:
        """Block until the fit in flight, and whatever the view needs, have ended."""
        self.session.wait()
        return self

    @property
    def _shown_run(self) -> Run:
        """The run on screen once the fit in flight has ended. After a failed change, it is the last good one."""
        self.session.wait_for_fit()
        return self.session.shown_run()

    @property
    def _current_run(self) -> Run:
        """The run of the present settings. After a failed change, this raises its error."""
        self.session.wait_for_fit()
        return self.session.current_run()

    @property
    def settings(self) -> Keywords:
        """The settings that apply, under the names that `update` takes."""
        return self.session.settings.flat()

    @property
    def error(self) -> str | None:
        """The message on screen once the fit in flight has ended, or None."""
        if self.session.is_fitting:
            self.session.wait_for_fit()
        return self.session.error

    @property
    def stage(self) -> int:
        """The shown stage. 0 is the base."""
        return self.session.stage

    @stage.setter
    def stage(self, stage: int) -> None:
        last = np.inf if self.session.is_fitting else self._shown_run.last
        check_number("stage", stage, whole=True, at_least=0, at_most=last)
        self.session.scrub(int(stage))

    @property
    def row(self) -> Hashable:
        """The label of the row that is ringed in every chart, or None."""
        run, row = self.session.run, self.session.ringed_row
        return None if run is None or row is None else run.problem.X.index[run.rows[row]]

    @row.setter
    def row(self, label: Hashable) -> None:
        run = self._shown_run
        labels = run.problem.X.index[run.rows]
        if label is not None and label not in labels:
            raise ValueError(f"The row {label!r} is not among the plotted rows.")
        self.session.ring(None if label is None else int(np.arange(len(labels))[labels.get_loc(label)].min()))

    @property
    def model(self) -> Model:
        """A plain fitted estimator, cut at the shown stage. After a failed change, this raises its error."""
        return self._current_run.model.truncated(self.stage)

    @property
    def scores(self) -> pd.DataFrame:
        """The score table on screen, by target, split and model."""
        return results.scores(self._shown_run, self.stage)

    @property
    def residuals(self) -> pd.DataFrame:
        """Every row's measured value, base, correction, prediction, residual and split at the shown stage."""
        return results.residuals(self._shown_run, self.stage)

    @property
    def constants(self) -> pd.DataFrame:
        """The base's fitted constants, with their standard errors."""
        return self._current_run.model.constants_

    @property
    def pins(self) -> pd.DataFrame:
        """The pinned runs, with the settings in which they differ from one another and from the current one."""
        return differences([Pin("Current", self.session.settings), *self.session.pins]).iloc[1:]

    @property
    def goals(self) -> pd.DataFrame:
        """The lesson's goals: each one's `value` in this run, its limit `at_most`, and whether it is `met`."""
        if self.lesson is None:
            raise ValueError("Only a lesson has goals. Open one with start_lesson.")
        return LESSONS[self.lesson].table(self._current_run)

    def final_model(self) -> BandedModel:
        """The shown settings and stage, refitted on every row. It has `predict` and `predict_interval`."""
        return copy.copy(final.final_model(self._current_run, self.stage))

    def predict(
        self, data: Data, *, coverage: float = BAND_COVERAGE, shares: bool = False, **read_options: Any
    ) -> pd.DataFrame:
        """`final_model`'s predictions for another table or file, with a band that holds `coverage` of new rows.

        `shares` adds each input's share of the correction. Rows outside the training range are marked.
        """
        run = self._current_run
        frame = run.settings.data.new_rows(data, read_options)
        return final.predictions(run, self.stage, frame, coverage, shares)

    def verdict(self) -> Comparison:
        """The cross-validated `Comparison` of the current settings with the base."""
        return verdict_of(self._studied("verdict"))

    def suggestions(self) -> pd.DataFrame:
        """The Formula view's suggestions, with the share of the base's held-out loss that each removes."""
        found = suggestions_of(self._studied("suggestions"), self.session.view_data().j)
        return pd.DataFrame([(each.formula, each.gain) for each in found], columns=["formula", "held-out gain"])

    def _studied(self, study: str) -> Run:
        run = self._current_run
        if study not in run.studies:
            self.session.wait_for_study(run, study)
        return run

    def _view_data(self, view: str | None) -> ViewData:
        name = self._view(view)
        self.session.wait_for_fit()
        self.session.wait(name)
        return self.session.view_data(name)

    def frame(self, view: str | None = None) -> pd.DataFrame:
        """What a view draws at the shown stage, a row for each point."""
        return build_scene(self._view_data(view)).frame(self.stage)

    def figure(self, view: str | None = None) -> "Figure":
        """A view at the shown stage as a matplotlib figure."""
        return exports.figure(self._view_data(view), self.stage)

    def to_code(self) -> str:
        """Python that defines the shown `model` and `final_model`. A DataFrame given as data is called `data` in it."""
        return to_code(self._current_run, self.stage)

    def export(
        self, path: File, view: str | None = None, *, vary: Mapping[str, Iterable[object]] | None = None
    ) -> None:
        """Write a view (.png, .svg, .pdf), its stages (.gif), the rows (.csv), a report (.html) or the code (.py).

        With `vary`, such as ``{"max_depth": [1, 3, 5]}``, the report is a page in which those settings can be changed.
        After a failed change it writes the last good run, and warns of that.
        """
        kind = Path(path).suffix.lower().removeprefix(".")
        if vary is not None and kind != "html":
            raise ValueError(f"vary makes a web page, so the name must end in .html, unlike {Path(path).name!r}.")
        data = self._view_data(view)
        if vary is None:
            self._write(path, exports.render(kind, data, self.stage))
        else:
            self._write(path, class_page(data, self.stage, vary))
        self._warn(self.session.caveat(Path(path).name, data.run.settings))

    def save(self, path: File) -> None:
        """Save the settings, pins, seed and data as one JSON file. It warns of anything that it leaves out."""
        if self.session.is_fitting:
            self.session.wait_for_fit()
        saved = self.session.saved()
        self._write(path, storage.dumps(saved))
        self._warn(self.session.caveat(Path(path).name, saved.settings))
        self._warn(storage.reminder(saved))

    def _write(self, path: File, content: bytes) -> None:
        if str(Path(path).expanduser().resolve()) in {source.path for source in self.session.history.sources()}:
            raise ValueError(f"{path} is the file that the data came from. Choose another name.")
        storage.write_atomically(Path(path), content)

    def _warn(self, text: str) -> None:
        if text:
            self.session.say(text)
            warnings.warn(text, stacklevel=3)

    @classmethod
    def load(cls, path: File, *, background: bool | None = None, **objects: object) -> Self:
        """Open a saved file. Pass any base, learner or transform that was a Python object."""
        saved = storage.loads(Path(path).expanduser().read_bytes(), **objects)
        lab = cls.__new__(cls)
        lab._open(Work(saved.settings, saved.settings, saved.stage, tuple(saved.pins)), None, None, background)
        return lab

    def play(self) -> Self:
        """Play through the stages in the displayed panel."""
        if self._panel:
            self._panel.canvas.send({"play": True})
        return self

    @property
    def widget(self) -> "Box":
        """The ipywidget, for placing the panel in a layout of your own."""
        from boostlab.widgets.panel import Panel

        if self._panel is None:
            if self.session.run is None and self.session.fit.is_incomplete:
                self._first_fit()
            self._panel = Panel(self)
        return self._panel.root

    def close(self) -> None:
        """Close the widgets and free the fitted run. Using the lab again refits it."""
        if self._display:
            self._display.close()
        self.session.release()
        if self._panel:
            self._panel.close()
        self._panel = self._display = None

    def _displayed(self) -> "Display":
        from boostlab.widgets.display import Display

        self._display = self._display or Display(
            self.widget, self.session, lambda: picture(self.session, self._is_small)
        )
        note_display(self)
        return self._display

    def _ipython_display_(self) -> None:
        self._displayed().show(repr(self))

    def _repr_mimebundle_(self, **_: object) -> "Bundle | tuple[Bundle, Bundle]":
        data, metadata = self._displayed().bundle(repr(self))
        return (data, metadata) if metadata else data

    def __repr__(self) -> str:
        return f"<Lab: {self.session.settings.data.name}, stage {self.stage}>"
