"""Pinned runs beside the current one."""

import numpy as np

from boostlab.boosting.scores import METRICS
from boostlab.charts.view_data import ViewData
from boostlab.drawing.axes import loss_axis, stage_axis
from boostlab.drawing.scene import COLOURS, Array, Chart, Mark, Scene, Staged, Table, number
from boostlab.experiment.pins import Pin, differences
from boostlab.experiment.problem import SIDES

_STYLES = [("ink", False), *((colour, dashed) for dashed in (False, True) for colour in COLOURS)]
_ROWS_BELOW = 7  # a longer table goes beside the charts, or it would squeeze them flat


def build(data: ViewData) -> Scene:
    pins = [Pin("Current", data.run.settings, data.run), *data.pins]
    # Runs with different losses cannot be compared by them. On counts, MAE would reward predicting zero.
    metric = "rmse" if data.run.is_binned(data.j) else "mae"
    errors = [_errors(pin, data, metric) for pin in pins]
    errors[0] = errors[0][: data.last + 1]
    label = METRICS[metric]
    training, held_out = (_chart(data, pins, errors, side, label) for side in range(2))
    table = _table(data, pins, errors, label)
    caption = "" if data.pins else "Press Pin, change a setting, and the two runs appear side by side."
    if table.wide:
        return Scene([training, held_out, table], data.last, caption=caption)
    return Scene([training, table, held_out], data.last, columns=3)


def _errors(pin: Pin, data: ViewData, metric: str) -> Array:
    """By stage and side; blank for a run that is not fitted yet, or has other targets."""
    if pin.run is None or data.target not in pin.run.problem.targets:
        return np.full((1, 2), np.nan)
    return pin.run.stack("scores")[:, :, pin.run.problem.targets.index(data.target), list(METRICS).index(metric)]


def _own_stage(pin: Pin, errors: Array) -> int:
    return len(errors) - 1 if pin.stage is None else min(pin.stage, len(errors) - 1)


def _chart(data: ViewData, pins: list[Pin], errors: list[Array], side: int, label: str) -> Chart:
    """A line for each run, with a dot at the stage where the table scores it. The current run is on top."""
    marks = []
    for pin, each, (colour, dashed) in zip(pins, errors, _STYLES, strict=False):
        stages, y = np.arange(float(len(each))), each[:, side]
        own = [_own_stage(pin, each)]
        dot = (Staged(stages[:, None]), Staged(y[:, None])) if pin is pins[0] else (stages[own], y[own])
        marks.append(Mark("points", {"x": dot[0], "y": dot[1]}, colour))
        marks.append(Mark("line", {"x": stages, "y": y}, colour, pin.name, dashed=dashed))
    x_axis = stage_axis(max(map(len, errors)) - 1)
    y_axis = loss_axis(data.titled(label), np.concatenate(errors)[:, side])
    return Chart(f"{SIDES[side].capitalize()} error", x_axis, y_axis, [data.cursor(), *marks[::-1]], legend=False)


def _table(data: ViewData, pins: list[Pin], errors: list[Array], label: str) -> Table:
    """The current run follows the slider, and each pin is scored at its own stage."""
    table, side = differences(pins), int(data.run.problem.has_held_out)
    body: list[list[str | int]] = []
    for i, (pin, each) in enumerate(zip(pins, errors, strict=True)):
        stage, error = _own_stage(pin, each), each[:, side]
        is_known = np.isfinite(error).all()
        now: list[str | int] = [str(stage) if is_known else "–", number(error[stage])] if i else ["{stage}", 0]
        lowest = f"{number(error.min())} at {error.argmin()}" if is_known else "–"
        body.append([pin.name, *now, pin.error or lowest, *table.iloc[i]])
    header = ["Run", "Stage", f"{SIDES[side].capitalize()} {label}", "Lowest", *table.columns]
    numbers, keys = Staged(errors[0][:, [side]]), _STYLES[: len(pins)]
    if len(pins) <= _ROWS_BELOW:
        return Table("What differs", header, body, numbers, keys=keys, wide=True)
    return Table("What differs", header, body, numbers, keys=keys, width=2, height=2)
