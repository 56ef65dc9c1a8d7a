"""The verdict: the base, the learner alone and the boosted base on the same folds."""

from typing import Any

import pandas as pd

from boostlab.charts.subject import Subject
from boostlab.charts.views.overview import loss_chart
from boostlab.charts.views.pending import pending
from boostlab.drawing.scene import Scene, Table, Tile, number, text_table
from boostlab.evaluation.plots import fold_chart, learning_chart


def build(subject: Subject) -> Scene:
    if note := pending(subject, "verdict", "Verdict"):
        return Scene([note, loss_chart(subject)], subject.last)
    result, label = subject.run.studies["verdict"], subject.titled("Held-out MAE")
    overall = label if len(subject.run.problem.targets) == 1 else "MAE, mean of targets"
    waiting = pending(subject, "learning_curve", "Learning curve")
    curve = waiting or learning_chart(subject.run.studies["learning_curve"], overall)
    tiles: list[Tile] = [
        fold_chart(result.folds, subject.target, label),
        _table(result, subject.target),
        curve,
        loss_chart(subject),
    ]
    caption = (
        "Means ± the spread over folds. The verdict tests the settings with all their stages, not the stage shown."
    )
    if len(result.sentences) > 1:
        caption = f"{subject.target}: {result.sentences[subject.target]} {caption}"
    return Scene(tiles, subject.last, caption=caption)


def _table(result: Any, target: Any) -> Table:
    folds = result.folds[result.folds["target"] == target].groupby("model", sort=False)
    cells = {
        label: [f"{number(folds[name].mean()[model])} ± {folds[name].std()[model]:.2g}" for model in result.table.index]
        for name, label in (("mae", "MAE"), ("rmse", "RMSE"))
    }
    cells["R²"] = [number(folds["r2"].mean()[model]) for model in result.table.index]
    table = pd.DataFrame(cells, index=pd.Index(result.table.index, name="Model"))
    return text_table(f"Verdict for {target}: {result.verdicts[target]}", table)
