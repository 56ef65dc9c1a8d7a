"""What the base misses: the correction against each input, and which inputs it relies on."""

import numpy as np

from boostlab.charts.bins import along_column
from boostlab.charts.view_data import ZERO, ViewData
from boostlab.charts.views.overview import histogram
from boostlab.charts.views.pending import pending
from boostlab.drawing.axes import around_zero, category_axis, from_zero, limits, sampled
from boostlab.drawing.scene import Axis, Chart, Mark, Note, Scene, Staged, Tile, Values, number
from boostlab.experiment.problem import SIDES
from boostlab.experiment.source import Column
from boostlab.loss.links import LOG
from boostlab.loss.measure import judge

_MAX_INPUTS = 9
_MAX_BARS = 7
_ROWS_PER_BIN = 8


def build(data: ViewData) -> Scene:
    names = _ranked(data)
    caption = "The correction is what boosting adds to the base."
    if data.loss.link is LOG:
        caption = "The correction is the factor by which boosting multiplies the base."
    if len(names) > _MAX_INPUTS:
        caption += f" {_MAX_INPUTS} of {len(names):,} inputs are drawn; pick any other under “Against”."
    elif len(names) > 3:
        caption += " Scroll for more inputs."
    tiles = [_before_and_after(data), _importances(data) if len(data.inputs) > 1 else _error_along(data), _map(data)]
    values, y_axis, neutral = _corrections(data)
    for name in names[:_MAX_INPUTS]:
        x, x_axis = data.column(name)
        points = Mark("points", {"x": x, "y": values}, "green", rows=True)
        tiles.append(Chart(f"Correction against {name}", x_axis, y_axis, [neutral, points]))
    return Scene(tiles, data.last, columns=2 if len(tiles) <= 4 else 3, caption=caption)


def _ranked(data: ViewData) -> list[Column]:
    """The viewer's column, and then the inputs that matter most."""
    rise, names = data.run.studies.get("importances"), data.inputs
    if isinstance(rise, np.ndarray):
        names = list(data.run.problem.X.columns[np.argsort(-rise[-1, :, data.j], kind="stable")])
    names = [name for name in names if name != data.run.model.exposure] or names  # the learner never sees it
    return list(dict.fromkeys(names if data.options.against is None else [data.against, *names]))


def _corrections(data: ViewData) -> tuple[Staged, Axis, Mark]:
    """On the scale where the stages add up; its axis; and the line of no correction."""
    if not data.has_link:
        span = around_zero(data.residuals[0] - data.residuals, data.options.zoom)
        return Staged(data.residuals, data.residuals[0], -1), Axis(data.titled("Correction"), span), ZERO
    with np.errstate(divide="ignore", invalid="ignore"):
        raw = data.loss.raw(data.predictions.frames)
        moves = raw - raw[0]
    if data.loss.link is not LOG:
        return Staged(moves), Axis("Log-odds added", around_zero(moves, data.options.zoom)), ZERO
    factors = np.exp(moves)
    return Staged(factors), Axis("Factor", limits(*sampled(factors))), Mark("rule", {"y": np.ones(1)}, "muted")


def _before_and_after(data: ViewData) -> Chart:
    x, x_axis = data.column(data.against)
    before = Mark("points", {"x": x, "y": data.drawn_residuals[0]}, "muted", "base", rows=True)
    after = Mark("points", {"x": x, "y": Staged(data.drawn_residuals)}, "blue", "boosted", rows=True)
    return Chart("Residuals", x_axis, data.residual_axis, [ZERO, before, after])


def _error_along(data: ViewData) -> Chart:
    """With one input, the question is not which input matters but where along it boosting helps."""
    run, problem, name = data.run, data.run.problem, data.inputs[0]
    side = int(run.n_train < len(run.rows))
    part = slice(run.n_train if side else 0, None)
    rows, measure = run.rows[part], judge(data.loss, problem.Y[:, data.j])
    n_bins = int(np.clip(len(rows) // _ROWS_PER_BIN, 2, 10))
    bins, x, x_axis = along_column(problem.X[name].iloc[rows], problem.titled(name), n_bins)
    weight = np.ones(len(rows)) if problem.weight is None else problem.weight[rows]
    by_row = [measure.by_row(data.y[part], data.predictions.at(stage)[part]) for stage in range(data.last + 1)]
    x, errors = x[~np.isnan(x)], np.array([bins.means(each, weight) for each in by_row])[:, ~np.isnan(x)]
    marks = [
        Mark(kind, {"x": x, "y": y}, colour, label if kind == "line" else "")
        for y, colour, label in ((errors[0], "muted", "base"), (Staged(errors), "blue", "boosted"))
        for kind in ("line", "points")
    ]
    y_axis = from_zero(data.loss_label(measure.loss), errors)
    return Chart(f"{SIDES[side].capitalize()} error along {name}", x_axis, y_axis, marks)


def _importances(data: ViewData) -> Chart | Note:
    """How much worse the fit is when the learners see one input shuffled."""
    title = "Importance"
    if note := pending(data, "importances", title):
        return note
    rise = data.run.studies["importances"][:, :, data.j]
    top = np.argsort(rise[-1], kind="stable")[-_MAX_BARS:]
    places = np.arange(len(top))
    values: dict[str, Values] = {
        "x": np.zeros(len(top)),
        "x2": Staged(rise[:, top]),
        "y": places - 0.35,
        "y2": places + 0.35,
    }
    x_axis = Axis(f"Rise in {SIDES[data.run.problem.has_held_out]} loss", limits(rise[:, top], robust=False, zero=True))
    y_axis = category_axis("", [str(name) for name in data.run.problem.X.columns[top]])
    return Chart(title, x_axis, y_axis, [Mark("bars", values, "green")])


def _map(data: ViewData) -> Tile:
    if data.second is None:
        return histogram(data)
    (x, x_axis), (y, y_axis) = data.column(data.against), data.column(data.second)
    residuals = data.drawn_residuals
    sizes = np.nanquantile(np.abs(residuals if data.options.zoom else residuals[:1]), 0.97, axis=1)
    sizes[sizes == 0] = 1.0
    points = Mark("points", {"x": x, "y": y, "shade": Staged(residuals / sizes[:, None])}, size=1.3, rows=True)
    ends = ("below", "above") if data.options.zoom else (number(-sizes[0]), f"+{number(sizes[0])}")
    return Chart("Residual map", x_axis, y_axis, [points], shade=ends)
