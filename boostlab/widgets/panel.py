"""The panel's arrangement, and keeping it in step with the session."""

import ipywidgets
from traitlets import Bunch

from boostlab.charts.views import VIEWS, build_scene
from boostlab.charts.views.data import preview, row_details
from boostlab.drawing.scene import Note, Scene
from boostlab.experiment.run import Run
from boostlab.experiment.source import Keywords
from boostlab.experiment.studies import CLAIMS
from boostlab.options import Option
from boostlab.widgets.canvas import Canvas
from boostlab.widgets.commands import Commands
from boostlab.widgets.fields import Field
from boostlab.widgets.form import Form
from boostlab.widgets.kit import Kit, set_class
from boostlab.widgets.news import StatusLine, VerdictLine
from boostlab.widgets.steps import Steps
from boostlab.widgets.toolbar import Toolbar

_STAGE = Option("Stage", 0, "How many corrections are shown. Stage 0 is the base alone.")


class Panel:
    def __init__(self, commands: Commands) -> None:
        self.commands, self.session, self.kit = commands, commands.session, Kit()
        kit, guarded = self.kit, self.session.guarded
        self.steps, self.form, self.toolbar = Steps(commands, kit), Form(commands, kit), Toolbar(commands, kit)
        self.verdict, self.status = VerdictLine(commands, kit), StatusLine(commands, kit)
        self.slider = Field(kit, ipywidgets.IntSlider, _STAGE, guarded(self.session.scrub), "stage")
        self.canvas = kit.make(Canvas, "canvas")
        self.canvas.on_msg(guarded(lambda _, content, buffers: self._received(content)))
        self.canvas.observe(guarded(self._pick), "picked")
        form, bar = self.form, kit.box("stagebar", self.slider.widget, self.toolbar.choices)
        lines = (form.formula, form.fitted, self.verdict.widget, self.status.widget, form.predicting)
        main = kit.box("work", *lines, kit.box("stack", bar, self.canvas, form.code))
        self.root = kit.box("panel", self.steps.widget, kit.box("body", form.side, main))
        self._drawn: tuple[object, ...] = ()  # what the scene was last built from
        self._rows: tuple[object, ...] = ()
        self._is_rendering = False
        with self.session.changing():
            self.session.listeners.append(self.render)
        self.canvas.stage = self.slider.widget.value
        # Linked in the browser, so that scrubbing never waits for the kernel.
        kit.own(ipywidgets.jslink((self.slider.widget, "value"), (self.canvas, "stage")))

    def render(self) -> None:
        session, self._is_rendering = self.session, True
        try:
            self.steps.render()
            self.form.render()
            self._render_scene()
        finally:
            self._is_rendering = False
            self.status.render(shows_a_run=session.run is not None and not self._previews())
        self.verdict.render()
        self.toolbar.render()
        set_class(self.root, "crowded", len(self.toolbar.choices.children) > 1)
        # Not during a quick refit, or the charts would flicker while a slider moves.
        is_outdated = not session.is_current and (not session.is_fitting or session.is_slow)
        set_class(self.root, "stale", is_outdated and session.run is not None and not self._previews())

    def _previews(self) -> bool:
        """Whether to show the table alone: it has loaded, but nothing could be fitted to it."""
        session, run = self.session, self.session.run
        is_new = run is None or (run.settings.data is not session.settings.data and session.look.view == "data")
        return is_new and not session.is_fitting

    def _render_scene(self) -> None:
        session, run = self.session, self.session.run
        if run is None or self._previews():
            self._render_table()
            return
        data, is_whole = session.view_data(), run.finished or run.stopped
        self._render_rows(run)
        view = data.options.view
        studies = [(name in run.studies, name in CLAIMS and session.is_current) for name in VIEWS[view].studies]
        pins = [(pin.name, pin.settings, pin.run, pin.error) for pin in data.pins] if view == "runs" else None
        extras = (data.options.row in run.explanations, id(data.predicted))
        state = (run, data.options, data.last, is_whole, studies, pins, extras)
        if state != self._drawn:
            self._drawn = state
            if is_whole or not data.last:  # a piece sent before the browser has built the panel would be lost
                self.canvas.show(build_scene(data))
            else:
                self.canvas.grow(build_scene(data), state[:2])
        if not session.is_fitting or run is session.fit.run:
            # In separate messages: the browser may apply a value before its new range, clip it, and report that.
            self.slider.write(max=max(data.planned, self.slider.widget.max))
            self.slider.write(value=min(session.stage, data.last))
            self.slider.write(max=data.planned)

    def _render_table(self) -> None:
        source, is_fitting = self.session.settings.data, self.session.is_fitting
        if (source, is_fitting) != self._drawn:
            self._drawn, waiting = (source, is_fitting), Note("", "The charts appear with the first stage.")
            self.canvas.show(Scene([waiting, waiting] if is_fitting else [preview(source)], 0))

    def _render_rows(self, run: Run) -> None:
        if (run.problem, len(run.rows)) != self._rows:
            self._rows = (run.problem, len(run.rows))
            self.canvas.rows = dict(row_details(run))
        self.canvas.picked = self.session.ringed_row

    def _pick(self, change: Bunch) -> None:
        if not self._is_rendering:
            self.session.ring(change["new"])

    def _received(self, content: Keywords) -> None:
        if "lost" in content:
            with self.session.lock:
                self.canvas.start_over()
        elif "point" in content:
            self.commands.add_outlier(*content["point"])
        elif "remedy" in content and self.session.is_current:
            self.commands.apply_remedy(content["remedy"])
        elif "suggestion" in content and self.session.is_current:
            self.commands.apply_suggestion(content["suggestion"])

    def close(self) -> None:
        self.verdict.judge.is_on = False
        self.kit.close()
