"""All targets side by side."""

import numpy as np

from boostlab.charts.view_data import ViewData
from boostlab.charts.views.overview import residual_chart
from boostlab.drawing.axes import category_axis, from_zero
from boostlab.drawing.scene import Chart, Mark, Scene, Staged, Tile
from boostlab.experiment.problem import SIDES

_MAX_TARGETS = 11


def build(data: ViewData) -> Scene:
    targets = data.run.problem.targets
    tiles: list[Tile] = [_errors(data)]
    tiles += [
        residual_chart(data.of_target(each), str(each), labelled=not i) for i, each in enumerate(targets[:_MAX_TARGETS])
    ]
    caption = f"The first {_MAX_TARGETS} of {len(targets)} targets are drawn." if len(targets) > _MAX_TARGETS else ""
    if len(targets) == 1 and not data.run.settings.data.simulated:
        caption = "There is one target. To predict several, pick them under “Data and split”."
    return Scene(tiles, data.last, columns=2 if len(tiles) <= 4 else 3, caption=caption)


def _errors(data: ViewData) -> Chart:
    problem = data.run.problem
    side = int(problem.has_held_out)
    is_binned = any(map(data.run.is_binned, range(len(problem.targets))))  # MAE would reward predicting zero
    errors = (data.stack("losses") if is_binned else data.stack("scores")[..., 0])[:, side, :_MAX_TARGETS]
    share, places = 100 * errors / np.where(errors[0] > 0, errors[0], np.nan), np.arange(errors.shape[1])[::-1]
    bars = Mark("bars", {"x": places * 0.0, "x2": Staged(share), "y": places - 0.35, "y2": places + 0.35}, "orange")
    base = Mark("rule", {"x": np.array([100.0])}, "ink", "base", dashed=True)
    y_axis = category_axis("", [str(each) for each in problem.targets[:_MAX_TARGETS]][::-1])
    return Chart(
        f"{'Loss' if is_binned else 'MAE'}, {SIDES[side]}", from_zero("% of the base's", share), y_axis, [bars, base]
    )
