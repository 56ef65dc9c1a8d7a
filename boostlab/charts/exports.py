"""Everything that can be taken away from a run, as bytes."""

from dataclasses import replace
from typing import Any

from boostlab.charts.subject import Subject
from boostlab.charts.views import VIEWS, build_scene
from boostlab.charts.views.data import row_details
from boostlab.drawing.browser import report
from boostlab.experiment import results
from boostlab.experiment.code import to_code
from boostlab.experiment.story import story, verdict_story
from boostlab.names import unknown

KINDS = ("png", "svg", "pdf", "gif", "csv", "html", "py")


def render(kind: str, subject: Subject, stage: int, progress: Any = None, dpi: int = 150) -> bytes:
    if kind not in KINDS:
        raise unknown("file type", kind, KINDS)
    if kind == "csv":
        return results.to_csv(results.with_inputs(subject.run, stage))
    if kind == "py":
        return to_code(subject.run, stage).encode()
    if kind == "html":
        return _report(subject, stage).encode()
    from boostlab.drawing import still  # matplotlib is slow to load

    if kind == "gif":
        return still.animation(build_scene(subject), subject.run.settings.data.name, progress)
    return still.to_bytes(figure(subject, stage), kind, dpi)


def figure(subject: Subject, stage: int) -> Any:
    from boostlab.drawing import still

    return still.figure(build_scene(subject), stage, f"{subject.run.settings.data.name}, stage {stage}")


def _report(subject: Subject, stage: int) -> str:
    """The views that have something to show. Those that need refits are in only if they have been worked out."""
    run = subject.run
    lacking = {"targets": len(run.problem.targets) == 1, "runs": not subject.pins}
    lacking |= {name: name not in run.studies for name in ("verdict", "bias_variance")}
    names = [name for name in VIEWS if not lacking.get(name)]
    scenes = {
        VIEWS[name].label: build_scene(type(subject)(run, replace(subject.look, view=name), subject.pins))
        for name in names
    }
    paragraphs = [story(run, subject.j), verdict_story(run)]
    title = f"{run.settings.data.name}: boosting {', '.join(map(str, run.problem.targets))}"
    return report(title, list(filter(None, paragraphs)), scenes, row_details(run), stage, to_code(run, stage))
