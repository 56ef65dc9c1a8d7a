"""The four steps, each with the tabs of its views."""

from collections.abc import Callable
from functools import partial

import anywidget
import ipywidgets

from boostlab.charts.views import STEPS, VIEWS
from boostlab.widgets.commands import Commands
from boostlab.widgets.kit import Kit, set_class, static


class _Frame(anywidget.AnyWidget):
    """The Full screen button, and what else only the browser can do for the panel."""

    _esm = static("frame.js")


class Steps:
    def __init__(self, commands: Commands, kit: Kit) -> None:
        self.session = commands.session

        def show(name: str) -> Callable[[], object]:
            return self.session.guarded(partial(commands.show, name))

        self.tabs = {name: kit.button(view.label, view.help, show(name), "tab") for name, view in VIEWS.items()}
        self.steps: dict[str, ipywidgets.Box] = {}
        for number, (step, help) in enumerate(STEPS.items(), 1):
            title = kit.make(ipywidgets.HTML, "title", value=f'<span title="{help}"><i>{number}</i>{step}</span>')
            tabs = [tab for name, tab in self.tabs.items() if VIEWS[name].step == step]
            self.steps[step] = kit.box("step", title, *tabs)
        self.widget = kit.box("steps", *self.steps.values(), kit.make(_Frame, "frame"))

    def render(self) -> None:
        for step, box in self.steps.items():
            set_class(box, "open", step == VIEWS[self.session.look.view].step)
        for name, tab in self.tabs.items():
            is_open = name == self.session.look.view
            set_class(tab, "open", is_open)
            set_class(tab, "hidden", not (is_open or VIEWS[name].applies(self.session.settings)))
