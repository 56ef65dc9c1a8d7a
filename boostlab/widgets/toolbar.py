"""The choice of view, and the controls that belong to the one on show."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import ipywidgets

from boostlab.charts.views import VIEWS
from boostlab.experiment.pins import sweepable
from boostlab.options import Option
from boostlab.widgets.fields import Choice, Field
from boostlab.widgets.kit import Kit

if TYPE_CHECKING:
    from boostlab.widgets.lab import Lab

_AGAINST = Option("Against", None, "The column along the horizontal axis.")
_SECOND = Option("Map by", None, "The vertical axis of the residual map.")
_ZOOM = Option(
    "Zoom", False, "Fit the axes to the shown stage. Off, they hold still, so that residuals visibly shrink."
)
_SWEEP = Option("Sweep", None, "Fit several values of one setting.")
_BACK = Option("Go back to", None, "Return to a pinned run's settings.")


class Toolbar:
    def __init__(self, lab: "Lab", kit: Kit, guarded: Callable[..., Any]) -> None:
        self.session = lab.session

        def chooser(name: str) -> Any:
            return guarded(lambda value: lab.show(**{name: value}))

        def button(label: str, help: str, act: Callable[[], Any]) -> Any:
            made = kit.make(ipywidgets.Button, "button", description=label, help=help)
            made.on_click(guarded(lambda _: act()))
            return made

        tips = [view.help for view in VIEWS.values()]
        self.tabs = Choice(
            kit, Option("", None, ""), chooser("view"), "tabs", kind=ipywidgets.ToggleButtons, tooltips=tips
        )
        self.against, self.second = Choice(kit, _AGAINST, chooser("against")), Choice(kit, _SECOND, chooser("second"))
        self.zoom = Field(kit, ipywidgets.Checkbox, _ZOOM, chooser("zoom"), "switch", indent=False)
        self.sweep = Choice(kit, _SWEEP, guarded(lambda name: name and lab.sweep(name)))
        self.back = Choice(kit, _BACK, guarded(lambda name: name and lab.go_back(name)))
        self.clear = button("Clear", "Forget the pinned runs.", lab.clear_pins)
        self.pin = button("Pin", "Keep this run, to compare with others in the Runs view.", lab.pin)
        self.stop = button("Stop", "End the work in progress and keep what it has.", self._stop_or_resume)
        self.choices = kit.box("choices")
        self._shown: Any = None

    def _can_resume(self) -> bool:
        return self.session.halted and self.session.activity is None

    def _stop_or_resume(self) -> None:
        self.session.resume() if self._can_resume() else self.session.stop()

    def render(self) -> None:
        session = self.session
        self.stop.description = "Resume" if self._can_resume() else "Stop"
        self.stop.disabled = session.activity is None and not session.halted
        state = (session.look, session.settings, session.run and session.run.problem, tuple(session.pins))
        if state != self._shown:
            self._shown = state
            self.tabs.offer({name: view.label for name, view in VIEWS.items()}, session.look.view)
            self.choices.children = self._run_choices() if session.look.view == "runs" else self._view_choices()

    def _view_choices(self) -> list[Any]:
        if self.session.run is None:
            return []
        subject = self.session.subject()
        columns = {name: str(name) for name in subject.run.problem.frame.columns}
        self.against.offer(columns, subject.against)
        self.zoom.show(bool(subject.look.zoom))
        fields = {"against": self.against, "zoom": self.zoom}
        if subject.second is not None:
            self.second.offer(columns, subject.second)
            fields = {"against": self.against, "second": self.second, "zoom": self.zoom}
        return [field.widget for name, field in fields.items() if name in VIEWS[subject.look.view].choices]

    def _run_choices(self) -> list[Any]:
        settings, pins = self.session.settings, self.session.pins
        self.sweep.offer({None: "Choose…"} | {name: settings.option(name).label for name in sweepable(settings)}, None)
        self.back.offer({None: "Choose…"} | {pin.name: pin.name for pin in pins}, None)
        return [self.sweep.widget, *([self.back.widget, self.clear] if pins else [])]
