"""The Formula view: each term that the search suggests, over the residuals that it explains."""

import numpy as np

from boostlab.aliases import Array
from boostlab.charts.bins import along_column
from boostlab.charts.view_data import ZERO, ViewData
from boostlab.charts.views.pending import pending
from boostlab.drawing.axes import limits
from boostlab.drawing.scene import Axis, Chart, Mark, Note, Paragraph, Scene, Table, Tile, number
from boostlab.experiment.source import Column
from boostlab.experiment.suggestions import Suggestion, suggestions_of

_BINS = 12
_NOTHING = (
    "No term earns its place on held-out rows. Either the base lacks nothing that these rows can show, "
    "or what it lacks has no short formula in the columns of numbers."
)


def build(data: ViewData) -> Scene:
    note = pending(data, "suggestions", "Terms that the base lacks")
    suggestions = [] if note else suggestions_of(data.run, data.j)
    if not suggestions:
        return Scene([_chart(data, None), note or Note("No term to add", _NOTHING)], data.last)
    tiles: list[Tile] = []
    for i, suggestion in enumerate(suggestions):
        tiles += [_chart(data, suggestion, i), _table(data, suggestion, i)]
    caption = "Terms are found on the training rows alone."
    if len(suggestions) > 1:
        caption += " Scroll for the rivals: the data often cannot choose."
    return Scene(tiles, data.last, caption=caption)


def _name(position: int) -> str:
    return f"Rival {position}" if position else "Suggestion"


def _chart(data: ViewData, suggestion: Suggestion | None, position: int = 0) -> Chart:
    is_own = suggestion and suggestion.columns and data.options.against is None
    column = suggestion.columns[0] if suggestion and is_own else data.against
    residuals = data.residuals[0]
    change = None if suggestion is None else suggestion.prediction - (data.y - residuals)
    if data.run.is_binned(data.j):
        x, x_axis, residuals, change = _in_bins(data, column, residuals, change)
        marks, label = [Mark("points", {"x": x, "y": residuals}, "blue", "mean of a bin", size=1.5)], "Mean residual"
    else:
        x, x_axis = data.column(column)
        marks, label = data.by_side(x, residuals), "Residual"
    if suggestion and change is not None:
        is_curve = data.run.is_binned(data.j) or suggestion.is_curve_of(column)
        order = np.argsort(x)
        kind, size = ("line", 1.0) if is_curve else ("points", 0.55)
        marks.append(Mark(kind, {"x": x[order], "y": change[order]}, "ink", _name(position).lower(), size=size))
    ends = [] if change is None else [np.array([change.min(), change.max()])]  # a narrow peak is no outlier
    y_axis = Axis(data.titled(label), limits(residuals, *ends, zero=True))
    title = f"What {_name(position).lower() if position else 'it'} explains" if suggestion else "Residuals of the base"
    return Chart(title, x_axis, y_axis, [ZERO, *marks], height=2 if suggestion else 1)


def _in_bins(
    data: ViewData, column: Column, residuals: Array, change: Array | None
) -> tuple[Array, Axis, Array, Array | None]:
    """Single counts or outcomes show no shape, so both are averaged."""
    problem, rows = data.run.problem, data.run.rows
    bins, x, axis = along_column(problem.frame[column].iloc[problem.positions[rows]], problem.titled(column), _BINS)
    weight, kept = np.ones(len(rows)) if problem.weight is None else problem.weight[rows], ~np.isnan(x)
    means = None if change is None else bins.means(change, weight)[kept]
    return x[kept], axis, bins.means(residuals, weight)[kept], means


def _table(data: ViewData, suggestion: Suggestion, position: int) -> Table:
    body: list[list[str | int]] = [
        [str(name), number(before), number(after), _error(error)]
        for name, before, after, error in suggestion.constants.itertuples()
    ]
    action = Paragraph(_gain(suggestion), "Make it the base", {"suggestion": position})
    header = ["Constant", "Before", "After", "Error"] if body else []
    return Table(f"{_name(position)}: {suggestion.formula}", header, body, paragraphs=[action], height=2)


def _error(error: float) -> str:
    rounded = float(f"{error:.2g}")
    return f"± {rounded:,g}" if np.isfinite(error) else "–"


def _gain(suggestion: Suggestion) -> str:
    gain, loss = suggestion.gain, f"the base's held-out {suggestion.loss_label}"
    if np.isnan(gain):
        return "No rows are held out to test it on."
    if gain < 0:
        return f"It adds {-gain:.1%} to {loss}."
    return f"It removes {min(gain, 0.9999):.{2 if gain > 0.99 else 1}%} of {loss}."
