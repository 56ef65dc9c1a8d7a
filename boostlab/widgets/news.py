"""The two lines above the charts: the verdict, and what has just happened."""

from html import escape

import ipywidgets

from boostlab.experiment.problem import listed, new_names
from boostlab.experiment.run import Run
from boostlab.experiment.story import story, tested_on
from boostlab.widgets.commands import Commands
from boostlab.widgets.front_end import can_use_threads
from boostlab.widgets.judge import Judge
from boostlab.widgets.kit import Kit, set_class
from boostlab.widgets.state import STOPPED_EARLY

_TONES = {"better": "good", "no clear gain": "plain", "worse": "bad"}


class VerdictLine:
    def __init__(self, commands: Commands, kit: Kit) -> None:
        self.session = session = commands.session
        self.judge = Judge(session, session.worker.background and can_use_threads())
        self.text = kit.make(ipywidgets.HTML, "verdict")
        self.ask = kit.button("", "Open the Verdict view.", session.guarded(lambda: commands.show("verdict")))
        self.widget = kit.box("line", self.text, self.ask)

    def render(self) -> None:
        session, run = self.session, self.session.run
        is_open = session.look.view == "verdict"
        tone, text, action = self._of(run, is_open) if run and session.is_current else self._without_a_run()
        count = len(session.settings.target)
        badge = "Verdict" + f" on all {count}" * (count > 1) + ", with a caution" * (tone == "caution")
        text = escape(text)
        self.text.value = f'<div class="boostlab-{tone}" title="{text}"><b>{badge}</b> <span>{text}</span></div>'
        self.ask.description = action
        set_class(self.ask, "hidden", is_open or not action)
        set_class(self.text, "whole", is_open)
        self.judge.wake()

    def _without_a_run(self) -> tuple[str, str, str]:
        return "none", "It follows the fit." if self.session.is_fitting else "These settings have no model yet.", ""

    def _of(self, run: Run, is_open: bool) -> tuple[str, str, str]:
        """The line's tone, its text and its button."""
        verdict = run.studies.get("verdict")
        if verdict is None and (self.judge.will_judge(run) or (is_open and self.session.is_busy)):
            return "none", "Cross-validating…", ""
        if verdict is None:
            return "none", "Does boosting beat the base on rows that it has not seen?", "Find out"
        if isinstance(verdict, Exception):
            return "none", str(verdict), ""
        text = f"{verdict.headline} {tested_on(run, with_advice=is_open)}"
        return ("caution", text, "Read it") if verdict.cautions else (_TONES[verdict.verdict], text, "")


class StatusLine:
    def __init__(self, commands: Commands, kit: Kit) -> None:
        self.session, guarded = commands.session, commands.session.guarded
        self.text = kit.make(ipywidgets.HTML, "status")
        self.offer = kit.button("", "Fit these names as constants.", guarded(commands.fit_constants), "button", "main")
        self.stop = kit.button("Stop", "End the work in progress and keep what it has.", guarded(self._stop_or_resume))
        self.widget = kit.box("line", self.text, self.offer, self.stop)
        self._said = ""

    def _stop_or_resume(self) -> None:
        if self.session.can_resume:
            self.session.resume()
        else:
            self.session.stop()

    def render(self, shows_a_run: bool) -> None:
        session = self.session
        self.text.value = self._error(shows_a_run) if session.error else f'<div role="status">{self._news()}</div>'
        names = new_names(session.settings) if session.fit.error else []
        self.offer.description = f"Fit {listed(names)}" if names else ""
        set_class(self.offer, "hidden", not names)
        self.stop.description = "Resume" if session.can_resume else "Stop"
        set_class(self.stop, "hidden", not (session.can_resume or (session.is_busy and not self._is_quick())))

    def _is_quick(self) -> bool:
        """During a quick refit the line holds still, or the charts under it would jump while a slider moves."""
        return bool(self._said) and self.session.is_fitting and not self.session.is_slow

    def _error(self, shows_a_run: bool) -> str:
        session = self.session
        is_old = shows_a_run and not (session.is_current or session.is_fitting)
        parts = [session.error, "The charts still show the last good run." if is_old else "", session.notice]
        return f'<div role="alert" class="boostlab-error">{escape(" ".join(filter(None, parts)))}</div>'

    def _news(self) -> str:
        session, run = self.session, self.session.run
        if self._is_quick():
            return f'{self._said}<progress class="boostlab-quick"></progress>'
        if session.activity:
            label, share = session.activity
            bar = f'<progress value="{share:.2f}"></progress>' if share else "<progress></progress>"
            return f"{bar} {escape(label)}…"
        said = story(run, session.view_data().j) if run and session.is_current else STOPPED_EARLY
        self._said = escape(session.notice or said)
        return self._said
