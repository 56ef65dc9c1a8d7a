"""The matplotlib painter. It uses no pyplot and changes no global setting."""

import io
import textwrap
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from PIL import Image

from boostlab.drawing.scene import COLOURS, Axis, Chart, Mark, Note, Scene, Table, at
from boostlab.names import unknown

FORMATS = ("png", "svg", "pdf")
_PALETTE = COLOURS | {"ink": "#222222", "muted": "#8a8a8a"}
_SHADES = LinearSegmentedColormap.from_list("residual", [COLOURS["blue"], "#e6e6e6", COLOURS["red"]])
_ANIMATION_FRAMES = 24
_LEGEND_COLUMNS = 5
_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}  # names such as $x_1$ are text


class Still(Figure):
    """A figure that shows itself in a notebook without pyplot."""

    def _repr_png_(self) -> bytes:
        return to_bytes(self, "png")


def figure(scene: Scene, stage: int, title: str = "") -> Figure:
    """The scene at one stage."""
    places = _places(scene)
    n_rows = places[-1][0] + 1
    still = Still(figsize=(10, 2.7 * n_rows + 0.3), dpi=100, layout="constrained")
    grid = still.add_gridspec(n_rows, scene.columns)
    for tile, (row, columns) in zip(scene.tiles, places, strict=True):
        axes = still.add_subplot(grid[row, columns])
        n_keys = sum(bool(mark.label) for mark in tile.marks) if isinstance(tile, Chart) else 0
        pad = 5 + 11 * -(-n_keys // _LEGEND_COLUMNS)
        axes.set_title(tile.title, loc="left", pad=pad, fontsize=10, fontweight="bold", **_TEXT)
        if isinstance(tile, Chart):
            _chart(axes, tile, stage)
        else:
            _text(axes, tile, stage)
    if title:
        still.suptitle(title, fontsize=11, wrap=False, **_TEXT)
    return still


def _places(scene: Scene) -> list[tuple[int, slice]]:
    """Each tile's row and columns. A wide table has a row to itself."""
    places, cell = [], 0
    for tile in scene.tiles:
        width = scene.columns if isinstance(tile, Table) and tile.wide else 1
        row, column = divmod(-(-cell // width) * width, scene.columns)
        places.append((row, slice(column, column + width)))
        cell = row * scene.columns + column + width
    return places


def to_bytes(still: Figure, format: str, dpi: int = 100) -> bytes:
    if format not in FORMATS:
        raise unknown("picture format", format, FORMATS)
    file = io.BytesIO()
    still.savefig(file, format=format, dpi=dpi)
    return file.getvalue()


def animation(scene: Scene, title: str, progress: Any = None) -> bytes:
    """A GIF of the stages, with more frames early on, where most changes."""
    stages = np.unique((np.linspace(0, 1, _ANIMATION_FRAMES) ** 2 * scene.last).round().astype(int)).tolist()
    pictures, layout = [], None
    for stage in stages:
        still = figure(scene, stage, f"{title}, stage {stage}")
        if layout:  # laid out once, so that the charts hold still
            still.set_layout_engine("none")
            for axes, position in zip(still.axes, layout, strict=True):
                axes.set_position(position)
        pictures.append(Image.open(io.BytesIO(to_bytes(still, "png", dpi=80))).convert("RGB"))
        layout = layout or [axes.get_position() for axes in still.axes]
        if progress:
            progress(len(pictures), len(stages))
    file, pauses = io.BytesIO(), [900, *[200] * (len(pictures) - 2), 1800][: len(pictures)]
    pictures[0].save(
        file, "GIF", save_all=True, append_images=pictures[1:], duration=pauses if pauses[1:] else 0, loop=0
    )
    return file.getvalue()


def _chart(axes: Any, chart: Chart, stage: int) -> None:
    _axis(axes, "x", chart.x, stage)
    _axis(axes, "y", chart.y, stage)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)
    drawn = [(_mark(axes, mark, stage), mark.label) for mark in chart.marks]
    if labelled := [pair for pair in drawn if pair[1]]:
        # Between the title and the chart, where it covers no data.
        style = {"fontsize": 7.5, "frameon": False, "borderpad": 0, "columnspacing": 1, "handletextpad": 0.3}
        legend = axes.legend(*zip(*labelled, strict=True), loc=(0, 1.015), ncols=_LEGEND_COLUMNS, **style)
        legend.set_in_layout(False)
        for text in legend.get_texts():
            text.set(**_TEXT)
    if chart.shade:
        bar = axes.figure.colorbar(drawn[-1][0], ax=axes, pad=0.01)
        bar.set_ticks([-1, 1], labels=chart.shade, fontsize=8)


def _axis(axes: Any, name: str, axis: Axis, stage: int) -> None:
    axes.set(**{f"{name}scale": "log" if axis.log else "linear", f"{name}lim": at(axis.limits, stage)})
    line = getattr(axes, f"{name}axis")
    line.set_label_text(axis.label, fontsize=9, **_TEXT)
    if axis.ticks is not None:
        line.set_ticks([place for place, _ in axis.ticks], [text for _, text in axis.ticks], **_TEXT)
    elif axis.log:  # matplotlib's own labels here are mathematics, which is slow to set
        low, high = at(axis.limits, stage)
        line.set_major_locator(LogLocator(subs=(1, 3) if high < 1000 * low else (1,)))
        line.set_major_formatter("{x:g}")
        line.set_minor_locator(NullLocator())
    else:
        line.set_major_locator(MaxNLocator(6, integer=axis.whole, steps=[1, 2, 5, 10]))


def _mark(axes: Any, mark: Mark, stage: int) -> Any:
    v, colour = mark.at(stage), _PALETTE[mark.colour]
    stroke = {"color": colour, "linestyle": "--" if mark.dashed else "-"}
    match mark.kind:
        case "line":
            return axes.plot(v["x"], v["y"], linewidth=1.6 * mark.size, **stroke)[0]
        case "band":
            return axes.fill_between(v["x"], v["y"], v["y2"], color=colour, alpha=0.2, linewidth=0)
        case "bars":
            return axes.barh(v["y"], v["x2"] - v["x"], v["y2"] - v["y"], v["x"], align="edge", color=colour)
        case "rule":
            return (
                axes.axvline(v["x"][0], linewidth=0.8, **stroke)
                if "x" in v
                else axes.axhline(v["y"][0], linewidth=0.8, **stroke)
            )
    return _points(axes, mark, v, colour)


def _points(axes: Any, mark: Mark, v: dict[str, Any], colour: str) -> Any:
    x, y = np.clip(v["x"], *axes.get_xlim()), np.clip(v["y"], *axes.get_ylim())
    wild = ((x != v["x"]) | (y != v["y"])) & np.isfinite(x + y)
    if wild.any():
        axes.scatter(x[wild], y[wild], 30, marker="D", facecolors="none", edgecolors=colour, clip_on=False)
    count = at(mark.values["x"], 0).size
    area = (5 if count > 600 else 12 if count > 1 else 28) * mark.size**2
    if "shade" in v:
        return axes.scatter(v["x"], v["y"], area, v["shade"], cmap=_SHADES, vmin=-1, vmax=1, linewidths=0)
    if mark.hollow:
        return axes.scatter(v["x"], v["y"], area, facecolors="none", edgecolors=colour, zorder=3)
    return axes.scatter(v["x"], v["y"], area, color=colour, alpha=0.75, linewidths=0)


def _text(axes: Any, tile: Table | Note, stage: int) -> None:
    axes.set_axis_off()
    if isinstance(tile, Note):
        axes.text(0.5, 0.5, textwrap.fill(tile.text, 50), ha="center", va="center", **_TEXT)
        return
    rows = [[name.replace("{stage}", str(stage)) for name in tile.header], *tile.text(stage)]
    cells = [[textwrap.shorten(text, 30, placeholder="…") for text in row[:10]] for row in rows]
    table = axes.table(cells, bbox=(0, max(0, 1 - 0.13 * len(rows)), 1, min(1, 0.13 * len(rows))), edges="horizontal")
    table.auto_set_font_size(False)
    for cell in table.get_celld().values():
        cell.set(edgecolor="#cccccc")
        cell.get_text().set(fontsize=8, **_TEXT)
