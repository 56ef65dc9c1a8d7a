"""The upper part of the panel: the main controls, and drawers with the rest."""

from collections.abc import Collection
from functools import partial
from html import escape

import ipywidgets
from ipywidgets import Widget

from boostlab.experiment.code import to_code
from boostlab.experiment.lessons import LESSONS
from boostlab.experiment.settings import SPECS
from boostlab.experiment.story import constants_story
from boostlab.options import Option
from boostlab.widgets.commands import Commands
from boostlab.widgets.controls import Controls, names_in
from boostlab.widgets.fields import Choice, Field, Typed
from boostlab.widgets.files import Files
from boostlab.widgets.kit import Kit, set_class
from boostlab.widgets.transfer import Transfer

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
_READING = Option("Reading options", "", "Settles what is ambiguous in this table's file, which is then read again.")
_NEW_ROWS = Option("Reading options for new rows", "", "For Predict on a file, where it differs from the table's file.")
_SHARES = Option("With each input's share", False, "Predict on a file also says how far each input moved each row.")
_LESSON = Option("Lesson", None, "A preset with a challenge, and only the controls that it needs.")


class Form:
    def __init__(self, commands: Commands, kit: Kit) -> None:
        session, guarded = commands.session, commands.session.guarded
        self.commands, self.session, self.files = commands, session, Files(commands)
        upload = kit.make(Transfer, "transfer", "upload", actions=[self.files.table_action()], session=session)
        self.controls = Controls(commands, kit, [upload])
        self.exports = kit.make(Transfer, "transfer", actions=self.files.actions(), session=session)
        example = 'decimal = ",", dayfirst = True'
        self.reading = Typed(kit, _READING, guarded(self.files.reread), "formula", placeholder=example)
        self.new_rows = Typed(kit, _NEW_ROWS, guarded(self.files.repredict), "roomy", placeholder="skip_lines = [1]")
        self.shares = Field(
            kit, ipywidgets.Checkbox, _SHARES, partial(setattr, self.files, "shares"), "switch", indent=False
        )
        self.lesson = Choice(kit, _LESSON, guarded(commands.start_lesson), "roomy")
        self.code, self.challenge, self.fitted = (
            kit.make(ipywidgets.HTML, name) for name in ("code", "challenge", "fitted")
        )
        self.handles = {
            name: kit.button(text, "", guarded(partial(self.toggle, name)), "handle") for name, text in DRAWERS.items()
        }
        self.undo = kit.button("Undo", "Take back the last step.", guarded(commands.undo))
        self.redo = kit.button("Redo", "Make again the step that Undo took back.", guarded(commands.redo))
        reset = kit.button("Reset settings", "Back to how this table or lesson opened.", guarded(commands.reset))
        self.history = kit.box("history", self.undo, self.redo, reset)
        self.open: str | None = None
        self.top, self.main, self.bar, self.drawer = (kit.box(name) for name in ("row", "row", "handles", "drawer"))
        self.widgets = [self.top, self.fitted, self.main, self.bar, self.drawer, self.controls.readouts]
        self._shown: tuple[object, ...] = ()  # what the controls were last arranged for
        self._uploads, self._was_refused = 0, False

    def toggle(self, name: str) -> None:
        with self.session.changing():
            self.open = None if name == self.open else name

    def render(self) -> None:
        session, files = self.session, self.files
        if files.uploads != self._uploads:  # a new table needs its roles chosen, or its reading settled
            self._uploads, self.open = files.uploads, "data"
        if self._was_refused and not session.refusal:  # a control may still hold what was refused
            self._shown = ()
            files.forget_unread()
        self._was_refused = bool(session.refusal)
        loss = session.run and (session.run.settings.loss, session.run.loss)
        state = (session.settings, loss, session.look.shown_target, self.commands.lesson, self.open, files.reading())
        # Only on a change, or the worker's news would drag a slider back from under the user's hand.
        if state != self._shown:
            self._shown = state
            self._arrange()
        self.undo.disabled = not (session.history.past or session.refusal)
        self.redo.disabled = not session.history.future
        set_class(self.fitted, "outdated", not session.is_current)
        if not session.is_fitting:
            run = session.run if session.is_current else None
            self.fitted.value = escape(constants_story(run)) if run else ""
            if self.open == "code":
                self.code.value = f"<pre>{escape(to_code(run, session.stage))}</pre>" if run else "There is no model."

    def _arrange(self) -> None:
        settings, lesson = self.session.settings, LESSONS.get(self.commands.lesson or "")
        names = {group: names_in(group, settings) for group in _GROUPS}
        wanted = self.commands.controls if self.commands.controls is not None else lesson.controls if lesson else None
        self.lesson.offer({None: "None"} | {name: each.title for name, each in LESSONS.items()}, self.commands.lesson)
        self.challenge.value = escape(lesson.challenge) if lesson else ""
        if wanted is None:
            top, main = self.controls.widgets(names["top"]), self.controls.widgets(names["main"])
            drawers = [name for name in DRAWERS if names.get(name, True)]
        else:
            picker = [self.lesson.widget] if self.commands.controls is None or "lesson" in wanted else []
            top = [*picker, *([self.challenge] if lesson else [])]
            main = self.controls.widgets(
                [name for group in _GROUPS for name in names[group] if _is_wanted(name, wanted)]
            )
            drawers = ["files", "code"] if "files" in wanted else []
        self.top.children, self.main.children = top, main
        self.bar.children = [*(self.handles[name] for name in drawers), self.history]
        for name, handle in self.handles.items():
            set_class(handle, "open", name == self.open)
        self.drawer.children = self._drawer(self.open, names) if self.open and self.open in drawers else []

    def _drawer(self, name: str, names: dict[str, list[str]]) -> list[Widget]:
        others = {
            "files": [self.exports, self.new_rows.widget, self.shares.widget],
            "code": [self.code],
            "lesson": [self.lesson.widget],
        }
        if name in others:
            return others[name]
        widgets = self.controls.widgets(names[name])
        if name == "data" and (reading := self.files.reading()):
            self.reading.show(reading[1])
            widgets.append(self.reading.widget)
        return widgets


def _is_wanted(name: str, wanted: Collection[str]) -> bool:
    """Whether a `controls=` list asks for a control, by its name or by a name that stands for it."""
    if name == "target":
        return False
    stands_for = {
        "shown_target": "target",
        "constants": "base",
        "bounds": "base",
        "quantile": "loss",
        "power": "loss",
    }.get(name)
    is_search = "line_search" in wanted and name in SPECS and SPECS[name].group == "search"
    return is_search or any(each in wanted for each in (name, name.partition("__")[2], stands_for))
