"""A lesson's challenge, and how the run on screen stands against its goals."""

from html import escape

import ipywidgets

from boostlab.experiment.lessons import LESSONS, Lesson, Reading
from boostlab.experiment.run import Run
from boostlab.widgets.kit import Kit
from boostlab.widgets.session import Session


class Brief:
    def __init__(self, session: Session, kit: Kit) -> None:
        self.session = session
        self.challenge, self.goal = (kit.make(ipywidgets.HTML, name) for name in ("challenge", "goal"))
        self._shown: tuple[object, ...] = ()

    def render(self) -> None:
        session = self.session
        lesson, run = LESSONS.get(session.work.lesson or ""), session.run if session.is_current else None
        is_quick = session.is_fitting and not session.is_slow and self._shown[:1] == (lesson,)
        state = (lesson, run, run and run.finished)
        if state != self._shown and not is_quick:
            self._shown = state
            self.challenge.value = escape(lesson.challenge) if lesson else ""
            self.goal.value = _card(lesson, run) if lesson else ""


def _card(lesson: Lesson, run: Run | None) -> str:
    readings = lesson.readings(run)
    tone = "good" if all(each.is_met for each in readings) else "none"
    lines = "".join(map(_line, readings))
    return f'<div role="status" class="boostlab-{tone}">{lines}<p>{escape(lesson.outcome(readings))}</p></div>'


def _line(reading: Reading) -> str:
    mark = " ✓" if reading.is_met else ""
    return f"<div>{escape(reading.label)}<br><b>{reading.shown}</b> goal: {reading.at_most:g} or less{mark}</div>"
