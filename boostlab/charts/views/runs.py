"""Pinned runs beside the current one."""

from itertools import cycle

import numpy as np

from boostlab.charts.subject import Subject
from boostlab.drawing.axes import loss_axis, stage_axis
from boostlab.drawing.scene import COLOURS, Chart, Mark, Scene, Staged, Table, number
from boostlab.experiment.pins import Pin, differences
from boostlab.experiment.problem import SIDES


def build(subject: Subject) -> Scene:
    pins = [Pin("Current", subject.run.settings, subject.run), *subject.pins]
    # MAE, since runs with different losses cannot be compared by them.
    errors = [_errors(pin, subject) for pin in pins]
    last = max(len(each) for each in errors) - 1
    styles = [("ink", False), *((colour, i >= len(COLOURS)) for i, colour in zip(range(len(pins)), cycle(COLOURS)))]
    charts = []
    for i, side in enumerate(SIDES):
        lines = [
            Mark(
                "line",
                {"x": np.arange(len(each), dtype=float), "y": each[:, i]},
                colour,
                "" if i else pin.name,
                dashed=dashed,
            )
            for pin, each, (colour, dashed) in zip(pins, errors, styles, strict=False)
        ]
        y_axis = loss_axis(subject.titled("MAE"), np.concatenate(errors)[:, i])
        charts.append(
            Chart(f"{side.capitalize()} error", stage_axis(last), y_axis, [subject.cursor(), *lines[1:], lines[0]])
        )
    caption = "" if subject.pins else "Press Pin, change a setting, and the two runs appear side by side."
    return Scene([*charts, _table(pins, errors, subject.last)], subject.last, caption=caption)


def _errors(pin: Pin, subject: Subject) -> np.ndarray:
    """MAE by stage and side; blank for a run that is not fitted yet, or has other targets."""
    if pin.run is None or subject.target not in pin.run.problem.targets:
        return np.full((1, 2), np.nan)
    return pin.run.stack("scores")[:, :, pin.run.problem.targets.index(subject.target), 0]


def _table(pins: list[Pin], errors: list[np.ndarray], last: int) -> Table:
    table = differences(pins)
    now = np.column_stack([each[np.minimum(np.arange(last + 1), len(each) - 1), 1] for each in errors])
    body: list[list[str | int]] = []
    for i, (pin, each) in enumerate(zip(pins, errors, strict=True)):
        best = f"{number(each[:, 1].min())} at stage {each[:, 1].argmin()}" if np.isfinite(each[:, 1]).all() else "–"
        body.append([pin.name, *table.iloc[i], i, pin.error or best])
    header = ["Run", *table.columns, "Held-out MAE, stage {stage}", "Lowest"]
    return Table("What differs", header, body, Staged(now), wide=True)
