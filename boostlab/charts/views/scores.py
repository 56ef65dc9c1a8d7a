"""The score table under every view."""

from boostlab.charts.view_data import ViewData
from boostlab.drawing.scene import Staged, Table, number
from boostlab.experiment.problem import SIDES, Problem
from boostlab.experiment.source import Column

_FOR_MEASUREMENTS = ("mae", "mse", "rmse", "r2", "ev")
_FOR_OUTCOMES = (
    "deviance",
    "log_loss",
    "ratio",
    "brier",
    "auc",
    "rmse",
)  # the absolute error would reward predicting zero


def score_table(data: ViewData) -> Table:
    """The base beside the shown stage, for each target and side. The shown target comes first."""
    problem, labels = data.run.problem, data.run.metrics
    names = [name for name in (_FOR_OUTCOMES if data.has_link else _FOR_MEASUREMENTS) if name in labels]
    scores = data.stack("scores")[..., [list(labels).index(name) for name in names]]
    shares = [m for m, name in enumerate(names) if name in ("r2", "ev")]
    scores[..., shares] = scores[..., shares].round(12)  # the mean explains nothing, not 4e-16
    body: list[list[str | int]] = []
    for j in sorted(range(len(problem.targets)), key=lambda j: j != data.j):
        for i, side in enumerate(SIDES[: 1 + problem.has_held_out]):
            first = (i * len(problem.targets) + j) * len(names)
            cells = [cell for m, value in enumerate(scores[0, i, j]) for cell in (number(value), first + m)]
            body.append([_row_name(problem, problem.targets[j], side), *cells])
    header = ["Base → stage {stage}", *(labels[name] for name in names)]
    return Table("", header, body, Staged(scores.reshape(len(scores), -1), exact=True), paired=True, wide=True)


def _row_name(problem: Problem, target: Column, side: str) -> str:
    name = side.capitalize()
    return f"{name}, {problem.titled(target)}" if len(problem.targets) > 1 else problem.titled(target, name)
