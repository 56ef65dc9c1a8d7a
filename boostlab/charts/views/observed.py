"""Observed against expected, bin by bin: how a fit to counts, amounts or probabilities is read."""

from dataclasses import dataclass

import numpy as np

from boostlab.charts.bins import CONFIDENCE, Bins, Outcomes, along_column
from boostlab.charts.view_data import SIDE_COLOURS, ViewData
from boostlab.drawing.axes import limits
from boostlab.drawing.scene import Array, Axis, Chart, Mark, Staged
from boostlab.experiment.problem import SIDES
from boostlab.experiment.source import Column
from boostlab.features.columns import column_kind
from boostlab.loss.deviance import LogLoss
from boostlab.loss.losses import choose_loss

_EVENTS_PER_BIN = 12
_FEWEST_BINS, _MOST_BINS = 3, 10
_TIE = 1e-5  # predictions are kept in single precision, and equal rates must share a bin


@dataclass(frozen=True)
class _Side:
    name: str
    colour: str
    rows: Array
    outcomes: Outcomes
    predictions: list[Array]  # by stage

    @property
    def n_bins(self) -> int:
        y = self.outcomes.y
        events = min(y.sum(), len(y) - y.sum()) if self.outcomes.is_share else np.count_nonzero(y)
        return int(np.clip(events // _EVENTS_PER_BIN, _FEWEST_BINS, _MOST_BINS))


def caption(data: ViewData) -> str:
    n_binned, n_rows = len(data.run.binned_rows), len(data.run.problem.X)
    rows = f" They hold a sample of {n_binned:,} rows." if n_binned < n_rows else ""
    return f"Each dot with a bar is a bin of rows, and the bar is its {CONFIDENCE:.0%} interval.{rows}"


def calibration_chart(data: ViewData) -> Chart:
    """Rows are binned afresh at each stage, by what it predicts."""
    marks, ends = [], []
    for side in _sides(data):
        by_stage = np.array([_calibration(side, prediction) for prediction in side.predictions])
        expected, observed, low, high = (Staged(by_stage[:, i]) for i in range(4))
        marks.append(Mark("whiskers", {"x": expected, "y": low, "y2": high}, side.colour))
        marks.append(Mark("points", {"x": expected, "y": observed}, side.colour, side.name, size=1.3))
        ends.append(by_stage[[0, -1]])
    x_span = _span(*(each[:, 0] for each in ends))
    diagonal = Mark("line", {"x": x_span, "y": x_span}, "muted", size=0.7, dashed=True)
    x_axis, y_axis = Axis(_label(data, "Expected"), x_span), Axis(_label(data, "Observed"), _span(*ends))
    return Chart("Observed against expected", x_axis, y_axis, [diagonal, *marks])


def _calibration(side: _Side, prediction: Array) -> tuple[Array, ...]:
    rates = prediction / side.outcomes.exposure
    bins = Bins.of_equal_size(rates, side.n_bins, _TIE)
    return side.outcomes.rates(bins, prediction)[0], *side.outcomes.observed(bins)


def column_chart(data: ViewData) -> Chart:
    """The held-out rows, if there are any, in bins of one column."""
    side, name = _sides(data)[-1], data.against
    return _by_column(data, side, name, f"By {name}", "boosted")


def rival_chart(data: ViewData, name: Column, prediction: Array, title: str) -> Chart:
    """The plotted rows in bins of one column, with the base and another model's `prediction` of them."""
    rows, base = data.run.rows, data.predictions.at(0)
    side = _Side("observed", "blue", rows, _outcomes(data, rows, base), [base, prediction])
    return _by_column(data, side, name, title, "suggested", by_stage=False)


def _by_column(data: ViewData, side: _Side, name: Column, title: str, label: str, by_stage: bool = True) -> Chart:
    problem = data.run.problem
    column = problem.frame[name].iloc[problem.positions[side.rows]]
    bins, x, x_axis = along_column(column, problem.titled(name), side.n_bins)
    observed, low, high = side.outcomes.observed(bins)
    expected = side.outcomes.rates(bins, *side.predictions)
    kept = np.isfinite(observed)
    x, observed, low, high, expected = (each[..., kept] for each in (x, observed, low, high, expected))
    kind = "points" if column_kind(column) == "text" or len(x) == 1 else "line"
    marks = [
        Mark("whiskers", {"x": x, "y": low, "y2": high}, side.colour),
        Mark("points", {"x": x, "y": observed}, side.colour, side.name, size=1.3),
        Mark(kind, {"x": x, "y": expected[0]}, "muted", "base", dashed=kind == "line", hollow=kind == "points"),
        Mark(kind, {"x": x, "y": Staged(expected) if by_stage else expected[-1]}, "ink", label),
    ]
    return Chart(title, x_axis, Axis(_label(data, "Mean"), _span(low, high, expected)), marks)


def _sides(data: ViewData) -> list[_Side]:
    rows, sides = data.run.binned_rows, []
    n_train = np.searchsorted(rows, data.run.problem.n_train)
    for name, colour, part in zip(SIDES, SIDE_COLOURS, (slice(n_train), slice(n_train, None)), strict=True):
        if len(rows[part]):
            predictions = [record.predictions[part, data.j] for record in data.records]
            sides.append(_Side(name, colour, rows[part], _outcomes(data, rows[part], predictions[0]), predictions))
    return sides


def _outcomes(data: ViewData, rows: Array, base: Array) -> Outcomes:
    problem, ones = data.run.problem, np.ones(len(rows))
    y = problem.Y[:, data.j]
    weight, exposure = (ones if each is None else each[rows] for each in (problem.weight, problem.exposure))
    is_share = data.loss.high == 1 if data.has_link else choose_loss(y) == LogLoss.name
    return Outcomes(y[rows], base, weight, exposure, is_share)


def _label(data: ViewData, prefix: str) -> str:
    return data.titled(prefix) if data.run.model.exposure is None else f"{prefix} rate"


def _span(*values: Array) -> Array:
    return limits(*(each.ravel() for each in values), robust=False)
