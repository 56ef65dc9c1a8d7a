"""The four charts: the fit, the residuals, their histogram and the loss."""

import numpy as np

from boostlab.charts.subject import SIDE_COLOURS, ZERO, Subject
from boostlab.drawing.axes import from_zero, limits, loss_axis, sampled, stage_axis
from boostlab.drawing.scene import Axis, Chart, Mark, Scene, Staged, Values, at
from boostlab.experiment.problem import SIDES
from boostlab.experiment.run import BAND_COVERAGE
from boostlab.experiment.story import best_stage

_BINS = 25


def build(subject: Subject) -> Scene:
    return Scene([fit_chart(subject), residual_chart(subject), histogram(subject), loss_chart(subject)], subject.last)


def fit_chart(subject: Subject) -> Chart:
    run = subject.run
    if run.grid is None and sum(name not in run.settings.base for name in subject.inputs) != 1:
        return _predicted_against_measured(subject)
    x, x_axis = subject.column(subject.inputs[0])
    if run.grid is None:
        order = np.argsort(x)
        along, curves = x[order], (subject.y - subject.residuals)[:, order]
    else:
        along, curves = run.grid.iloc[:, 0].to_numpy(), subject.stack("curve")[:, :, subject.j]
    marks = [*_band(subject, x, subject.y - subject.residuals[-1], labelled=False), *subject.by_side(x, subject.y)]
    if run.problem.curve:
        marks.append(Mark("line", {"x": along, "y": run.problem.curve.truth(along)}, "green", "truth", size=0.7))
    marks.append(Mark("line", {"x": along, "y": curves[0]}, "muted", "base", dashed=True))
    marks.append(Mark("line", {"x": along, "y": Staged(curves - curves[0], curves[0])}, "ink", "boosted"))
    y_axis = Axis(subject.titled(), limits(subject.y, curves[0]))
    return Chart("Fit", x_axis, y_axis, marks, clickable=run.problem.curve is not None)


def _predicted_against_measured(subject: Subject) -> Chart:
    span = limits(subject.y)
    diagonal = Mark("line", {"x": span, "y": span}, "muted", "perfect", size=0.7, dashed=True)
    y_axis = Axis(subject.titled("Predicted"), limits(subject.y, *(subject.y - sampled(subject.residuals))))
    marks = [*subject.by_side(subject.y, subject.predictions), diagonal]
    return Chart("Fit", Axis(subject.titled(f"Measured {subject.target}"), span), y_axis, marks)


def residual_chart(subject: Subject, title: str = "Residuals", labelled: bool = True) -> Chart:
    x, x_axis = subject.column(subject.against)
    points = subject.by_side(x, Staged(subject.residuals), labelled)
    return Chart(title, x_axis, subject.residual_axis, [*_band(subject, x, np.zeros(len(x)), labelled), ZERO, *points])


def _band(subject: Subject, x: np.ndarray, centre: np.ndarray, labelled: bool) -> list[Mark]:
    if subject.run.band is None:
        return []
    lower, upper, coverage = (part[..., subject.j] for part in subject.run.band)
    label = f"{BAND_COVERAGE:.0%} band" + (f", holds {coverage:.0%} of held-out" if np.isfinite(coverage) else "")
    order = np.argsort(x)[: np.isfinite(x).sum()]
    values: dict[str, Values] = {"x": x[order], "y": (centre + lower)[order], "y2": (centre + upper)[order]}
    return [Mark("band", values, "green", label if labelled else "")]


def histogram(subject: Subject) -> Chart:
    residuals, n_train, span = subject.residuals, subject.run.n_train, subject.residual_axis.limits
    reach = np.array([at(span, stage)[1] for stage in range(len(residuals))])[:, None]
    bins = np.clip((residuals / reach + 1) * (_BINS / 2), 0, _BINS - 1).astype(int)  # wild rows land in the end bins
    bins += _BINS * np.arange(len(bins))[:, None]
    edges = np.linspace(-1, 1, _BINS + 1).repeat(2)
    x = Staged(reach * edges) if subject.look.zoom else reach[0] * edges
    marks, tallest = [], []
    for side, colour, part in zip(SIDES, SIDE_COLOURS, (bins[:, :n_train], bins[:, n_train:]), strict=True):
        if part.size:
            shares = np.bincount(part.ravel(), minlength=_BINS * len(bins)).reshape(-1, _BINS) * 100 / part.shape[1]
            steps = Staged(np.pad(shares.repeat(2, axis=1), ((0, 0), (1, 1))))
            marks.append(Mark("band", {"x": x, "y": np.zeros(len(edges)), "y2": steps}, colour))
            marks.append(Mark("line", {"x": x, "y": steps}, colour, side, size=0.7))
            tallest.append(shares.max(axis=1))
    y_axis = from_zero("Share of rows (%)", *tallest)
    if subject.look.zoom:
        y_axis = Axis(y_axis.label, Staged(np.max(tallest, axis=0)[:, None] * [0, 1.05]))
    return Chart("Spread of residuals", subject.residual_axis, y_axis, marks)


def loss_chart(subject: Subject) -> Chart:
    losses, stages = subject.stack("losses")[:, :, subject.j], np.arange(subject.last + 1.0)
    marks = [subject.cursor()]
    for i, (side, colour) in enumerate(zip(SIDES[: 1 + subject.run.problem.has_held_out], SIDE_COLOURS, strict=False)):
        marks.append(Mark("line", {"x": stages, "y": losses[:, i]}, colour, side))
        marks.append(Mark("points", {"x": Staged(stages[:, None]), "y": Staged(losses[:, [i]])}, colour))
    if subject.run.problem.has_held_out:
        best = best_stage(losses[:, 1])
        point: dict[str, Values] = {"x": stages[[best]], "y": losses[[best], 1]}
        marks.append(Mark("points", point, "ink", f"best, stage {best}", size=1.6, hollow=True))
    return Chart("Loss by stage", stage_axis(subject.planned), loss_axis(subject.loss_label, losses), marks)
