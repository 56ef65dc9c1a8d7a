"""The four charts: the fit, the residuals, their histogram and the loss."""

import numpy as np

from boostlab.charts.view_data import SIDE_COLOURS, ZERO, ViewData
from boostlab.charts.views import observed
from boostlab.charts.views.fit import band_marks, fit_chart
from boostlab.drawing.axes import from_zero, loss_axis, stage_axis
from boostlab.drawing.scene import Axis, Chart, Mark, Scene, Staged, Values, at
from boostlab.experiment.problem import SIDES
from boostlab.experiment.story import best_stage

_BINS = 25


def build(data: ViewData) -> Scene:
    is_binned = data.run.is_binned(data.j)
    third = observed.column_chart(data) if is_binned else histogram(data)
    caption = observed.caption(data) if is_binned else ""
    return Scene([fit_chart(data), residual_chart(data), third, loss_chart(data)], data.last, caption=caption)


def residual_chart(data: ViewData, title: str = "", labelled: bool = True) -> Chart:
    x, x_axis = data.column(data.against)
    marks = [*band_marks(data, x, None, labelled), ZERO, *data.by_side(x, Staged(data.drawn_residuals), labelled)]
    return Chart(title or f"{data.residual_name}s", x_axis, data.residual_axis, marks)


def histogram(data: ViewData) -> Chart:
    residuals, n_train, span = np.nan_to_num(data.drawn_residuals), data.run.n_train, data.residual_axis.limits
    half_width = np.array([at(span, stage)[1] for stage in range(len(residuals))])[:, None]
    places = (residuals / half_width + 1) * (_BINS / 2)
    bins = np.clip(places, 0, _BINS - 1).astype(int)  # wild rows land in the end bins
    bins += _BINS * np.arange(len(bins))[:, None]
    edges = np.linspace(-1, 1, _BINS + 1).repeat(2)
    x = Staged(half_width * edges) if data.options.zoom else half_width[0] * edges
    marks, tallest = [], []
    for side, colour, part in zip(SIDES, SIDE_COLOURS, (bins[:, :n_train], bins[:, n_train:]), strict=True):
        if part.size:
            shares = np.bincount(part.ravel(), minlength=_BINS * len(bins)).reshape(-1, _BINS) * 100 / part.shape[1]
            steps = Staged(np.pad(shares.repeat(2, axis=1), ((0, 0), (1, 1))))
            marks.append(Mark("band", {"x": x, "y": np.zeros(len(edges)), "y2": steps}, colour))
            marks.append(Mark("line", {"x": x, "y": steps}, colour, side, size=0.7))
            tallest.append(shares.max(axis=1))
    y_axis = from_zero("Rows (%)", *tallest)
    if data.options.zoom:
        y_axis = Axis(y_axis.label, Staged(np.max(tallest, axis=0)[:, None] * [0, 1.05]))
    return Chart("Spread of residuals", data.residual_axis, y_axis, marks)


def loss_chart(data: ViewData) -> Chart:
    losses, stages = data.stack("losses")[:, :, data.j], np.arange(data.last + 1.0)
    marks = [data.cursor()]
    for i, (side, colour) in enumerate(zip(SIDES[: 1 + data.run.problem.has_held_out], SIDE_COLOURS, strict=False)):
        marks.append(Mark("line", {"x": stages, "y": losses[:, i]}, colour, side))
        marks.append(Mark("points", {"x": Staged(stages[:, None]), "y": Staged(losses[:, [i]])}, colour))
    if data.run.problem.has_held_out:
        best = best_stage(losses[:, 1])
        point: dict[str, Values] = {"x": stages[[best]], "y": losses[[best], 1]}
        marks.append(Mark("points", point, "ink", f"best at {best}", size=1.6, hollow=True))
    return Chart("Loss by stage", stage_axis(data.planned), loss_axis(data.loss_label(data.loss), losses), marks)
