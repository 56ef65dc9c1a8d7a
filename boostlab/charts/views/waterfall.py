"""Why the ringed row moved: from the base, through each input's share, to the prediction."""

import numpy as np

from boostlab.charts.view_data import ViewData
from boostlab.charts.views.data import cell
from boostlab.charts.views.pending import stand_in
from boostlab.drawing.axes import limits, shortened
from boostlab.drawing.scene import Array, Axis, Chart, Mark, Staged, Tile, Values, number

_MAX_STRETCH = 4
_MAX_STEPS = 5  # with the base, the shift and the prediction, as many lines as a small chart holds


def waterfall(data: ViewData, row: int) -> Tile:
    title = f"Why row {cell(data.run.problem.X.index[data.run.rows[row]])} moved"
    parts = data.run.explanations.get(row)
    if not isinstance(parts, np.ndarray):
        return stand_in(title, parts)
    base, prediction = parts[:, [0], data.j], parts[:, [-1], data.j]
    names, steps = _steps(data, row, parts[:, 1:-1, data.j])
    ends = base + np.cumsum(steps, axis=1)
    lines = np.arange(len(names) + 2.0)[::-1]
    totals, beside = _exact(np.hstack([base, prediction])), np.maximum(ends, ends - steps)
    span, measured = _span(np.hstack([base, ends]), data.y[row]), data.y[row]
    digits = int(np.clip(np.log10(np.abs(span).max() / np.ptp(span)) + 4, 4, 9))  # so that the two ends differ
    where = " →" if measured > span[1] else " ←" if measured < span[0] else ""
    marks = [
        Mark("rule", {"x": data.y[[row]]}, "green", f"measured {number(measured, digits)}{where}", dashed=True),
        _connectors(np.hstack([base, ends]), lines),
        *(_bars(ends - steps, part, lines[1:-1], colour) for part, colour in _by_sign(steps)),
        Mark("points", {"x": totals, "y": lines[[0, -1]]}, "ink", size=1.5),
        Mark("numbers", {"x": totals, "y": lines[[0, -1]], "value": totals}, digits=digits),
        Mark("numbers", {"x": _exact(beside), "y": lines[1:-1], "change": _exact(steps)}),
    ]
    ticks = list(zip(lines.tolist(), ["base", *names, "prediction"], strict=True))
    return Chart(title, Axis("", span), Axis("", np.array([-0.5, len(lines) - 0.5]), ticks=ticks), marks)


def _span(totals: Array, measured: float) -> Array:
    """It holds the measured value too, unless that is so far off that the steps would shrink to nothing."""
    own, whole = limits(totals, robust=False), limits(totals, np.array([measured]), robust=False)
    return whole if np.ptp(whole) <= _MAX_STRETCH * np.ptp(own) else own


def _steps(data: ViewData, row: int, parts: Array) -> tuple[list[str], Array]:
    """The shift and the inputs that end with the largest shares, then the others as one."""
    shift, shares = parts[:, :1], parts[:, 1:]
    order = np.argsort(-np.abs(shares[-1]), kind="stable")
    order = order[shares[:, order].any(axis=0)]
    shown, rest = np.split(order, [_MAX_STEPS if len(order) <= _MAX_STEPS else _MAX_STEPS - 1])
    values = data.run.problem.X.iloc[data.run.rows[[row]], shown]
    names = [
        f"{shortened(str(name))} = {shortened(cell(each.tolist()[0])) or 'blank'}" for name, each in values.items()
    ]
    steps = [shift, shares[:, shown]]
    if len(rest):
        names.append(f"{len(rest):,} other inputs")
        steps.append(shares[:, rest].sum(axis=1, keepdims=True))
    return ["shift of all rows", *names], np.hstack(steps)


def _by_sign(steps: Array) -> list[tuple[Array, str]]:
    return [(np.maximum(steps, 0), "red"), (np.minimum(steps, 0), "blue")]


def _bars(starts: Array, steps: Array, lines: Array, colour: str) -> Mark:
    values: dict[str, Values] = {"x": _exact(starts), "x2": _exact(starts + steps)}
    return Mark("bars", values | {"y": lines - 0.38, "y2": lines + 0.38}, colour)


def _connectors(totals: Array, lines: Array) -> Mark:
    """From the end of each line down to the start of the next."""
    return Mark("whiskers", {"x": _exact(totals), "y": lines[:-1], "y2": lines[1:]}, "muted")


def _exact(frames: Array) -> Staged:
    """The steps may be tiny beside the base."""
    return Staged(frames, exact=True)
