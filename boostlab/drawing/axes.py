"""Choosing what an axis spans, and placing any column along one."""

import numpy as np
import pandas as pd

from boostlab.drawing.scene import Array, Axis, Staged
from boostlab.features.columns import column_kind, column_numbers

_WILD = 3.0  # a value this many bulk ranges beyond the bulk is drawn at the edge
_MAX_CATEGORY_TICKS = 8


def limits(*arrays: Array, robust: bool = True, zero: bool = False, pad: float = 0.05) -> Array:
    """A range that holds the arrays' values, but for the few wild ones in each that would flatten the rest."""
    values = np.concatenate([_tame(each) if robust else each[np.isfinite(each)] for each in arrays])
    if not values.size:
        return np.array([0.0, 1.0])
    low, high = (min(values.min(), 0), max(values.max(), 0)) if zero else (values.min(), values.max())
    margin = pad * (high - low) if high - low > 1e-12 * abs(high) else 0.5 * abs(high) or 1.0
    return np.array([low - margin, high + margin])


def _tame(values: Array) -> Array:
    values, trim = np.sort(values[np.isfinite(values)]), max(1, values.size // 100)
    if values.size <= 2 * trim + 2 or values[trim] == values[-1 - trim]:
        return values
    low, high = values[trim], values[-1 - trim]
    return np.asarray(values[(values >= low - _WILD * (high - low)) & (values <= high + _WILD * (high - low))])


def around_zero(frames: Array, zoom: bool) -> Array | Staged:
    """Symmetric limits for values by stage: fixed, so that they visibly shrink, or following the stage."""
    fixed = np.abs(limits(*sampled(frames), zero=True)).max()
    if zoom:
        reach = [np.abs(limits(frame, zero=True)).max() if frame.any() else fixed for frame in frames]
        return Staged(np.array(reach)[:, None] * [-1, 1])
    return np.array([-fixed, fixed])


def sampled(frames: Array) -> Array:
    """A few stages that show how far the values range."""
    return frames[np.unique(np.r_[0, np.geomspace(1, len(frames), 5).round().astype(int) - 1])]


def from_zero(label: str, *arrays: Array) -> Axis:
    return Axis(label, np.array([0, limits(*arrays, robust=False, zero=True)[1]]))


def loss_axis(label: str, losses: Array) -> Axis:
    """Logarithmic where the losses span so much that the later stages would lie flat.

    It starts at zero unless they change so little, as a deviance does, that they would lie flat again.
    """
    finite = losses[np.isfinite(losses)]
    visible = finite[finite > 1e-6 * finite.max(initial=0)]  # an exact fit runs off the bottom
    if visible.size and visible.min() < visible.max() / 20:
        return Axis(label, 10 ** limits(np.log10(visible), robust=False), log=True)
    if finite.size and finite.min() > 0.7 * finite.max():
        return Axis(label, limits(finite, robust=False, pad=0.1))
    return from_zero(label, finite)


def stage_axis(last: int) -> Axis:
    return Axis("Stage", limits(np.array([0, max(last, 1)]), pad=0.02), whole=True)


def category_axis(label: str, names: list[str]) -> Axis:
    return Axis(label, np.array([-0.6, len(names) - 0.4]), ticks=[(i, shortened(name)) for i, name in enumerate(names)])


def column_axis(column: pd.Series, label: str) -> tuple[Array, Axis]:
    """Each row's position, with NaN for a blank, and the axis for a column of numbers, dates or text."""
    kind = column_kind(column)
    if kind == "text":
        codes, levels = pd.factorize(column.astype(object).map(str, na_action="ignore"), sort=True)
        axis = category_axis(label, list(levels))
        ticks = (axis.ticks or [])[:: -(-max(len(levels), 1) // _MAX_CATEGORY_TICKS)]
        jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(codes))
        return np.where(codes < 0, np.nan, codes + jitter), Axis(label, axis.limits, ticks=ticks)
    values = column_numbers(column, kind)
    span = limits(values)
    if kind == "number":
        return values, Axis(label, span)
    places = np.linspace(span[0], span[1], 9)[[1, 4, 7]]
    pattern = "%Y-%m-%d" if span[1] - span[0] > 5 * 86400 else "%m-%d %H:%M" if span[1] - span[0] > 600 else "%H:%M:%S"
    labels = pd.DatetimeIndex(places.round().astype("datetime64[s]")).strftime(pattern)
    return values, Axis(label, span, ticks=list(zip(places.tolist(), labels, strict=True)))


def shortened(name: str) -> str:
    return name if len(name) <= 16 else f"{name[:8]}…{name[-7:]}"
