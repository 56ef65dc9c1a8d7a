"""Lab: the panel, as Python sees it."""

import os
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from boostlab.charts import exports
from boostlab.charts.subject import Subject
from boostlab.charts.views import VIEWS, build_scene
from boostlab.experiment import results, storage
from boostlab.experiment.changes import change, check_names
from boostlab.experiment.code import to_code
from boostlab.experiment.lessons import LESSONS
from boostlab.experiment.pins import Pin, differences, sweep
from boostlab.experiment.run import Run, base_alone
from boostlab.experiment.source import open_source
from boostlab.names import canonical, unknown
from boostlab.options import check_number
from boostlab.widgets.front_end import can_use_threads, note_display
from boostlab.widgets.session import Session

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from boostlab.widgets.panel import Panel

_FIRST_FIT_SECONDS = 1.5
_SMALL_TABLE = 1_000_000  # cells. With more, the panel shows its progress at once instead of waiting for a picture
_KEEP: Any = object()
PathLike = str | os.PathLike[str]


class Lab:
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
        Start from a preset: "mean", "overfitting", "outliers", "base" or "line_search".
    view : name or None
        The view to open on.
    background : bool or None
        Fit on a worker thread. None does so in Jupyter, but not in scripts or Colab.
    **settings
        As for `update`.

    Examples
    --------
    >>> lab = Lab("concrete", n_stages=20)
    >>> lab.update(learner="ridge", loss="lad").wait().stage
    20
    >>> lab.stage = 5
    >>> lab.model.n_stages_
    5
    """

    def __init__(
        self,
        data: Any = None,
        target: Any = None,
        *,
        base: Any = _KEEP,
        controls: list[str] | None = None,
        lesson: str | None = None,
        view: str | None = None,
        background: bool | None = None,
        **settings: Any,
    ) -> None:
        settings |= {name: value for name, value in (("data", data), ("target", target)) if value is not None}
        settings |= {} if base is _KEEP else {"base": base}
        check_names(dict.fromkeys(set(controls or ()) - {"lesson", "files"}))
        self.controls = None if controls is None else list(controls)
        self.lesson = None if lesson is None else canonical("lesson", lesson, LESSONS)
        preset = LESSONS[self.lesson] if self.lesson else None
        start = change(change(None, **preset.settings) if preset else None, **settings)
        self._open(Session(start, can_use_threads() if background is None else background))
        self.show(view or (preset.view if preset else "overview"))
        self._first_fit(preset.stage if preset else None)

    def _open(self, session: Session) -> None:
        self.session = session
        self._panel: Panel | None = None
        self._picked: tuple[Any, Any] = (None, None)

    def _first_fit(self, stage: int | None) -> None:
        with suppress(KeyboardInterrupt):  # it acts as Stop, or the stages already fitted would be out of reach
            self.session.refit(self.session.settings, stage)
            if self._is_small:
                self.session.worker.idle.wait(_FIRST_FIT_SECONDS)

    @property
    def _is_small(self) -> bool:
        return bool(self.session.settings.data.frame.size <= _SMALL_TABLE)

    def update(self, **settings: Any) -> Self:
        """Change settings and refit. A bad value shows in the panel and in `error`; an unknown name raises.

        The names are those of `BoostedRegressor`, of `LineSearch`, of the learner's options and of the data.
        """
        check_names(settings)
        try:
            changed = change(self.session.settings, **settings)
        except (ValueError, TypeError) as error:
            self.session.set(error=str(error))
        else:
            # Someone looking inside a stage wants to see what the change does to that stage.
            self.session.refit(changed, self.session.wanted_stage if self.session.look.view == "inside" else None)
        return self

    def start_lesson(self, name: str | None) -> Self:
        """Switch to a lesson preset, or with None bring back all the controls."""
        self.lesson = None if name is None else canonical("lesson", name, LESSONS)
        if self.lesson is None:
            self.session.set()
            return self
        preset = LESSONS[self.lesson]
        self.session.look = replace(self.session.look, view=preset.view)
        self.session.refit(change(None, **preset.settings), preset.stage)
        return self

    def add_outlier(self, x: float, y: float) -> Self:
        """Add a training point to simulated data."""
        return self.update(added=[*self.session.settings.added, (x, y)])

    def wait(self) -> Self:
        """Block until the fit in flight has ended."""
        self.session.wait()
        return self

    def stop(self) -> Self:
        """End the fit in flight after its current stage, and keep what it has."""
        self.session.stop()
        return self

    def show(self, view: str | None = None, **choices: Any) -> Self:
        """Change the view, or its `target`, its `against` and `second` columns, or its `zoom`. Nothing is refitted."""
        settings, look = self.session.settings, self.session.look
        known = {"target": settings.target, "against": settings.data.columns, "second": settings.data.columns}
        for name, value in choices.items():
            if name not in (*known, "zoom"):
                raise unknown("choice", name, (*known, "zoom"))
            if name in known and value is not None and value not in known[name]:
                raise unknown(f"{name} column", value, known[name])
        choices = {"shown_target" if name == "target" else name: value for name, value in choices.items()}
        self.session.show(replace(look, view=self._view(view), **choices))
        return self

    def _view(self, view: str | None) -> str:
        aliases = {each.label: name for name, each in VIEWS.items()}
        return self.session.look.view if view is None else canonical("view", view, VIEWS, aliases)

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that apply, under the names that `update` takes."""
        return self.session.settings.flat()

    @property
    def error(self) -> str | None:
        """The message on screen, or None."""
        return self.session.error

    @property
    def stage(self) -> int:
        """The shown stage. 0 is the base."""
        return self.session.stage

    @stage.setter
    def stage(self, stage: int) -> None:
        last = np.inf if self.session.is_fitting else self._run.last
        check_number("stage", stage, whole=True, at_least=0, at_most=last)
        self.session.set(wanted_stage=int(stage))

    @property
    def row(self) -> Any:
        """The label of the row that is ringed in every chart, or None."""
        source, label = self._picked
        return label if self.session.run and source is self.session.run.settings.data else None

    @row.setter
    def row(self, label: Any) -> None:
        if label is not None and label not in self._run.problem.X.index[self._run.rows]:
            raise ValueError(f"The row {label!r} is not among the plotted rows.")
        self._picked = (self._run.settings.data, label)
        self.session.set()

    @property
    def _run(self) -> Run:
        if self.session.run is None and self.session.error is None:  # still fitting, or closed
            if not self.session.is_fitting:
                self.session.refit(self.session.settings, self.session.wanted_stage)
            self.session.wait()
        return self.session.subject().run

    @property
    def model(self) -> Any:
        """A plain fitted estimator, cut at the shown stage."""
        return self._run.model.truncated(self.stage)

    @property
    def scores(self) -> pd.DataFrame:
        """The score table, by target, split and model."""
        return results.scores(self._run, self.stage)

    @property
    def residuals(self) -> pd.DataFrame:
        """Every row's measured value, base, correction, prediction, residual and split at the shown stage."""
        return results.residuals(self._run, self.stage)

    @property
    def constants(self) -> pd.DataFrame:
        """The base's fitted constants, with their standard errors."""
        return self._run.model.constants_

    def predict(self, data: Any, **read_options: Any) -> pd.DataFrame:
        """Predict on another table or file. Rows outside the training range are marked."""
        return results.predictions(
            self._run, self.stage, open_source(data, results.reading_like(self._run) | read_options).frame
        )

    def verdict(self) -> Any:
        """The cross-validated `Comparison` of the current settings with the base."""
        result = self._subject("verdict").run.studies.get("verdict", ValueError("The verdict was stopped."))
        if isinstance(result, Exception):
            raise result
        return result

    def _subject(self, view: str | None) -> Any:
        name, _ = self._view(view), self._run
        self.session.wait(name)
        return self.session.subject(name)

    def frame(self, view: str | None = None) -> pd.DataFrame:
        """What a view draws at the shown stage, a row for each point."""
        return build_scene(self._subject(view)).frame(self.stage)

    def figure(self, view: str | None = None) -> "Figure":
        """A view at the shown stage as a matplotlib figure."""
        return exports.figure(self._subject(view), self.stage)

    def pin(self, name: str | None = None) -> Self:
        """Keep the shown run, to compare with later ones."""
        run, taken = self._run, {pin.name for pin in self.session.pins}
        if name in taken:
            raise ValueError(f"A run named {name!r} is pinned already.")
        name = name or next(f"Run {i}" for i in range(1, len(taken) + 2) if f"Run {i}" not in taken)
        settings = run.settings if run.finished else replace(run.settings, n_stages=run.last)
        self.session.keep([*self.session.pins, Pin(name, settings, run if run.finished else None)])
        self.session.set(notice=f"Pinned as {name}. Change a setting, then compare them in the Runs view.")
        return self

    @property
    def pins(self) -> pd.DataFrame:
        """The pinned runs, with the settings in which they differ from one another and from the current one."""
        return differences([Pin("Current", self.session.settings), *self.session.pins]).iloc[1:]

    def go_back(self, name: str) -> Self:
        """Return to a pinned run's settings."""
        by_name = {pin.name: pin for pin in self.session.pins}
        if name not in by_name:
            raise unknown("pinned run", name, by_name)
        self.session.refit(replace(by_name[name].settings))
        return self

    def clear_pins(self) -> Self:
        self.session.keep([])
        return self

    def sweep(self, setting: str, values: Any = None) -> Self:
        """Fit a run for each value of one setting, in place of any earlier sweep, and open the Runs view."""
        kept = [pin for pin in self.session.pins if not pin.swept]
        self.session.keep([*kept, *sweep(self.session.settings, setting, values)])
        return self.show("runs")

    def to_code(self) -> str:
        """Python that defines `model`, the shown model. A DataFrame given as data is called `data` in it."""
        return to_code(self._run, self.stage)

    def export(self, path: PathLike, view: str | None = None) -> None:
        """Write a view (.png, .svg, .pdf), its stages (.gif), the rows (.csv), a report (.html) or the code (.py)."""
        content = exports.render(Path(path).suffix.lower().removeprefix("."), self._subject(view), self.stage)
        self._write(path, content)

    def save(self, path: PathLike) -> None:
        """Save the settings, pins, seed and data as one JSON file. It warns of Python objects, which it leaves out."""
        self.wait()
        saved = self.session.saved()
        self._write(path, storage.dumps(saved))
        if reminder := storage.reminder(saved):
            self.session.set(notice=reminder)
            warnings.warn(reminder, stacklevel=2)

    def _write(self, path: PathLike, content: bytes) -> None:
        if str(Path(path).expanduser().resolve()) == self.session.saved().settings.data.path:
            raise ValueError(f"{path} is the file that the data came from. Choose another name.")
        storage.write_atomically(Path(path), content)

    @classmethod
    def load(cls, path: PathLike, *, background: bool | None = None, **objects: Any) -> Self:
        """Open a saved file. Pass any base, learner or transform that was a Python object."""
        saved = storage.loads(Path(path).expanduser().read_bytes(), **objects)
        lab = cls.__new__(cls)
        lab.controls = lab.lesson = None
        lab._open(Session(saved.settings, can_use_threads() if background is None else background))
        lab.session.pins = saved.pins
        lab._first_fit(saved.stage)
        return lab

    def play(self) -> Self:
        """Play through the stages in the displayed panel."""
        if self._panel:
            self._panel.canvas.send({"play": True})
        return self

    @property
    def widget(self) -> Any:
        """The ipywidget, for placing the panel in a layout of your own."""
        from boostlab.widgets.panel import Panel

        if self._panel is None:
            if self.session.run is None and not self.session.is_fitting:
                self._first_fit(self.session.wanted_stage)
            self._panel = Panel(self)
        return self._panel.root

    def close(self) -> None:
        """Close the widgets and free the fitted run. Using the lab again refits it."""
        self.session.release()
        if self._panel:
            self._panel.close()
        self._panel = None

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        view = {"version_major": 2, "version_minor": 0, "model_id": self.widget.model_id}
        bundle: dict[str, Any] = {"text/plain": repr(self), "application/vnd.jupyter.widget-view+json": view}
        note_display(self)
        if self.session.run:  # for viewers with no kernel, such as GitHub
            bundle["image/png"] = exports.render("png", self.session.subject(), self.stage, dpi=90)
        elif self._is_small:
            with suppress(Exception):  # the fit itself reports what is wrong
                bundle["image/png"] = exports.render("png", Subject(base_alone(self.session.settings)), 0, dpi=90)
        return bundle

    def __repr__(self) -> str:
        return f"<Lab: {self.session.settings.data.name}, stage {self.stage}>"
