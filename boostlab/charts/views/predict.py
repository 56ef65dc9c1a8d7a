"""Predict: what a file of new rows must hold, and then what came of one."""

import numpy as np
import pandas as pd

from boostlab.charts.view_data import ViewData
from boostlab.charts.views.data import cell
from boostlab.drawing.axes import limits
from boostlab.drawing.scene import Axis, Chart, Mark, Note, Paragraph, Scene, Table, Tile, number
from boostlab.experiment.run import BAND_COVERAGE
from boostlab.features.columns import column_kind

_LISTED_INPUTS = 100
_LISTED_LABELS = 3
_LISTED_ROWS = 50
_ENDS = ("prediction", "lower", "upper")


def build(data: ViewData) -> Scene:
    if data.predicted is None:
        return Scene([_needs(data), _promise(data)], data.last, columns=2)
    name, table, stage = data.predicted
    suffix = f" {data.target}" if len(data.run.problem.targets) > 1 else ""
    ends = table[[f"{end}{suffix}" for end in _ENDS]].set_axis(_ENDS, axis=1)
    caption = f"From the final model at stage {stage}. The download holds every row and column."
    return Scene([_rows(name, ends, table), _bands(data, ends)], data.last, columns=2, caption=caption)


def _needs(data: ViewData) -> Table:
    inputs = data.run.problem.X.iloc[:, :_LISTED_INPUTS]
    body: list[list[str | int]] = [[str(name), _seen(column)] for name, column in inputs.items()]
    if more := data.run.problem.X.shape[1] - inputs.shape[1]:
        body.append([f"and {more:,} more", ""])
    return Table("Your file needs these columns", ["Column", "Seen in training"], body)


def _seen(column: pd.Series) -> str:
    known = column.dropna()
    if known.empty:
        return "only blanks"
    if column_kind(column) != "text":
        return " to ".join(map(cell, known.agg(["min", "max"]).tolist()))
    labels = known.value_counts().index
    more = [f"{len(labels) - _LISTED_LABELS:,} more"] if len(labels) > _LISTED_LABELS else []
    return ", ".join([*map(cell, labels[:_LISTED_LABELS]), *more])


def _promise(data: ViewData) -> Note:
    n_rows = len(data.run.problem.X)
    lines = [
        f"The settings and the stage on screen are fitted again to all {n_rows:,} rows, the held-out ones too.",
        f"Each new row gets a prediction of {data.target}, and a band meant to hold {BAND_COVERAGE:.0%} of such rows.",
        "A row outside the training range is marked.",
    ]
    return Note("What you get back", paragraphs=list(map(Paragraph, lines)))


def _rows(name: str, ends: pd.DataFrame, table: pd.DataFrame) -> Tile:
    outside = table["outside_training_range"].map(lambda names: names and f"outside in {names}")
    notes = table["why_blank"].where(table["why_blank"] != "", outside)
    body: list[list[str | int]] = [
        [str(i + 1), *map(number, row), note] for i, (row, note) in enumerate(zip(ends.to_numpy(), notes, strict=True))
    ]
    title = name if len(body) <= _LISTED_ROWS else f"{name}: the first {_LISTED_ROWS} rows"
    return Table(title, ["Row", *_ENDS, ""], body[:_LISTED_ROWS])


def _bands(data: ViewData, ends: pd.DataFrame) -> Chart:
    middle, lower, upper = ends.head(_LISTED_ROWS).to_numpy(dtype=float).T
    x = np.arange(1.0, len(middle) + 1)
    marks = [
        Mark("whiskers", {"x": x, "y": lower, "y2": upper}, "green", f"{BAND_COVERAGE:.0%} band"),
        Mark("points", {"x": x, "y": middle}, "ink", "prediction"),
    ]
    x_axis = Axis("Row of the file", np.array([0.0, len(x) + 1]), whole=True)
    return Chart("Predictions", x_axis, Axis(data.titled(), limits(middle, lower, upper, robust=False)), marks)
