"""All targets side by side."""

import numpy as np

from boostlab.charts.subject import Subject
from boostlab.charts.views.overview import residual_chart
from boostlab.drawing.axes import category_axis, from_zero
from boostlab.drawing.scene import Chart, Mark, Scene, Staged, Tile
from boostlab.experiment.problem import SIDES

_MAX_TARGETS = 11


def build(subject: Subject) -> Scene:
    targets = subject.run.problem.targets
    tiles: list[Tile] = [_errors(subject)]
    tiles += [
        residual_chart(subject.of_target(each), str(each), labelled=not i)
        for i, each in enumerate(targets[:_MAX_TARGETS])
    ]
    caption = f"The first {_MAX_TARGETS} of {len(targets)} targets are drawn." if len(targets) > _MAX_TARGETS else ""
    if len(targets) == 1 and not subject.run.settings.data.simulated:
        caption = "There is one target. To predict several, pick them under “Data and split”."
    return Scene(tiles, subject.last, columns=2 if len(tiles) <= 4 else 3, caption=caption)


def _errors(subject: Subject) -> Chart:
    problem = subject.run.problem
    side = int(problem.has_held_out)
    mae = subject.stack("scores")[:, side, :_MAX_TARGETS, 0]
    share, places = 100 * mae / np.where(mae[0] > 0, mae[0], np.nan), np.arange(mae.shape[1])[::-1]
    bars = Mark("bars", {"x": places * 0.0, "x2": Staged(share), "y": places - 0.35, "y2": places + 0.35}, "orange")
    base = Mark("rule", {"x": np.array([100.0])}, "ink", "base", dashed=True)
    y_axis = category_axis("", [str(each) for each in problem.targets[:_MAX_TARGETS]][::-1])
    return Chart(f"MAE, {SIDES[side]}", from_zero("% of the base's", share), y_axis, [bars, base])
