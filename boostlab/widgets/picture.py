"""A picture of what the panel shows, with its settings and its message, for viewers with no kernel."""

import textwrap
from typing import TYPE_CHECKING

from boostlab.charts import exports
from boostlab.charts.view_data import ViewData
from boostlab.charts.views.data import preview
from boostlab.drawing.scene import Scene
from boostlab.experiment.pins import describe
from boostlab.experiment.run import base_alone
from boostlab.experiment.settings import SPECS, Settings
from boostlab.experiment.story import story, verdict_story
from boostlab.widgets.session import Session

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DPI = 90
_LINE = 140  # characters
_LINE_INCHES = 0.16


def picture(session: Session, may_fit_base: bool) -> bytes | None:
    """A PNG, or None if it cannot be drawn. Before the first stage it shows the base, if that may be fitted."""
    from boostlab.drawing import still  # matplotlib is slow to load

    try:
        with session.lock:
            data = session.view_data() if session.run else None
            settings, stage, said = session.settings, session.stage, _message(session)
        if data is None and may_fit_base and not session.failure:
            data = ViewData(base_alone(settings))
        if data is None:
            figure = still.figure(Scene([preview(settings.data)], 0), 0)
        else:
            figure, settings = exports.figure(data, stage), data.run.settings
        _add_caption(figure, [said, _summary(settings)])
        return still.to_bytes(figure, "png", _DPI)
    except Exception:  # the panel itself says what is wrong
        return None


def _add_caption(figure: "Figure", paragraphs: list[str]) -> None:
    lines = [line for text in paragraphs for line in textwrap.wrap(text, _LINE, max_lines=4)]
    figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=8.5, parse_math=False, usetex=False)
    figure.set_figheight(figure.get_figheight() + _LINE_INCHES * len(lines))


def _message(session: Session) -> str:
    if session.failure:
        return f"This is the last good run. {session.failure}" if session.run else session.failure
    if session.run is None or session.is_fitting or not session.is_current:
        return "The latest fit had not ended."
    verdict = verdict_story(session.run) if session.look.view == "verdict" else ""
    return verdict or story(session.run, session.view_data().j)


def _summary(settings: Settings) -> str:
    """The main settings, and any other that is not at its default."""
    parts = []
    for name, value in settings.flat().items():
        if name in ("data", "target", "features"):  # the charts name these
            continue
        option, is_main = settings.option(name), name in SPECS and SPECS[name].group == "main"
        if is_main or describe(name, value) != describe(name, option.default):
            parts.append(f"{option.label}: {describe(name, value)}")
    return " · ".join(parts)
