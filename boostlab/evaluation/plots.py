"""A comparison's charts."""

import numpy as np
import pandas as pd

from boostlab.aliases import ColumnName
from boostlab.drawing.axes import category_axis, from_zero, limits, loss_axis
from boostlab.drawing.scene import Axis, Chart, Mark

_COLOURS = {"base": "muted", "learner alone": "pink", "boosted": "blue"}


def fold_chart(scores: pd.DataFrame, target: ColumnName, label: str) -> Chart:
    folds = scores[scores["target"] == target].pivot(index="fold", columns="model", values="loss")
    losses, places = folds[list(_COLOURS)].to_numpy(), np.arange(3.0)
    marks = [Mark("line", {"x": places, "y": fold}, "muted", size=0.4) for fold in losses]
    marks += [
        Mark("points", {"x": np.full(len(losses), i), "y": losses[:, i]}, colour)
        for i, colour in enumerate(_COLOURS.values())
    ]
    return Chart(f"{target}, fold by fold", category_axis("Model", list(_COLOURS)), loss_axis(label, losses), marks)


def learning_chart(curve: pd.DataFrame, label: str) -> Chart:
    rows = curve["rows"].to_numpy(dtype=float)
    marks = [
        Mark(kind, {"x": rows, "y": curve[name].to_numpy()}, _COLOURS[name], name if kind == "line" else "")
        for name in ("base", "boosted")
        for kind in ("line", "points")
    ]
    x_axis = Axis("Training rows", limits(rows, robust=False, zero=True), whole=True)
    return Chart("Learning curve", x_axis, from_zero(label, curve[["base", "boosted"]].to_numpy()), marks)
