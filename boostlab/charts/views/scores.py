"""The score table under every view."""

from boostlab.boosting.scores import METRICS
from boostlab.charts.subject import Subject
from boostlab.drawing.scene import Staged, Table, number
from boostlab.experiment.problem import SIDES


def score_table(subject: Subject) -> Table:
    """The base beside the shown stage, for each target and side. The shown target comes first."""
    problem, scores = subject.run.problem, subject.stack("scores")
    scores[..., 3:] = scores[..., 3:].round(12)  # the mean explains nothing, not 4e-16
    body: list[list[str | int]] = []
    for j in sorted(range(len(problem.targets)), key=lambda j: j != subject.j):
        for i, side in enumerate(SIDES[: 1 + problem.has_held_out]):
            first = (i * len(problem.targets) + j) * len(METRICS)
            cells = [cell for m, value in enumerate(scores[0, i, j]) for cell in (number(value), first + m)]
            body.append([f"{problem.titled(problem.targets[j])}, {side}", *cells])
    groups = [("", 1), *((label, 2) for label in METRICS.values())]
    header = ["Scores", *["base", "stage {stage}"] * len(METRICS)]
    return Table("Scores", header, body, Staged(scores.reshape(len(scores), -1)), groups)
