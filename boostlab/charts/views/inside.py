"""Inside a stage: what the learner fitted, and how far the line search stepped."""

import numpy as np

from boostlab.charts.subject import ZERO, Subject
from boostlab.charts.views.overview import loss_chart, residual_chart
from boostlab.drawing.axes import around_zero, limits, stage_axis
from boostlab.drawing.scene import Array, Axis, Chart, Mark, Note, Scene, Staged
from boostlab.experiment.run import Working

_SAMPLES = 41


def build(subject: Subject) -> Scene:
    workings = [each[subject.j] for each in subject.run.workings[1 : subject.last + 1] if subject.j in each]
    workings = workings[: len(subject.run.model.expansions_[subject.j])]
    if not workings:
        why = "Auto blends whole models, so its stages have no line search." if subject.run.settings.is_auto else ""
        note = Note("Inside a stage", why or "There is no stage beyond the base to look into.")
        return Scene([note, residual_chart(subject), loss_chart(subject)], subject.last)
    charts = [_learner(subject, workings), _search(subject, workings), _coefficients(subject, workings)]
    caption = "Each stage fits the pseudo-residuals, then steps by c times the learning rate."
    if np.allclose([each.coef for each in workings], 1) and subject.run.settings.opt_method != "none":
        caption += " Here the learner's own fit is already the best step, so c is 1."
    elif subject.run.n_train < subject.run.problem.n_train:
        caption += " c was chosen on all training rows, so it may miss the lowest point drawn."
    return Scene([*charts, _loss(subject, workings)], subject.last, caption=caption)


def _frames(rows: list[Array], blank_first: bool = True) -> Array:
    """Stage 0 is blank, or shows what stage 1 will meet."""
    return np.stack([rows[0] * np.nan if blank_first else rows[0], *rows])


def _learner(subject: Subject, workings: list[Working]) -> Chart:
    run = subject.run
    x, x_axis = subject.column(subject.against)
    # Residuals go back to their own size, so that they shrink. Signs have no size.
    sizes = [each.unit if each.loss.degree == 2 else 1.0 for each in workings]
    target = _frames([size * each.target for size, each in zip(sizes, workings, strict=True)], blank_first=False)
    fitted = _frames([size * each.fitted for size, each in zip(sizes, workings, strict=True)])
    x = x[: run.n_train]
    marks = [ZERO, Mark("points", {"x": x, "y": Staged(target)}, "blue", "pseudo-residual", rows=True)]
    if len(subject.inputs) == 1 and subject.against == subject.inputs[0]:
        order = np.argsort(x)
        order = order[np.isfinite(target[0, order])]
        marks.append(Mark("line", {"x": x[order], "y": Staged(fitted[:, order])}, "red", "learner's fit"))
    else:
        marks.append(Mark("points", {"x": x, "y": Staged(fitted)}, "red", "learner's fit", rows=True))
    has_units = workings[0].loss.degree == 2 and run.settings.target_transformer is None
    label = subject.titled("Pseudo-residual") if has_units else "Pseudo-residual"
    span = around_zero(np.hstack([target, fitted]), zoom=workings[0].loss.degree == 2 and subject.look.zoom)
    return Chart("What the learner fitted", x_axis, Axis(label, span), marks)


def _search(subject: Subject, workings: list[Working]) -> Chart:
    run, settings = subject.run, subject.run.settings
    penalty = settings.regularization * (settings.opt_method != "none")
    weight = None if run.problem.weight is None else run.problem.weight[run.rows[: run.n_train]]
    used = np.isfinite(workings[0].y)
    grids, curves = [], []
    for each in workings:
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


def _coefficients(subject: Subject, workings: list[Working]) -> Chart:
    coefs, stages = np.array([each.coef for each in workings]), np.arange(1.0, len(workings) + 1)
    marks = [ZERO, subject.cursor(), Mark("points", {"x": stages, "y": coefs}, "red")]
    return Chart(
        "Coefficient by stage", stage_axis(subject.planned), Axis("Coefficient c", limits(coefs, zero=True)), marks
    )


def _loss(subject: Subject, workings: list[Working]) -> Chart:
    """The loss as a function of one row's residual, both curves drawn to the same height."""
    reach = float(np.abs(limits(workings[0].y - workings[0].raw)).max())
    d = np.linspace(-reach, reach, 60)
    value = _frames([each.loss.value(d, 0.0) for each in workings], blank_first=False)
    slope = _frames([np.array(each.loss.pseudo_residual(d, 0.0)) for each in workings], blank_first=False)
    marks = [
        ZERO,
        Mark("line", {"x": d, "y": Staged(value / (value[0].max() or 1.0))}, "ink", "loss"),
        Mark(
            "line",
            {"x": d, "y": Staged(slope / (np.abs(slope[0]).max() or 1.0))},
            "blue",
            "pseudo-residual (−gradient)",
        ),
    ]
    label = subject.titled("Residual") if subject.run.settings.target_transformer is None else "Transformed residual"
    return Chart("The loss", Axis(label, d[[0, -1]]), Axis("Relative size", np.array([-1.1, 1.1])), marks)
