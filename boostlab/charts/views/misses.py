"""What the base misses: the correction against each input, and which inputs it relies on."""

import numpy as np

from boostlab.charts.subject import ZERO, Subject
from boostlab.charts.views.overview import histogram
from boostlab.charts.views.pending import pending
from boostlab.drawing.axes import around_zero, category_axis, limits
from boostlab.drawing.scene import Axis, Chart, Mark, Note, Scene, Staged, Tile, Values, number

_MAX_INPUTS = 9


def build(subject: Subject) -> Scene:
    names = list(dict.fromkeys([subject.against, *subject.inputs]))
    caption = "The correction is what boosting adds to the base."
    if len(names) > _MAX_INPUTS:
        caption += f" {_MAX_INPUTS} of {len(names)} inputs are drawn; pick any other under “Against”."
    corrections = subject.first_residuals - subject.residuals
    y_axis = Axis(subject.titled("Correction"), around_zero(corrections, subject.look.zoom))
    values = Staged(subject.residuals, subject.first_residuals, -1)
    tiles = [_before_and_after(subject), _importances(subject), _map(subject)]
    for name in names[:_MAX_INPUTS]:
        x, x_axis = subject.column(name)
        points = Mark("points", {"x": x, "y": values}, "green", rows=True)
        tiles.append(Chart(f"Correction against {name}", x_axis, y_axis, [ZERO, points]))
    return Scene(tiles, subject.last, columns=2 if len(tiles) <= 4 else 3, caption=caption)


def _before_and_after(subject: Subject) -> Chart:
    x, x_axis = subject.column(subject.against)
    before = Mark("points", {"x": x, "y": subject.first_residuals}, "muted", "base", rows=True)
    after = Mark("points", {"x": x, "y": Staged(subject.residuals)}, "blue", "boosted", rows=True)
    return Chart("Residuals", x_axis, subject.residual_axis, [ZERO, before, after])


def _importances(subject: Subject) -> Chart | Note:
    title = "Importance"
    if note := pending(subject, "importances", title):
        return note
    rise = subject.run.studies["importances"][:, :, subject.j]
    top = np.argsort(rise[-1], kind="stable")[-8:]
    places = np.arange(len(top))
    values: dict[str, Values] = {
        "x": np.zeros(len(top)),
        "x2": Staged(rise[:, top]),
        "y": places - 0.35,
        "y2": places + 0.35,
    }
    side = "held-out" if subject.run.problem.has_held_out else "training"
    x_axis = Axis(f"Rise in {side} loss if shuffled", limits(rise[:, top], robust=False, zero=True))
    y_axis = category_axis("", [str(name) for name in subject.run.problem.X.columns[top]])
    return Chart(title, x_axis, y_axis, [Mark("bars", values, "green")])


def _map(subject: Subject) -> Tile:
    if subject.second is None:
        return histogram(subject)
    (x, x_axis), (y, y_axis) = subject.column(subject.against), subject.column(subject.second)
    sizes = np.quantile(np.abs(subject.residuals if subject.look.zoom else subject.residuals[:1]), 0.97, axis=1)
    sizes[sizes == 0] = 1.0
    points = Mark("points", {"x": x, "y": y, "shade": Staged(subject.residuals / sizes[:, None])}, size=1.3, rows=True)
    ends = ("below", "above") if subject.look.zoom else (number(-sizes[0]), f"+{number(sizes[0])}")
    return Chart("Residual map", x_axis, y_axis, [points], shade=ends)
