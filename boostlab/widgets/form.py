"""The panel's controls: a sidebar of settings with drawers for the rest, and the rows that need the charts' width."""

from collections.abc import Collection
from functools import partial
from html import escape

import ipywidgets
from ipywidgets import Widget

from boostlab.experiment.code import to_code
from boostlab.experiment.lessons import LESSONS
from boostlab.experiment.pairs import format_constants
from boostlab.experiment.settings import SPECS
from boostlab.experiment.story import constants_story
from boostlab.loss.links import LOG
from boostlab.loss.losses import LOSSES
from boostlab.options import Option
from boostlab.widgets.brief import Brief
from boostlab.widgets.commands import Commands
from boostlab.widgets.controls import Controls, names_in
from boostlab.widgets.fields import Choice, Field, Typed
from boostlab.widgets.files import Files
from boostlab.widgets.kit import Kit, set_class
from boostlab.widgets.transfer import Transfer

# The sidebar's sections: the settings that are always in sight, and the drawers under them.
_SECTIONS = {
    "top": {"data": "Data and split", "simulation": "Simulation"},
    "main": {"learning": "Learner options", "transforms": "Transforms", "search": "Line search"},
    "more": {"lesson": "Lessons", "files": "Export and save", "code": "Show the code"},
}
_GROUPS = ("top", "main", "data", "simulation", "learning", "transforms", "search")
_SIDEBAR_LETTERS = 28  # what a box in the sidebar can show
_READING = Option("Reading options", "", "Settles what is ambiguous in this table's file, which is then read again.")
_NEW_ROWS = Option("Reading options for new rows", "", "For Predict on a file, where it differs from the table's file.")
_SHARES = Option("With each input's share", False, "Predict on a file also says how far each input moved each row.")
_LESSON = Option("Lesson", None, "A preset with a goal, and only the controls that it needs.")


class _Section:
    def __init__(self, kit: Kit, handles: list[Widget]) -> None:
        self.fields, self.drawer = kit.box("fields"), kit.box("drawer")
        self.widget = kit.box("section", self.fields, kit.box("handles", *handles), self.drawer)


class Form:
    def __init__(self, commands: Commands, kit: Kit) -> None:
        session, guarded = commands.session, commands.session.guarded
        self.commands, self.session, self.files = commands, session, Files(commands)
        upload = kit.make(Transfer, "transfer", "upload", actions=[self.files.table_action()], session=session)
        self.controls, self.brief = Controls(commands, kit, [upload]), Brief(session, kit)
        self.exports = kit.make(Transfer, "transfer", actions=self.files.actions(), session=session)
        self.reading = Typed(kit, _READING, guarded(self.files.reread), "typed", placeholder='decimal = ","')
        self.lesson = Choice(kit, _LESSON, guarded(commands.start_lesson), "picker")
        self.code, self.fitted = (kit.make(ipywidgets.HTML, name) for name in ("code", "fitted"))
        self.handles = {
            name: kit.button(text, "", guarded(partial(self.toggle, name)), "handle")
            for drawers in _SECTIONS.values()
            for name, text in drawers.items()
        }
        self.sections = {
            name: _Section(kit, [self.handles[each] for each in drawers]) for name, drawers in _SECTIONS.items()
        }
        settings = kit.box("settings", *(section.widget for section in self.sections.values()))
        self.side = kit.box("side", settings, self._history(kit), self.controls.readouts)
        self.formula, self.predicting = kit.box("model"), self._predicting(kit)
        self.open: str | None = None
        self._shown: tuple[object, ...] = ()  # what the controls were last arranged for
        self._was_refused, self._view = False, session.look.view

    def _history(self, kit: Kit) -> Widget:
        commands, guarded = self.commands, self.session.guarded
        self.undo = kit.button("Undo", "Take back the last step.", guarded(commands.undo))
        self.redo = kit.button("Redo", "Make again the step that Undo took back.", guarded(commands.redo))
        reset = kit.button("Reset settings", "Back to how this table or lesson opened.", guarded(commands.reset))
        pin = kit.button("Pin", "Keep this run, to compare with others in the Runs view.", guarded(commands.pin))
        return kit.box("history", self.undo, self.redo, reset, pin)

    def _predicting(self, kit: Kit) -> Widget:
        files, guarded = self.files, self.session.guarded
        button = kit.make(Transfer, "transfer", "main", actions=[files.predict_action()], session=self.session)
        shares = Field(kit, ipywidgets.Checkbox, _SHARES, partial(setattr, files, "shares"), "switch", indent=False)
        options = Typed(
            kit, _NEW_ROWS, guarded(files.repredict), "typed", placeholder="Seldom needed: skip_lines = [1]"
        )
        return kit.box("predicting", button, shares.widget, options.widget)

    def toggle(self, name: str) -> None:
        with self.session.changing():
            self.open = None if name == self.open else name

    def render(self) -> None:
        session, files = self.session, self.files
        if self.open == "code" and session.look.view != self._view:  # it would cover the view just asked for
            self.open = None
        self._view = session.look.view
        if self._was_refused and not session.refusal:  # a control may still hold what was refused
            self._shown = ()
            files.forget_unread()
        self._was_refused = bool(session.refusal)
        loss = session.run and (session.run.settings.loss, session.run.loss)
        choices = (session.look.shown_target, self.commands.lesson, self.open, self.controls.wants_formula)
        state = (session.settings, loss, choices, files.reading(), files.is_stuck)
        # Only on a change, or the worker's news would drag a slider back from under the user's hand.
        if state != self._shown:
            self._shown = state
            self._arrange()
        self.brief.render()
        self.undo.disabled = not (session.history.past or session.refusal)
        self.redo.disabled = not session.history.future
        set_class(self.predicting, "hidden", session.look.view != "predict")
        set_class(self.fitted, "outdated", not session.is_current)
        if not session.is_fitting:
            run = session.run if session.is_current else None
            self.fitted.value = escape(constants_story(run)) if run else ""
            set_class(self.fitted, "hidden", not self.fitted.value)
            if self.open == "code":
                self.code.value = f"<pre>{escape(to_code(run, session.stage) if run else 'There is no model.')}</pre>"

    def _arrange(self) -> None:
        lesson, names = LESSONS.get(self.commands.lesson or ""), self._names()
        wanted = self.commands.controls if self.commands.controls is not None else lesson.controls if lesson else None
        self.lesson.offer({None: "None"} | {name: each.title for name, each in LESSONS.items()}, self.commands.lesson)
        if wanted is None:
            fields = {section: self.controls.widgets(names.get(section, [])) for section in _SECTIONS}
            fields["top"] += self._reading() if self.files.is_stuck else []
            drawers = [name for name in self.handles if names.get(name, True)]
        else:
            picker = [self.lesson.widget] if self.commands.controls is None or "lesson" in wanted else []
            chosen = [name for group in _GROUPS for name in names[group] if _is_wanted(name, wanted)]
            # The goal's card grows when it is met, so it goes last: no slider may move under the user's hand.
            challenge, goal = ([self.brief.challenge], [self.brief.goal]) if lesson else ([], [])
            fields = {"top": [*picker, *challenge], "main": self.controls.widgets(chosen), "more": goal}
            drawers = ["files", "code"] if "files" in wanted else []
        has_formula = (wanted is None or not {"base", "constants"}.isdisjoint(wanted)) and self.controls.takes_formula()
        self.formula.children = self.controls.widgets(["formula", *names["wide"]] if has_formula else [])
        for name, handle in self.handles.items():
            set_class(handle, "open", name == self.open)
            set_class(handle, "hidden", name not in drawers)
        for name, section in self.sections.items():
            own = [each for each in drawers if each in _SECTIONS[name]]
            section.fields.children = fields[name]
            section.drawer.children = self._drawer(self.open, names) if self.open and self.open in own else []
            set_class(section.widget, "hidden", not (fields[name] or own))
        set_class(self.code, "hidden", self.open != "code" or "code" not in drawers)

    def _names(self) -> dict[str, list[str]]:
        """The settings that apply, by group. Counts have their exposure in sight, and many constants a wide box."""
        settings, run = self.session.settings, self.session.run
        names = {group: names_in(group, settings) for group in _GROUPS}
        if "exposure" in names["data"] and (settings.exposure is not None or (run and LOSSES[run.loss].link is LOG)):
            names["data"].remove("exposure")
            names["top"].append("exposure")
        is_long = len(format_constants(settings.constants)) > _SIDEBAR_LETTERS and self.controls.takes_formula()
        names["wide"] = ["constants"] if is_long and "constants" in names["top"] else []
        names["top"] = [name for name in names["top"] if name not in names["wide"]]
        return names

    def _drawer(self, name: str, names: dict[str, list[str]]) -> list[Widget]:
        others = {"files": [self.exports], "code": [], "lesson": [self.lesson.widget]}
        if name in others:
            return others[name]
        reading = self._reading() if name == "data" and not self.files.is_stuck else []
        return [*self.controls.widgets(names[name]), *reading]

    def _reading(self) -> list[Widget]:
        reading = self.files.reading()
        if reading:
            self.reading.show(reading[1])
        return [self.reading.widget] if reading else []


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
