"""The upper part of the panel: the main controls, and drawers with the rest."""

from collections.abc import Callable
from html import escape
from typing import TYPE_CHECKING, Any

import ipywidgets

from boostlab.experiment.code import to_code
from boostlab.experiment.lessons import LESSONS
from boostlab.experiment.pairs import format_pairs, parse_pairs
from boostlab.experiment.settings import SPECS
from boostlab.options import Option
from boostlab.widgets.controls import Controls, names_in
from boostlab.widgets.fields import Choice, Typed
from boostlab.widgets.files import Files
from boostlab.widgets.kit import Kit, set_class
from boostlab.widgets.transfer import Transfer

if TYPE_CHECKING:
    from boostlab.widgets.lab import Lab

DRAWERS = {
    "data": "Data and split",
    "simulation": "Simulation",
    "learning": "Learner options",
    "transforms": "Transforms",
    "search": "Line search",
    "files": "Export and save",
    "code": "Show the code",
    "lesson": "Lessons",
}
_GROUPS = ("top", "main", "data", "simulation", "learning", "transforms", "search")
_READING = Option("Reading options", "", "Settles what is ambiguous in the uploaded file, which is then read again.")
_LESSON = Option("Lesson", None, "A preset with a challenge, and only the controls that it needs.")


class Form:
    def __init__(self, lab: "Lab", kit: Kit, guarded: Callable[..., Any]) -> None:
        self.lab, self.session, self.kit, self.guarded = lab, lab.session, kit, guarded
        self.files = Files(lab.session)
        upload = kit.make(Transfer, "transfer", "upload", actions=[self.files.table_action()], guarded=guarded)
        self.controls = Controls(lab, kit, guarded, [upload])
        self.exports = kit.make(Transfer, "transfer", actions=self.files.actions(), guarded=guarded)
        reread = guarded(lambda text: self.files.reread(parse_pairs(text)))
        self.reading = Typed(kit, _READING, reread, "formula", placeholder='decimal = ",", dayfirst = True')
        self.lesson = Choice(kit, _LESSON, guarded(lab.start_lesson), "roomy")
        self.code, self.challenge, self.fitted = (
            kit.make(ipywidgets.HTML, name) for name in ("code", "challenge", "fitted")
        )
        self.handles = {name: kit.make(ipywidgets.Button, "handle", description=text) for name, text in DRAWERS.items()}
        for name, handle in self.handles.items():
            handle.on_click(guarded(lambda _, name=name: self.toggle(name)))
        self.open: str | None = None
        self.top, self.main, self.bar, self.drawer = (kit.box(name) for name in ("row", "row", "handles", "drawer"))
        self.widgets = [self.top, self.fitted, self.main, self.bar, self.drawer]
        self._shown: Any = None
        self._upload: Any = None

    def toggle(self, name: str) -> None:
        self.open = None if name == self.open else name
        self.session.set()

    def render(self) -> None:
        session, files = self.session, self.files
        if files.upload is not self._upload:  # a new table needs its roles chosen, or its reading settled
            self._upload, self.open = files.upload, "data"
        state = (session.settings, session.look.shown_target, self.lab.lesson, self.open, files.upload is None)
        # Only on a change, or the worker's news would drag a slider back from under the user's hand.
        if state != self._shown:
            self._shown = state
            self._arrange()
        run = session.run
        if not session.is_fitting:
            self.fitted.value = _constants(run) if run and run.settings.constants else ""
            if self.open == "code":
                self.code.value = f"<pre>{escape(to_code(run, session.stage))}</pre>" if run else ""

    def _arrange(self) -> None:
        settings, lesson = self.session.settings, LESSONS.get(self.lab.lesson or "")
        names = {group: names_in(group, settings) for group in _GROUPS}
        wanted = self.lab.controls if self.lab.controls is not None else lesson.controls if lesson else None
        self.lesson.offer({None: "None"} | {name: each.title for name, each in LESSONS.items()}, self.lab.lesson)
        self.challenge.value = escape(lesson.challenge) if lesson else ""
        if wanted is None:
            top, main = self.controls.widgets(names["top"]), self.controls.widgets(names["main"])
            drawers = [name for name in DRAWERS if names.get(name, True)]
        else:
            picker = [self.lesson.widget] if self.lab.controls is None or "lesson" in wanted else []
            top = [*picker, *([self.challenge] if lesson else [])]
            main = self.controls.widgets(
                [name for group in _GROUPS for name in names[group] if _is_wanted(name, wanted)]
            )
            drawers = ["files", "code"] if "files" in wanted else []
        self.top.children, self.main.children = top, main
        self.bar.children = [self.handles[name] for name in drawers]
        for name, handle in self.handles.items():
            set_class(handle, "open", name == self.open)
        self.drawer.children = self._drawer(self.open, names) if self.open in drawers else []

    def _drawer(self, name: Any, names: dict[str, list[str]]) -> list[Any]:
        if name not in names:
            return [{"files": self.exports, "code": self.code, "lesson": self.lesson.widget}[name]]
        self.reading.show(format_pairs(self.files.read_options))
        return self.controls.widgets(names[name]) + (
            [self.reading.widget] if name == "data" and self.files.upload else []
        )


def _is_wanted(name: str, wanted: Any) -> bool:
    """Whether a `controls=` list asks for a control, by its name or by a name that stands for it."""
    if name == "target":
        return False
    stands_for = {"shown_target": "target", "constants": "base", "quantile": "loss"}.get(name)
    is_search = "line_search" in wanted and name in SPECS and SPECS[name].group == "search"
    return is_search or any(each in wanted for each in (name, name.partition("__")[2], stands_for))


def _constants(run: Any) -> str:
    table = run.model.constants_
    several = len(run.problem.targets) > 1
    parts = [
        f"{name}{f' ({target})' * several} = {value:.5g} ± {error:.2g}"
        for target, name, value, error in table.to_numpy()
    ]
    return escape("Fitted on the training rows: " + ", ".join(parts))
