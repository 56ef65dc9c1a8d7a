"""The panel's arrangement, and keeping it in step with the session."""

from collections.abc import Callable
from html import escape
from typing import TYPE_CHECKING, Any

import ipywidgets

from boostlab.charts.views import VIEWS, build_scene
from boostlab.charts.views.data import preview, row_details
from boostlab.drawing.scene import Note, Scene
from boostlab.experiment.story import story, verdict_story
from boostlab.options import Option
from boostlab.widgets.canvas import Canvas
from boostlab.widgets.fields import Field
from boostlab.widgets.form import Form
from boostlab.widgets.kit import Kit, set_class
from boostlab.widgets.session import message
from boostlab.widgets.toolbar import Toolbar

if TYPE_CHECKING:
    from boostlab.widgets.lab import Lab

_STAGE = Option("Stage", 0, "How many corrections are shown. Stage 0 is the base alone.")


class Panel:
    def __init__(self, lab: "Lab") -> None:
        self.lab, self.session, self.kit = lab, lab.session, Kit()
        kit = self.kit
        self.form, self.toolbar = Form(lab, kit, self.guarded), Toolbar(lab, kit, self.guarded)
        self.status = kit.make(ipywidgets.HTML, "status")
        scrubbed = self.guarded(lambda stage: self.session.set(wanted_stage=stage))
        self.slider = Field(kit, ipywidgets.IntSlider, _STAGE, scrubbed, "stage")
        self.canvas = kit.make(Canvas, "canvas")
        self.canvas.on_msg(self.guarded(lambda _, content, buffers: lab.add_outlier(*content["point"])))
        self.canvas.observe(self.guarded(self._pick), "picked")
        bar = kit.box("stagebar", self.slider.widget, self.toolbar.stop, self.toolbar.pin, self.toolbar.choices)
        self.root = kit.box("panel", *self.form.widgets, self.toolbar.tabs.widget, self.status, bar, self.canvas)
        self._drawn: Any = None
        self._rows: Any = None
        self._is_rendering = False
        self.session.set(listener=self.render)
        self.canvas.stage = self.slider.widget.value
        # Linked in the browser, so that scrubbing never waits for the kernel.
        kit.own(ipywidgets.jslink((self.slider.widget, "value"), (self.canvas, "stage")))

    def guarded(self, act: Callable[..., Any]) -> Callable[..., Any]:
        """`act`, with its errors shown in the panel. From a callback they would show nowhere."""

        def call(*arguments: Any) -> Any:
            try:
                return act(*arguments)
            except Exception as error:
                self.session.set(error=message(error))

        return call

    def render(self) -> None:
        self._is_rendering = True
        try:
            self.form.render()
            self._render_scene()
        finally:
            self._is_rendering = False
            self.status.value = self._status()
        self.toolbar.render()
        set_class(self.root, "stale", self.session.is_stale and self.session.run is not None and not self._previews())

    def _previews(self) -> bool:
        """Whether to show the table alone: it has loaded, but nothing could be fitted to it."""
        session = self.session
        is_new = session.run is None or session.run.settings.data is not session.settings.data
        return session.is_stale and is_new and (session.run is None or session.look.view == "data")

    def _render_scene(self) -> None:
        session, run = self.session, self.session.run
        if run is None or self._previews():
            state: Any = (session.settings.data, session.is_fitting)
            if state != self._drawn:
                self._drawn, waiting = state, Note("", "The charts appear with the first stage.")
                self.canvas.show(
                    Scene([waiting, waiting] if session.is_fitting else [preview(session.settings.data)], 0)
                )
            return
        subject, is_whole = session.subject(), run.finished or run.stopped
        self._render_rows(subject)
        studies = [name in run.studies for name in VIEWS[session.look.view].studies]
        pins = [(pin, pin.run, pin.error) for pin in session.pins] if session.look.view == "runs" else None
        state = (run, session.look, subject.last, is_whole, studies, pins)
        if state != self._drawn:
            self._drawn = state
            self.canvas.show(build_scene(subject)) if is_whole else self.canvas.grow(build_scene(subject), state[:2])
        if not session.is_fitting or run.settings is session.settings:
            # In separate messages: the browser may apply a value before its new range, clip it, and report that.
            self.slider.write(max=max(subject.planned, self.slider.widget.max))
            self.slider.write(value=min(session.stage, subject.last))
            self.slider.write(max=subject.planned)

    def _render_rows(self, subject: Any) -> None:
        run = subject.run
        if (run.problem, len(run.rows)) != self._rows:
            self._rows = (run.problem, len(run.rows))
            self.canvas.rows = row_details(run)
            self._labels = run.problem.X.index[run.rows]
        if self.lab.row is None:
            self.canvas.picked = None
        elif self.canvas.picked is None or list(self._labels[self.canvas.picked :][:1]) != [self.lab.row]:
            self.canvas.picked = next((i for i, label in enumerate(self._labels) if label == self.lab.row), None)

    def _pick(self, change: Any) -> None:
        if not self._is_rendering:
            self.lab.row = None if change["new"] is None else self._labels[change["new"]]

    def _status(self) -> str:
        session, run = self.session, self.session.run
        if session.error:
            old = (
                " The charts still show the last good run." if session.is_stale and run and not self._previews() else ""
            )
            return f'<div role="alert" class="boostlab-error">{escape(session.error + old)}</div>'
        said = verdict_story(run) if run and session.look.view == "verdict" and not session.is_fitting else ""
        if session.activity:
            label, share = session.activity
            bar = f'<progress value="{share:.2f}"></progress>' if share else "<progress></progress>"
            return f'<div role="status">{escape(said)} {bar} {escape(label)}…</div>'
        if session.halted and session.is_stale:
            said = "Stopped before there was a model. Press Resume to start again."
        text = session.notice or said or (story(run, session.subject().j) if run else "")
        return f'<div role="status">{escape(text)}</div>'

    def close(self) -> None:
        self.kit.close()
