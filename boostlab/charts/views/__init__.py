"""The views. Each is a function from a `ViewData` to a `Scene`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from boostlab.charts.view_data import ViewData
from boostlab.charts.views import bias, formula, inside, misses, overview, predict, runs, targets, verdict
from boostlab.charts.views import data as table
from boostlab.charts.views.scores import score_table
from boostlab.charts.views.waterfall import waterfall
from boostlab.drawing.scene import Note, Scene, Staged, Values
from boostlab.experiment.row_explanation import explain_row
from boostlab.experiment.settings import Condition, Settings
from boostlab.experiment.studies import STUDIES
from boostlab.jobs import Progress, Result


@dataclass(frozen=True)
class View:
    label: str
    help: str
    build: Callable[[ViewData], Scene]
    studies: tuple[str, ...] = ()  # what it needs beyond the fit, from experiment.studies
    choices: tuple[str, ...] = ()  # the fields of `ViewOptions` that it uses
    spare: int | None = None  # the tile that gives way to the ringed row's waterfall
    step: str = "Understand"  # among `STEPS`
    applies: Condition = lambda settings: True  # whether the panel has a tab for it


def _has_targets(settings: Settings) -> bool:
    return len(settings.target) > 1


def _has_stages(settings: Settings) -> bool:
    return not settings.is_auto


STEPS = {
    "Fit": "Choose a table and the model that you trust. Boosting starts from it.",
    "Judge": "Does boosting beat the base on rows that it has not seen?",
    "Understand": "What did the base miss?",
    "Use": "Predict new rows, with bands.",
}
_ALONG = ("against", "zoom")
# fmt: off
VIEWS = {
    "data": View("Data", "The table and its column types.", table.build, choices=("against",), step="Fit"),
    "overview": View("Overview", "The fit, its residuals and its loss.", overview.build,
        choices=_ALONG, spare=2, step="Fit"),
    "targets": View("Targets", "All targets side by side.", targets.build,
        choices=_ALONG, spare=0, step="Fit", applies=_has_targets),
    "verdict": View("Verdict", "The base and the boosted model on the same folds.", verdict.build,
        ("verdict", "learning_curve"), step="Judge"),
    "runs": View("Runs", "Compare pinned runs, or sweep a setting.", runs.build, step="Judge"),
    "bias_variance": View("Bias and variance", "Refits on new samples.", bias.build,
        ("bias_variance",), ("against",), step="Judge"),
    "misses": View("What the base misses", "The correction against each input.", misses.build,
        ("importances",), (*_ALONG, "second"), spare=1),
    "formula": View("Formula", "Terms that the base lacks.", formula.build, ("suggestions",), ("against",)),
    "inside": View("Inside a stage", "What one stage fitted, and how far it stepped.", inside.build,
        choices=("against",), spare=-1, applies=_has_stages),
    "predict": View("Predict", "Predictions with bands for a file of new rows.", predict.build, step="Use"),
}
# fmt: on


def build_scene(data: ViewData) -> Scene:
    view, row = VIEWS[data.options.view], data.options.row
    scene = view.build(data)
    if row is not None and view.spare is not None:
        is_cramped = scene.columns > 2 and view.spare >= 0  # a last tile has no room to widen into
        scene.tiles[view.spare] = replace(waterfall(data, row), width=1 + is_cramped)
    hover: list[tuple[str, Values]] = [("prediction", data.predictions)]
    hover.append((data.residual_name.lower(), Staged(data.drawn_residuals)))
    return replace(scene, scores=score_table(data), hover=hover)


def work_out(data: ViewData, progress: Progress = False) -> None:
    """Do the studies that the view lacks. One that these data do not allow leaves its reason in its place."""
    run, row = data.run, data.options.row
    for name in VIEWS[data.options.view].studies:
        if name not in run.studies:
            run.studies[name] = _attempt(partial(STUDIES[name][1], run, progress))
    if row is not None and row not in run.explanations:
        run.explanations[row] = _attempt(partial(explain_row, run, row, progress))


def _attempt(work: Callable[[], Result]) -> Result | ValueError:
    try:
        return work()
    except ValueError as error:
        return error


def exported_scene(data: ViewData) -> Scene:
    """Nothing more will arrive in a file, so it holds no stand-in for a chart."""
    scene = build_scene(data)
    return replace(scene, tiles=[tile for tile in scene.tiles if not (isinstance(tile, Note) and tile.pending)])
