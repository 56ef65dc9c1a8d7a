"""The Fit chart, in the form that says most about this run."""

import numpy as np

from boostlab.charts.view_data import ZERO, ViewData
from boostlab.charts.views.observed import calibration_chart
from boostlab.drawing.axes import limits, sampled
from boostlab.drawing.scene import Array, Axis, Chart, Mark, Staged, Text, Values
from boostlab.experiment.run import BAND_COVERAGE

_CLOSE = 0.2  # residuals that span less than this share of y's range cannot be seen beside it


def fit_chart(data: ViewData) -> Chart:
    run = data.run
    if run.is_binned(data.j):
        return calibration_chart(data)
    # A simulation is drawn whole, since points are clicked into it.
    less_base = run.problem.curve is None and _spread(data.residuals[0]) < _CLOSE * _spread(data.y)
    if run.grid is not None or sum(name not in run.settings.base for name in data.inputs) == 1:
        return _curve(data, less_base)
    return _correction_against_error(data) if less_base else _predicted_against_measured(data)


def _spread(values: Array) -> float:
    return float(np.ptp(np.quantile(values, [0.05, 0.95])))


def _curve(data: ViewData, less_base: bool) -> Chart:
    run = data.run
    x, x_axis = data.column(data.inputs[0])
    if run.grid is None:
        order = np.argsort(x)
        along, curves = x[order], (data.y - data.residuals)[:, order]
    else:
        along, curves = run.grid.iloc[:, 0].to_numpy(), data.stack("curve")[:, :, data.j]
    y, base = (data.residuals[0], np.zeros(len(along))) if less_base else (data.y, curves[0])
    marks = [*band_marks(data, x, y, labelled=False), *data.by_side(x, y)]
    if run.problem.curve:
        marks.append(Mark("line", {"x": along, "y": run.problem.curve.truth(along)}, "green", "truth", size=0.7))
    marks.append(Mark("line", {"x": along, "y": base}, "muted", "base", dashed=True))
    marks.append(Mark("line", {"x": along, "y": Staged(curves - curves[0], base)}, "ink", "boosted"))
    y_axis = Axis(data.titled("Less the base" if less_base else None), limits(y, base))
    return Chart("Fit", x_axis, y_axis, marks, clickable=run.problem.curve is not None)


def _predicted_against_measured(data: ViewData) -> Chart:
    span = limits(data.y)
    y_axis = Axis(data.titled("Predicted"), limits(data.y, *(data.y - sampled(data.residuals))))
    marks = [*data.by_side(data.y, data.predictions), _diagonal(span)]
    return Chart("Fit", Axis(data.titled(f"Measured {data.target}"), span), y_axis, marks)


def _correction_against_error(data: ViewData) -> Chart:
    """The points start flat, and turn onto the diagonal as boosting learns what the base misses."""
    missed = data.residuals[0]
    span = limits(missed, zero=True)
    y_axis = Axis(data.titled("Correction"), limits(missed, *(missed - sampled(data.residuals))))
    marks = [ZERO, *data.by_side(missed, Staged(data.residuals, missed, -1)), _diagonal(span)]
    return Chart("Fit", Axis(data.titled("What the base missed"), span), y_axis, marks)


def _diagonal(span: Array) -> Mark:
    return Mark("line", {"x": span, "y": span}, "muted", "perfect", size=0.7, dashed=True)


def band_marks(data: ViewData, x: Array, y: Array | None, labelled: bool) -> list[Mark]:
    """The band about the shown stage's fit to `y`, or with None about zero."""
    if data.run.band is None or data.has_link:
        return []
    lower, upper, coverage = (part[..., data.j] for part in data.run.band)
    order = np.argsort(x)[: np.isfinite(x).sum()]
    values: dict[str, Values] = {"x": x[order], "y": lower[order], "y2": upper[order]}
    if y is not None:
        residuals = data.residuals[:, order]
        values |= {name: Staged(residuals, (y + end)[order], -1) for name, end in (("y", lower), ("y2", upper))}
    return [Mark("band", values, "green", _band_label(coverage) if labelled else "")]


def _band_label(coverage: Array) -> Text:
    name = f"{BAND_COVERAGE:.0%} band"
    return [f"{name}, holds {each:.0%} of held-out" for each in coverage] if np.isfinite(coverage).all() else name
