"""A chart's axes, marks and legend."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis as AxisLine
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection
from matplotlib.colors import Normalize
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from boostlab.drawing.scene import Array, Axis, Chart, Mark, at, number, text_at
from boostlab.drawing.still.style import FONT_SIZE, LETTERS_PER_INCH, PALETTE, SHADES, length


def draw_chart(axes: Axes, chart: Chart, stage: int, picked: int | None, width: float) -> int:
    """Returns how many lines the legend takes above the chart."""
    axes.set(xscale="log" if chart.x.log else "linear", xlim=at(chart.x.limits, stage))
    axes.set(yscale="log" if chart.y.log else "linear", ylim=at(chart.y.limits, stage))
    _axis(axes.xaxis, chart.x, stage)
    _axis(axes.yaxis, chart.y, stage)
    if sum(length(text) + 2 for _, text in chart.x.ticks or ()) > (width - 0.7) * LETTERS_PER_INCH:
        axes.tick_params(axis="x", labelrotation=30)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=FONT_SIZE)
    drawn = [(_mark(axes, mark, stage), text_at(mark.label, stage)) for mark in chart.marks]
    if picked is not None:
        _ring(axes, chart, stage, picked)
    if chart.shade:
        bar = axes.figure.colorbar(ScalarMappable(Normalize(-1, 1), SHADES), ax=axes, pad=0.01)
        bar.set_ticks([-1, 1], labels=chart.shade, fontsize=FONT_SIZE)
    keys = [(artist, label) for artist, label in drawn if label and chart.legend]
    return _legend(axes, keys, width) if keys else 0


def _legend(axes: Axes, keys: list[tuple[Artist, str]], width: float) -> int:
    """Between the title and the chart, where it covers no data."""
    artists, labels = zip(*keys, strict=True)
    n_lines = int(np.ceil(sum(length(label) + 5 for label in labels) / ((width - 0.3) * LETTERS_PER_INCH)))
    style = {"fontsize": 7.5, "frameon": False, "borderpad": 0, "columnspacing": 1, "handletextpad": 0.3}
    legend = axes.legend(artists, labels, loc=(0, 1.015), ncols=-(-len(keys) // n_lines), handlelength=1.5, **style)
    legend.set_in_layout(False)
    for handle in legend.legend_handles:
        if isinstance(handle, PathCollection):
            handle.set_sizes([24])
    return n_lines


def _axis(line: AxisLine, axis: Axis, stage: int) -> None:
    line.set_label_text(axis.label, fontsize=9)
    if axis.ticks is not None:
        line.set_ticks([place for place, _ in axis.ticks], [text for _, text in axis.ticks])
    elif axis.log:  # matplotlib's own labels here are mathematics, which is slow to set
        low, high = at(axis.limits, stage)
        line.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        line.set_major_formatter("{x:g}")
        line.set_minor_locator(NullLocator())
    else:
        line.set_major_locator(MaxNLocator(6, integer=axis.whole, steps=[1, 2, 5, 10]))


def _mark(axes: Axes, mark: Mark, stage: int) -> Artist:
    v, colour, dashes = mark.at(stage), PALETTE[mark.colour], "--" if mark.dashed else "-"
    match mark.kind:
        case "line":
            return axes.plot(v["x"], v["y"], linewidth=1.6 * mark.size, color=colour, linestyle=dashes)[0]
        case "band":
            return axes.fill_between(v["x"], v["y"], v["y2"], color=colour, alpha=0.2, linewidth=0)
        case "whiskers":
            return axes.vlines(v["x"], v["y"], v["y2"], color=colour, linewidth=1)
        case "bars":
            return axes.barh(v["y"], v["x2"] - v["x"], v["y2"] - v["y"], v["x"], align="edge", color=colour)[0]
        case "rule" if "x" in v:
            return axes.axvline(v["x"][0], linewidth=0.8, color=colour, linestyle=dashes)
        case "rule":
            return axes.axhline(v["y"][0], linewidth=0.8, color=colour, linestyle=dashes)
        case "numbers":
            return _numbers(axes, v, mark.digits)
    return _points(axes, mark, v, colour)


def _numbers(axes: Axes, v: dict[str, Array], digits: int) -> Artist:
    plus, values = ("+", v["change"]) if "change" in v else ("", v["value"])
    texts = [f"{plus if each > 0 else ''}{number(each, digits)}" for each in values]
    drawn = [
        axes.annotate(text, (x, y), (6, 0), textcoords="offset points", va="center", fontsize=FONT_SIZE)
        for x, y, text in zip(v["x"], v["y"], texts, strict=True)
    ]
    return drawn[0]


def _points(axes: Axes, mark: Mark, v: dict[str, Array], colour: str) -> Artist:
    x, y = np.clip(v["x"], *axes.get_xlim()), np.clip(v["y"], *axes.get_ylim())
    wild = ((x != v["x"]) | (y != v["y"])) & np.isfinite(x + y)
    if wild.any():
        axes.scatter(x[wild], y[wild], 30, marker="D", facecolors="none", edgecolors=colour, clip_on=False)
    count = at(mark.values["x"], 0).size
    area = (5 if count > 600 else 12 if count > 1 else 28) * mark.size**2
    if "shade" in v:
        return axes.scatter(v["x"], v["y"], area, v["shade"], cmap=SHADES, vmin=-1, vmax=1, linewidths=0)
    if mark.hollow:
        return axes.scatter(v["x"], v["y"], area, facecolors="none", edgecolors=colour, zorder=3)
    return axes.scatter(v["x"], v["y"], area, color=colour, alpha=0.75, linewidths=0)


def _ring(axes: Axes, chart: Chart, stage: int, row: int) -> None:
    for mark in chart.marks:
        x, y = (at(mark.values[name], stage) for name in "xy") if mark.rows else ((), ())
        if row in range(*mark.span or (len(x),)):
            place = np.clip(x[row], *axes.get_xlim()), np.clip(y[row], *axes.get_ylim())
            axes.scatter(*place, 90, facecolors="none", edgecolors=PALETTE["ink"], linewidths=1.5, zorder=4)
