"""Bias and variance, by stage and along an input."""

import numpy as np

from boostlab.charts.view_data import ViewData
from boostlab.charts.views.overview import loss_chart
from boostlab.charts.views.pending import pending
from boostlab.drawing.axes import column_axis, from_zero, limits, loss_axis, sampled, stage_axis
from boostlab.drawing.scene import Array, Axis, Chart, Mark, Scene, Staged, Table, Values
from boostlab.evaluation.bias_variance import BiasVariance

_BINS = 12
_PARTS = {
    "bias2": ("bias²", "blue"),
    "bias2_plus_noise": ("bias² + noise", "blue"),
    "variance": ("variance", "orange"),
    "noise": ("noise", "green"),
    "error": ("error", "ink"),
}


def build(data: ViewData) -> Scene:
    if note := pending(data, "bias_variance", "Bias and variance"):
        return Scene([note, loss_chart(data)], data.last)
    result = data.run.studies["bias_variance"]
    parts = {name: part[:, :, data.j] for name, part in result.parts.items()}
    means = {name: np.average(part, axis=1, weights=result.weight) for name, part in parts.items()}
    label, stages = data.titled("Squared error", "²"), np.arange(len(means["error"]), dtype=float)
    lines = [_line(name, stages, mean) for name, mean in means.items()]
    by_stage = Chart(
        "By stage",
        stage_axis(len(stages) - 1),
        loss_axis(label, np.array(list(means.values()))),
        [data.cursor(), *lines],
    )
    name = data.against if data.against in result.X.columns else data.inputs[0]
    x, x_axis = column_axis(result.X[name], data.run.problem.titled(name))
    along = Chart(f"Along {name}", x_axis, *_along(result, parts, x, label))
    rows: list[list[str | int]] = [[_PARTS[name][0], i] for i, name in enumerate(means)]
    table = Table("Mean over rows", ["Part", "stage {stage}"], rows, Staged(np.column_stack(list(means.values()))))
    return Scene([by_stage, along, _refits(data, result, x, x_axis), table], data.last, caption=result.note)


def _line(name: str, x: Array, y: Values) -> Mark:
    return Mark("line", {"x": x, "y": y}, _PARTS[name][1], _PARTS[name][0], dashed=name == "error")


def _along(result: BiasVariance, parts: dict[str, Array], x: Array, label: str) -> tuple[Axis, list[Mark]]:
    weight = np.ones(len(x)) if result.weight is None else result.weight
    order = np.argsort(x)[: np.isfinite(x).sum()]
    # Each real row has its own noise, so neighbours are averaged.
    groups = np.array_split(order, max(1, len(order) if result.exact else min(_BINS, len(order))))
    shares = np.zeros((len(x), len(groups)))
    for i, rows in enumerate(groups):
        shares[rows, i] = weight[rows] / weight[rows].sum()
    centres, curves = np.nan_to_num(x) @ shares, {name: part @ shares for name, part in parts.items()}
    marks = [_line(name, centres, Staged(curve)) for name, curve in curves.items()]
    return Axis(label, Staged(np.maximum(curves["error"].max(axis=1), 1e-300)[:, None] * [0, 1.05])), marks


def _refits(data: ViewData, result: BiasVariance, x: Array, x_axis: Axis) -> Chart:
    mean, spread = result.mean_prediction[:, :, data.j], 2 * np.sqrt(result.parts["variance"][:, :, data.j])
    if not result.exact:
        points = Mark("points", {"x": x, "y": Staged(spread / 2)}, "orange")
        return Chart(
            "How much refits disagree", x_axis, from_zero(data.titled("Standard deviation"), spread / 2), [points]
        )
    assert data.run.problem.curve
    truth, start = data.run.problem.curve.truth(x), mean[0]
    band: dict[str, Values] = {
        "x": x,
        "y": Staged(mean - spread - start, start),
        "y2": Staged(mean + spread - start, start),
    }
    marks = [
        Mark("band", band, "orange", "± 2 standard deviations"),
        Mark("line", {"x": x, "y": truth}, "green", "truth"),
        Mark("line", {"x": x, "y": Staged(mean - start, start)}, "blue", "mean fit"),
    ]
    return Chart(
        "Refits",
        x_axis,
        Axis(data.titled(), limits(truth, *sampled(mean + spread), *sampled(mean - spread))),
        marks,
    )
