"""Inside a stage: what the learner fitted, and how far the line search stepped."""

import numpy as np

from boostlab.charts.view_data import ZERO, ViewData
from boostlab.charts.views.overview import loss_chart, residual_chart
from boostlab.charts.views.tree import tree_tile
from boostlab.drawing.axes import around_zero, limits, stage_axis
from boostlab.drawing.scene import Array, Axis, Chart, Mark, Note, Scene, Staged, Tile
from boostlab.experiment.run import StageDetail

_SAMPLES = 41


def build(data: ViewData) -> Scene:
    details = [each[data.j] for each in data.run.details[1 : data.last + 1] if data.j in each]
    details = details[: len(data.run.model.expansions_[data.j])]
    if not details:
        why = "Auto blends whole models, so its stages have no line search." if data.run.settings.is_auto else ""
        note = Note("Inside a stage", why or "There is no stage beyond the base to look into.", width=2)
        return Scene([note, residual_chart(data), loss_chart(data)], data.last)
    learner, loss = _learner(data, details), _loss(data, details)
    is_fixed = np.allclose([each.coef for each in details], 1)
    tree = tree_tile(data, len(details), is_wide=is_fixed)
    if tree and is_fixed:
        caption = "Each stage fits a tree to the pseudo-residuals. Click a dot to light up its row's path."
        return Scene([tree, learner, loss], data.last, caption=caption)
    tiles: list[Tile] = [learner, _search(data, details), _coefficients(data, details), loss]
    caption = _search_caption(data, is_fixed)
    return Scene([tree, *tiles] if tree else tiles, data.last, columns=3 if tree else 2, caption=caption)


def _search_caption(data: ViewData, is_fixed: bool) -> str:
    caption = "Each stage fits the pseudo-residuals, then steps by c times the learning rate."
    if is_fixed and data.run.settings.opt_method != "none":
        return f"{caption} Here the learner's own fit is the best step, so c is 1."
    if data.run.n_train < data.run.problem.n_train:
        return f"{caption} c was chosen on all training rows, so it may miss the lowest point drawn."
    return caption


def _frames(rows: list[Array], blank_first: bool = True) -> Array:
    """Stage 0 is blank, or shows what stage 1 will meet."""
    return np.stack([rows[0] * np.nan if blank_first else rows[0], *rows])


def _learner(data: ViewData, details: list[StageDetail]) -> Chart:
    run = data.run
    x, x_axis = data.column(data.against)
    # Residuals go back to their own size, so that they shrink. Signs have no size.
    sizes = [each.unit if each.loss.degree == 2 else 1.0 for each in details]
    target = _frames([size * each.target for size, each in zip(sizes, details, strict=True)], blank_first=False)
    fitted = _frames([size * each.fitted for size, each in zip(sizes, details, strict=True)])
    x = x[: run.n_train]
    marks = [ZERO, Mark("points", {"x": x, "y": Staged(target)}, "blue", "pseudo-residual", rows=True)]
    if len(data.inputs) == 1 and data.against == data.inputs[0]:
        order = np.argsort(x)
        order = order[np.isfinite(target[0, order])]
        marks.append(Mark("line", {"x": x[order], "y": Staged(fitted[:, order])}, "red", "learner's fit"))
    else:
        marks.append(Mark("points", {"x": x, "y": Staged(fitted)}, "red", "learner's fit", rows=True))
    has_units = details[0].loss.degree == 2 and run.settings.target_transformer is None
    label = data.titled("Pseudo-residual") if has_units else "Pseudo-residual"
    span = around_zero(np.hstack([target, fitted]), zoom=details[0].loss.degree == 2 and data.options.zoom)
    return Chart("What was fitted", x_axis, Axis(label, span), marks)


def _search(data: ViewData, details: list[StageDetail]) -> Chart:
    run, settings = data.run, data.run.settings
    penalty = settings.regularization * (settings.opt_method != "none")
    weight = None if run.problem.weight is None else run.problem.weight[run.rows[: run.n_train]]
    used = np.isfinite(details[0].y)
    grids, curves = [], []
    for each in details:
        grid = np.r_[np.linspace(-0.5, 2.5, _SAMPLES) * (each.coef or 1.0), each.coef, 0.0]
        moved = each.raw[used] + grid[:, None] * (each.unit * each.fitted[used])
        losses = each.search_loss.value(np.tile(each.y[used], len(grid)), moved.ravel()).reshape(moved.shape)
        objective = np.average(losses, axis=1, weights=None if weight is None else weight[used])
        objective = objective / (each.unit * each.slope) + penalty * np.abs(grid)
        grids.append(grid)
        curves.append(100 * objective / (objective[-1] or 1.0))
    c, value = _frames(grids, blank_first=False), _frames(curves)
    marks = [
        Mark("line", {"x": Staged(c[:, :-2]), "y": Staged(value[:, :-2])}, "ink", "objective"),
        Mark("points", {"x": Staged(c[:, [-2]]), "y": Staged(value[:, [-2]])}, "red", "chosen c", size=1.5),
    ]
    x_axis = Axis("Coefficient c", Staged(np.sort(c[:, [0, -3]], axis=1)))
    y_axis = Axis("% of value at c = 0", Staged(_frames([limits(each, robust=False) for each in curves], False)))
    sampled = run.n_train < run.problem.n_train or settings.subsample < 1
    return Chart("Line search" + (", on the plotted rows" if sampled else ""), x_axis, y_axis, marks)


def _coefficients(data: ViewData, details: list[StageDetail]) -> Chart:
    coefs, stages = np.array([each.coef for each in details]), np.arange(1.0, len(details) + 1)
    marks = [ZERO, data.cursor(), Mark("points", {"x": stages, "y": coefs}, "red")]
    return Chart(
        "Coefficient by stage", stage_axis(data.planned), Axis("Coefficient c", limits(coefs, zero=True)), marks
    )


def _loss(data: ViewData, details: list[StageDetail]) -> Chart:
    """The loss of one row, and its pseudo-residual, both drawn to the same height."""
    x, y, raw, label = _one_outcome(data) if data.has_link else _one_residual(data, details[0])
    value = _frames([each.loss.value(y, raw) for each in details], blank_first=False)
    slope = _frames([np.array(each.loss.pseudo_residual(y, raw)) for each in details], blank_first=False)
    marks = [
        ZERO,
        Mark("line", {"x": x, "y": Staged(value / (value[0].max() or 1.0))}, "ink", "loss"),
        Mark("line", {"x": x, "y": Staged(slope / (np.abs(slope[0]).max() or 1.0))}, "blue", "−gradient"),
    ]
    return Chart("The loss", Axis(label, x[[0, -1]]), Axis("Relative size", np.array([-1.1, 1.1])), marks)


def _one_residual(data: ViewData, first: StageDetail) -> tuple[Array, Array, Array, str]:
    """Places along the axis, the y and raw prediction at each, and the axis's label."""
    residuals = np.abs(limits(first.y - first.raw)).max() * np.linspace(-1, 1, 60)
    label = data.titled("Residual") if data.run.settings.target_transformer is None else "Transformed residual"
    return residuals, residuals, np.zeros(len(residuals)), label


def _one_outcome(data: ViewData) -> tuple[Array, Array, Array, str]:
    """Under a link the loss is not a function of the residual alone, so it is drawn for one typical y."""
    positive = np.sort(data.y[data.y > 0])
    y = positive[len(positive) // 2] if len(positive) else 1.0
    predictions = np.linspace(0.02, 0.98, 60) if data.loss.high == 1 else y * np.linspace(0.2, 3, 60)
    label = f"Prediction, where {data.target} is {y:.4g}"
    return predictions, np.full(len(predictions), y), data.loss.raw(predictions), label
