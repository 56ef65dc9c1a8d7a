"""The views. Each is a function from a `Subject` to a `Scene`."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from boostlab.charts.subject import Subject
from boostlab.charts.views import bias, data, inside, misses, overview, runs, targets, verdict
from boostlab.charts.views.scores import score_table
from boostlab.drawing.scene import Scene, Staged


@dataclass(frozen=True)
class View:
    label: str
    help: str
    build: Callable[[Subject], Scene]
    studies: tuple[str, ...] = ()  # what it needs beyond the fit, from experiment.studies
    choices: tuple[str, ...] = ()  # the fields of `Look` that it uses


_ALONG = ("against", "zoom")
VIEWS = {
    "overview": View("Overview", "The fit, its residuals and its loss.", overview.build, choices=_ALONG),
    "inside": View(
        "Inside a stage", "What one stage fitted, and how far it stepped.", inside.build, choices=("against",)
    ),
    "misses": View(
        "What the base misses",
        "The correction against each input.",
        misses.build,
        ("importances",),
        (*_ALONG, "second"),
    ),
    "targets": View("Targets", "All targets side by side.", targets.build, choices=_ALONG),
    "bias_variance": View("Bias and variance", "Refits on new samples.", bias.build, ("bias_variance",), ("against",)),
    "verdict": View(
        "Verdict", "Does boosting beat the base on rows it has not seen?", verdict.build, ("verdict", "learning_curve")
    ),
    "runs": View("Runs", "Compare pinned runs, or sweep a setting.", runs.build),
    "data": View("Data", "The table and its column types.", data.build, choices=("against",)),
}


def build_scene(subject: Subject) -> Scene:
    scene = VIEWS[subject.look.view].build(subject)
    hover = [("prediction", subject.predictions), ("residual", Staged(subject.residuals))]
    return replace(scene, scores=score_table(subject), hover=list(hover))
