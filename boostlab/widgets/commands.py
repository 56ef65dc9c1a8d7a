"""What can be done to a panel, from its controls or from Python. No command waits for a fit in the background."""

import time
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any, Literal, Self

from boostlab.charts.views import VIEWS
from boostlab.experiment import storage
from boostlab.experiment.changes import change, check_names, has_simulated_base
from boostlab.experiment.history import History, Work
from boostlab.experiment.lessons import LESSONS
from boostlab.experiment.pins import Pin, sweep
from boostlab.experiment.problem import new_names
from boostlab.experiment.run import Run
from boostlab.experiment.settings import Settings
from boostlab.experiment.source import Keywords, label
from boostlab.experiment.studies import remedy
from boostlab.experiment.suggestions import adoption
from boostlab.names import canonical, unknown
from boostlab.tables import OptionNeeded
from boostlab.widgets.session import Session

_GESTURE_SECONDS = 0.6  # moves of one slider that are no further apart are one step for Undo
_OWN_BASE = "Your own base is kept. “How wrong the base is” moves only the simulation's, which Reset brings back."


class Commands:
    """Each command that changes the work is one step in its history."""

    def __init__(self, session: Session, controls: list[str] | None = None) -> None:
        self.session, self.controls = session, controls
        self._gesture: tuple[str, Settings | None, float] = ("", None, 0.0)  # the slider, what it last made, and when

    def _step(self, edit: Callable[[Work], Work], notice: str = "", view: str | None = None) -> Self:
        self.session.move(lambda history: history.then(edit(history.present)), notice, view)
        return self

    def update(self, **settings: Any) -> Self:
        """Change settings and refit. A bad value shows in the panel and in `error`; an unknown name raises.

        The names are those of `BoostedRegressor`, of `LineSearch`, of the learner's options and of the data.
        """
        check_names(settings)
        return self._change(settings, History.then)

    def slide(self, name: str, value: float) -> Self:
        """`update` for a slider, which reports many values in one drag."""
        slider, made, when = self._gesture
        goes_on = slider == name and made is self.session.settings and time.monotonic() < when + _GESTURE_SECONDS
        before = self.session.settings
        self._change({name: value}, History.amended if goes_on else History.then)
        if self.session.settings is not before:
            self._gesture = (name, self.session.settings, time.monotonic())
        return self

    def reread(self, read_options: Keywords | None) -> Self:
        """`update` for the Reading options box, so that any advice names the box."""
        return self._change({"read_options": read_options}, History.then, "box")

    def _change(
        self,
        settings: Keywords,
        record: Callable[[History, Work], History],
        place: Literal["box", "read_options"] = "read_options",
    ) -> Self:
        session = self.session

        def move(history: History) -> History:
            work = history.present.changed(**settings)
            if session.look.view == "inside" and "data" not in settings:  # to see what the change does to this stage
                work = replace(work, stage=history.present.stage)
            return record(history, work)

        is_moot = list(settings) == ["base_error"] and not has_simulated_base(session.settings)
        try:
            session.move(move, _OWN_BASE if is_moot else "")
        except OptionNeeded as error:
            session.refuse(ValueError(error.worded(place)))
        except (ValueError, TypeError) as error:
            session.refuse(error)
        return self

    def fit_constants(self) -> Self:
        """Fit the names in the formula that are not columns, as constants with no starting values."""
        settings = self.session.settings
        return self.update(constants=(settings.constants or {}) | dict.fromkeys(new_names(settings)))

    def apply_remedy(self, caution: int = 0) -> Self:
        """Change the split or the inputs as one of the verdict's `cautions` advises."""
        return self.update(**remedy(self._studied("verdict"), caution))

    def apply_suggestion(self, number: int = 0) -> Self:
        """Make one of the Formula view's suggestions the shown target's base. 0 is the chosen one."""
        return self.update(**adoption(self._studied("suggestions"), self.session.view_data().j, number))

    def _studied(self, study: str) -> Run:
        """The current run, for a study's result. A click comes after that, so it need not wait."""
        return self.session.current_run()

    def add_outlier(self, x: float, y: float) -> Self:
        """Add a training point to simulated data."""
        return self.update(added=[*self.session.settings.added, (x, y)])

    def undo(self) -> Self:
        """Take back the last step: a change, a pin, a lesson, a new table or opened work. A refused change counts."""
        self.session.move(lambda history: history if self.session.refusal else history.undone())
        return self

    def redo(self) -> Self:
        """Make again the step that `undo` took back."""
        self.session.move(History.redone)
        return self

    def reset(self) -> Self:
        """Return to the settings that this table or lesson opened with. The pins stay."""

        def edit(work: Work) -> Work:
            return replace(work, settings=work.opened, stage=work.home_stage)

        return self._step(edit)

    def stop(self) -> Self:
        """End the fit in flight after its current stage, and keep what it has."""
        self.session.stop()
        return self

    def resume(self) -> Self:
        """Go on with the work that `stop` ended."""
        self.session.resume()
        return self

    @property
    def lesson(self) -> str | None:
        return self.session.work.lesson

    def start_lesson(self, name: str | None) -> Self:
        """Switch to a lesson preset, or with None go back to all the controls and to the work that it interrupted."""
        if name is None:
            return self._step(Work.after_lesson)
        lesson = canonical("lesson", name, LESSONS)
        preset = LESSONS[lesson]
        settings = change(None, **preset.settings)
        return self._step(lambda work: work.in_lesson(lesson, settings, preset.stage), view=preset.view)

    def open_work(self, content: bytes, **objects: object) -> Self:
        """Open the content of a saved file in this panel, in place of its settings and pins."""
        saved = storage.loads(content, **objects)
        return self._step(lambda work: work.with_settings(saved.settings, saved.stage).with_pins(saved.pins))

    def show(self, view: str | None = None, **choices: Hashable) -> Self:
        """Change the view, or its `target`, its `against` and `second` columns, or its `zoom`. Nothing is refitted."""
        settings = self.session.settings
        known = {"target": settings.target, "against": settings.data.columns, "second": settings.data.columns}
        changes: Keywords = {"view": self._view(view)}
        for name, value in choices.items():
            if name not in (*known, "zoom"):
                raise unknown("choice", name, (*known, "zoom"))
            if name in known and value is not None and (value := label(value)) not in known[name]:
                raise unknown(f"{name} column", value, known[name])
            changes["shown_target" if name == "target" else name] = value
        self.session.show(replace(self.session.look, **changes))
        return self

    def _view(self, view: str | None) -> str:
        aliases = {each.label: name for name, each in VIEWS.items()}
        return self.session.look.view if view is None else canonical("view", view, VIEWS, aliases)

    def pin(self, name: str | None = None) -> Self:
        """Keep the run that the controls describe, at the shown stage, to compare with later ones."""
        session = self.session
        if session.failure:
            raise ValueError(f"There is no run to pin. {session.failure}")
        taken = {pin.name for pin in session.work.pins}
        if name in taken:
            raise ValueError(f"A run named {name!r} is pinned already.")
        name = name or next(f"Run {i}" for i in range(1, len(taken) + 2) if f"Run {i}" not in taken)
        run = session.fit.run
        stage = session.stage if run and run.stopped and not session.is_fitting else session.work.stage
        pin = Pin(name, session.settings, stage=stage)
        notice = f"Pinned as {name}. Change a setting, then compare them in the Runs view."
        return self._step(lambda work: work.with_pins([*work.pins, pin]), notice)

    def go_back(self, name: str) -> Self:
        """Return to a pinned run's settings and stage."""
        by_name = {pin.name: pin for pin in self.session.work.pins}
        if name not in by_name:
            raise unknown("pinned run", name, by_name)
        return self._step(lambda work: work.with_settings(by_name[name].settings, by_name[name].stage))

    def clear_pins(self) -> Self:
        return self._step(lambda work: work.with_pins([]))

    def sweep(self, setting: str, values: Iterable[object] | None = None) -> Self:
        """Fit a run for each value of one setting, in place of any earlier sweep, and open the Runs view."""

        def edit(work: Work) -> Work:
            kept = [pin for pin in work.pins if not pin.swept]
            return work.with_pins([*kept, *sweep(work.settings, setting, values)])

        return self._step(edit, view="runs")
