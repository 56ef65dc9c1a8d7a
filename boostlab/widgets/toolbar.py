"""The controls that belong to the view on show."""

import ipywidgets
from ipywidgets import Widget

from boostlab.charts.views import VIEWS
from boostlab.experiment.pins import sweepable
from boostlab.options import Option
from boostlab.widgets.commands import Commands
from boostlab.widgets.fields import Choice, Field, OnEdit
from boostlab.widgets.kit import Kit

_AGAINST = Option("Against", None, "The column along the horizontal axis.")
_SECOND = Option("Map by", None, "The vertical axis of the residual map.")
_ZOOM = Option(
    "Zoom", False, "Fit the axes to the shown stage. Off, they hold still, so that residuals visibly shrink."
)
_SWEEP = Option("Sweep", None, "Fit several values of one setting.")
_BACK = Option("Go back to", None, "Return to a pinned run's settings.")


class Toolbar:
    def __init__(self, commands: Commands, kit: Kit) -> None:
        self.session, guarded = commands.session, commands.session.guarded

        def chooser(name: str) -> OnEdit:
            return guarded(lambda value: commands.show(**{name: value}))

        self.against, self.second = Choice(kit, _AGAINST, chooser("against")), Choice(kit, _SECOND, chooser("second"))
        self.zoom = Field(kit, ipywidgets.Checkbox, _ZOOM, chooser("zoom"), "switch", indent=False)
        self.sweep = Choice(kit, _SWEEP, guarded(lambda name: name and commands.sweep(name)))
        self.back = Choice(kit, _BACK, guarded(lambda name: name and commands.go_back(name)))
        self.clear = kit.button("Clear", "Forget the pinned runs.", guarded(commands.clear_pins))
        self.choices = kit.box("choices")
        self._shown: tuple[object, ...] = ()  # what the choices were last offered for

    def render(self) -> None:
        session = self.session
        problem = session.run and session.run.problem
        state = (session.look, session.settings, problem, session.work.pins, session.complaint)
        if state != self._shown:
            self._shown = state
            self.choices.children = self._run_choices() if session.look.view == "runs" else self._view_choices()

    def _view_choices(self) -> list[Widget]:
        if self.session.run is None:
            return []
        data = self.session.view_data()
        columns = {name: str(name) for name in data.run.problem.frame.columns}
        self.against.offer(columns, data.against)
        self.zoom.show(bool(data.options.zoom))
        fields: dict[str, Field] = {}
        if len(columns) > len(data.run.problem.targets) + 1 or data.options.against is not None:
            fields["against"] = self.against
        if data.second is not None:
            self.second.offer(columns, data.second)
            fields["second"] = self.second
        fields["zoom"] = self.zoom
        return [field.widget for name, field in fields.items() if name in VIEWS[data.options.view].choices]

    def _run_choices(self) -> list[Widget]:
        settings, pins = self.session.settings, self.session.pins
        self.sweep.offer({None: "Choose…"} | {name: settings.option(name).label for name in sweepable(settings)}, None)
        self.back.offer({None: "Choose…"} | {pin.name: pin.name for pin in pins}, None)
        return [self.sweep.widget, *([self.back.widget, self.clear] if pins else [])]
