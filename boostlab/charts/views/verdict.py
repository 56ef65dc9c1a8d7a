"""The verdict: the base, the learner alone and the boosted base on the same folds."""

import pandas as pd

from boostlab.aliases import ColumnName
from boostlab.charts.view_data import ViewData
from boostlab.charts.views.overview import loss_chart
from boostlab.charts.views.pending import pending
from boostlab.drawing.scene import Scene, Table, Tile, number, text_table
from boostlab.evaluation.compare import Comparison
from boostlab.evaluation.plots import fold_chart, learning_chart


def build(data: ViewData) -> Scene:
    if note := pending(data, "verdict", "Verdict"):
        return Scene([note, loss_chart(data)], data.last)
    result, label = data.run.studies["verdict"], data.titled("Held-out MAE")
    overall = label if len(data.run.problem.targets) == 1 else "MAE, mean of targets"
    waiting = pending(data, "learning_curve", "Learning curve")
    curve = waiting or learning_chart(data.run.studies["learning_curve"], overall)
    tiles: list[Tile] = [
        fold_chart(result.folds, data.target, label),
        _table(result, data.target),
        curve,
        loss_chart(data),
    ]
    caption = (
        "Means ± the spread over folds. The verdict tests the settings with all their stages, not the stage shown."
    )
    if len(result.sentences) > 1:
        caption = f"{data.target}: {result.sentences[data.target]} {caption}"
    return Scene(tiles, data.last, caption=caption)


def _table(result: Comparison, target: ColumnName) -> Table:
    folds = result.folds[result.folds["target"] == target].groupby("model", sort=False)
    cells = {
        label: [f"{number(folds[name].mean()[model])} ± {folds[name].std()[model]:.2g}" for model in result.table.index]
        for name, label in (("mae", "MAE"), ("rmse", "RMSE"))
    }
    cells["R²"] = [number(folds["r2"].mean()[model]) for model in result.table.index]
    table = pd.DataFrame(cells, index=pd.Index(result.table.index, name="Model"))
    return text_table(f"Verdict for {target}: {result.verdicts[target]}", table)
